"""Gives a run's spans to a tracer provider, once, whichever process comes to them first."""

from copy import copy
from typing import Final

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import Tracer, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision

from flowc.engine.spending import model_of
from flowc.engine.stores.protocol import Store
from flowc.engine.views import Run
from flowc.telemetry.capture import Capture, captured_error, kind_of
from flowc.telemetry.conventions import describe_run, describe_step
from flowc.telemetry.spans import Span, trace_id_of, unsent_spans

_LEDGERS: Final = "spans"
_SPANS_BETWEEN_FLUSHES: Final = 512
"""The SDK's queue holds 2048 by default, and drops what does not fit."""


class _ChosenIds(IdGenerator):
    def __init__(self, trace_id: int) -> None:
        self.trace_id, self.span_id = trace_id, 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


def send_spans(run: Run, provider: TracerProvider, store: Store, level: Capture) -> None:
    # The API has no way to choose an id. A copy of the tracer leaves the host's own untouched.
    tracer = copy(provider.get_tracer("flowc"))
    if not isinstance(tracer, Tracer):  # The SDK is disabled.
        return
    ids = tracer.id_generator = _ChosenIds(trace_id_of(run))
    # Asked as for a root, so that every process decides alike for a sampler that goes by the id.
    verdict = tracer.sampler.should_sample(Context(), ids.trace_id, f"invoke_workflow {run.flow}")
    if verdict.decision is not Decision.RECORD_AND_SAMPLE:
        return

    journal = run._journal()
    models = {entry.subject: model_of(entry.spent) for entry in journal if entry.spent}
    spans = _claim(run, journal[-1].at if journal else run._launch.at, store)
    for count, span in enumerate(spans, 1):
        ids.span_id = span.id
        model = (span.step and models.get(span.step.path)) or run._launch.settings["model"]
        _send(tracer, run, span, model, level)
        if count % _SPANS_BETWEEN_FLUSHES == 0:
            provider.force_flush()


def _claim(run: Run, ended_at: float, store: Store) -> list[Span]:
    steps = run.steps  # The replay must not hold the store.
    with store.transaction():
        ledger = store.records.get(_LEDGERS, run.id) or {}
        spans = unsent_spans(run, steps, ended_at, ledger)
        if spans and store.info(run.id):  # A store in memory may have forgotten the run by now.
            store.records.put(_LEDGERS, run.id, ledger, run.id)
    return spans


def _send(tracer: Tracer, run: Run, span: Span, model: str | None, level: Capture) -> None:
    if step := span.step:
        (name, attributes), error = describe_step(step, model, level), step.error
    else:
        name, attributes = describe_run(run, level)
        error = f"{run.error.kind}: {run.error.message}" if run.error else None
    attributes |= {
        "flowc.run.id": run.id,
        "flowc.status": span.status,
        "error.type": error and kind_of(error),
    }
    started = tracer.start_span(
        name,
        _context_of(trace_id_of(run), span.parent_id),
        trace.SpanKind.CLIENT if step and step.kind == "model" else trace.SpanKind.INTERNAL,
        {key: value for key, value in attributes.items() if value is not None},
        start_time=_nanoseconds(span.start),
    )
    if error:
        started.set_status(trace.StatusCode.ERROR, captured_error(error, level))
    started.end(_nanoseconds(span.end))


def _context_of(trace_id: int, parent_id: int | None) -> Context:
    if parent_id is None:
        return Context()
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    parent = trace.SpanContext(trace_id, parent_id, is_remote=False, trace_flags=sampled)
    return trace.set_span_in_context(trace.NonRecordingSpan(parent), Context())


def _nanoseconds(seconds: float) -> int:
    return round(round(seconds, 6) * 1e6) * 1000
