"""A tracer provider for a process whose host has set none, from the standard OTEL_* variables."""

import os
import sys
from functools import cache
from typing import Any

from flowc import extras
from flowc.engine.errors import Refused


@cache
def provider_from_environment() -> Any:
    """None if the variables turn spans off. It is never made the global one."""
    kind = (os.environ.get("OTEL_TRACES_EXPORTER") or "otlp").strip().lower()
    if kind == "none" or os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return None
    extras.require("otel", "sending spans", Refused)
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

    if kind not in ("otlp", "console"):
        raise Refused(f"OTEL_TRACES_EXPORTER is one of otlp, console, none, not {kind!r}")
    if kind == "otlp" and (protocol := _protocol()) != "http/protobuf":
        raise Refused(f"spans are sent as http/protobuf; for {protocol}, set a tracer provider")
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "flowc"}))
    # Its own shutdown would wait for a collector for longer than an engine's closing does.
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    exporter = OTLPSpanExporter() if kind == "otlp" else ConsoleSpanExporter(out=sys.stderr)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider


def _protocol() -> str:
    names = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
    return next(filter(None, map(os.environ.get, names)), "http/protobuf")
