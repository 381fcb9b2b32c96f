"""What an engine does with the traces of its runs. With nowhere to send them, it is no listener."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Iterable
from typing import Any, Final

from flowc.compiler.ir.node import Json
from flowc.engine.archive import Archive
from flowc.engine.events import Event, Listener, RunEnded
from flowc.engine.views import Run
from flowc.telemetry.capture import captured_trace, level_of
from flowc.telemetry.exporters import Exporter
from flowc.telemetry.outbox import Outbox, drain_all

_SWITCHES: Final = (
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_TRACES_EXPORTER",
)


class Tracing:
    def __init__(
        self,
        archive: Archive,
        capture: str | None = None,
        exporters: Iterable[Exporter] | None = None,
        tracer_provider: Any = None,
    ) -> None:
        self.capture = level_of(capture)
        self._store, self._provider = archive.store, tracer_provider
        self._outboxes = [_outbox_for(exporter) for exporter in exporters or ()]
        self._spans = Outbox("OpenTelemetry", self._send_spans)
        self._is_switched_on = any(map(os.environ.get, _SWITCHES))

    def listener(self) -> Listener | None:
        return self._hear if self._outboxes or self._wants_spans() else None

    def captured(self, trace: dict[str, Json]) -> dict[str, Json]:
        return captured_trace(trace, self.capture)

    def close(self) -> None:
        drain_all([self._spans, *self._outboxes])

    def _wants_spans(self) -> bool:
        return self._provider is not None or self._is_switched_on or bool(_global_provider())

    def _hear(self, event: Event) -> None:
        if isinstance(event, RunEnded):
            for outbox in self._outboxes:
                outbox.post(event.run)
            if self._wants_spans():
                self._spans.post(event.run)

    def _send_spans(self, run: Run) -> None:
        from flowc.telemetry.providers import provider_from_environment

        hosts = self._provider or _global_provider()
        if provider := hosts or provider_from_environment():
            from flowc.telemetry.sending import send_spans

            send_spans(run, provider, self._store, self.capture)
            if not hosts:
                provider.force_flush()


def _global_provider() -> Any:
    """A host that has set one has imported the SDK, so nothing is imported to find out."""
    if sdk := getattr(sys.modules.get("opentelemetry.sdk.trace"), "TracerProvider", None):
        provider = sys.modules["opentelemetry.trace"].get_tracer_provider()
        return provider if isinstance(provider, sdk) else None
    return None


def _outbox_for(exporter: Exporter) -> Outbox:
    export = getattr(exporter, "export", None)
    if not callable(export) or inspect.iscoroutinefunction(export):
        raise TypeError(f"an exporter has a plain method export(trace), which {exporter!r} lacks")
    return Outbox(type(exporter).__name__, lambda run: export(run.trace()))
