"""Prometheus metrics: counts of what one engine does, and gauges of what its store holds."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Final

from flowc import extras
from flowc.engine import events
from flowc.engine.errors import Refused, StoreError
from flowc.engine.stores.protocol import FINISHED, Status

if TYPE_CHECKING:
    from flowc.engine.archive import Archive
    from flowc.runtime.engine import Engine

MOST_LABEL_VALUES: Final = 200
MOST_OPEN_RUNS: Final = 10_000
_OPEN: Final[tuple[Status, ...]] = ("running", "waiting", "interrupted")
_SECONDS: Final = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 1800)


class Metrics:
    """Measures an engine from now on, in the host's `CollectorRegistry` or in one of its own."""

    def __init__(self, engine: Engine, registry: Any = None) -> None:
        extras.require("metrics", "keeping metrics", Refused)
        import prometheus_client as prometheus

        self.content_type: str = prometheus.CONTENT_TYPE_LATEST
        self._registry = prometheus.CollectorRegistry() if registry is None else registry
        self._label = _Labels()

        def counter(name: str, meaning: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(name, meaning, labels, "flowc", registry=self._registry)

        def histogram(name: str, meaning: str, *labels: str) -> prometheus.Histogram:
            return prometheus.Histogram(
                name, meaning, labels, "flowc", registry=self._registry, buckets=_SECONDS
            )

        self._runs = counter("runs", "Runs that have finished.", "flow", "status")
        self._tokens = counter("tokens", "Tokens used.", "model", "direction")
        self._cost = counter("cost_dollars", "What was spent, where a price is known.", "model")
        self._retries = counter("retries", "Failures that were tried again.")
        self._steps = histogram(
            "step_duration_seconds", "Attempts at steps.", "kind", "function", "status"
        )
        self._requests = histogram(
            "request_duration_seconds", "Requests to models.", "model", "status"
        )
        self._registry.register(_OpenRuns(engine._core.archive, self._label))
        engine.listen(self._hear)

    def text(self) -> str:
        """The page that Prometheus scrapes. It reads the store, so it blocks."""
        from prometheus_client import generate_latest

        return generate_latest(self._registry).decode()

    def serve(self, port: int) -> Callable[[], None]:
        """Serve that page on loopback, with no token, until the result is called."""
        from prometheus_client import start_http_server

        try:
            server, _ = start_http_server(port, "127.0.0.1", self._registry)
        except (OSError, OverflowError) as error:
            raise Refused(f"cannot serve metrics on port {port}: {error}") from None

        def stop() -> None:
            server.shutdown()
            server.server_close()

        return stop

    def _hear(self, event: events.Event) -> None:
        match event:
            case events.RunEnded(run=run) if run.status in FINISHED:
                self._runs.labels(self._label("flow", run.flow), run.status).inc()
            case events.Retrying():
                self._retries.inc()
            case events.StepFinished():
                self._finished(event)

    def _finished(self, step: events.StepFinished) -> None:
        status, seconds = "failed" if step.error else "completed", max(step.seconds, 0)
        model = self._label("model", step.model or "unknown")
        if step.kind == "model":
            self._requests.labels(model, status).observe(seconds)
        else:
            function = self._label("function", step.function)
            self._steps.labels(step.kind, function, status).observe(seconds)
        if usage := step.usage:
            for direction, tokens in ("input", usage.input_tokens), ("output", usage.output_tokens):
                if tokens:
                    self._tokens.labels(model, direction).inc(tokens)
            if usage.cost:
                self._cost.labels(model).inc(usage.cost)


class _Labels:
    """Each label keeps its first values. Those that come after are all `other`."""

    def __init__(self) -> None:
        self._known: defaultdict[str, set[str]] = defaultdict(set)

    def __call__(self, label: str, value: str) -> str:
        known = self._known[label]
        if len(known) < MOST_LABEL_VALUES:
            known.add(value)
        return value if value in known else "other"


class _OpenRuns:
    """Read from the store at each scrape, so that they are right whichever process did what."""

    def __init__(self, archive: Archive, label: _Labels) -> None:
        self._archive, self._label = archive, label
        self._counted: dict[tuple[str, float], tuple[int, int]] = {}
        """For each run, the length of its journal when it was replayed, and its questions then."""

    def describe(self) -> list[Any]:
        from prometheus_client.core import GaugeMetricFamily as Gauge

        return [
            Gauge("flowc_open_runs", "Runs that have not finished.", labels=["flow", "status"]),
            Gauge("flowc_open_questions", "Questions that await an answer.", labels=["flow"]),
        ]

    def collect(self) -> Iterator[Any]:
        runs: Counter[tuple[str, ...]] = Counter()
        questions: Counter[tuple[str, ...]] = Counter()
        counted = {}
        for status in _OPEN:
            for info in self._archive.store.runs(MOST_OPEN_RUNS, status):
                flow, key = self._label("flow", info.flow), (info.id, info.started_at)
                runs[flow, status] += 1
                try:
                    counted[key] = self._count(info.id, self._counted.get(key))
                except (Refused, StoreError):  # One deleted or damaged run must not hide the rest.
                    continue
                questions[flow,] += counted[key][1]
        self._counted = counted
        for gauge, counts in zip(self.describe(), (runs, questions), strict=True):
            for labels, count in counts.items():
                gauge.add_metric(labels, count)
            yield gauge

    def _count(self, run_id: str, known: tuple[int, int] | None) -> tuple[int, int]:
        if known and not self._archive.store.entries(run_id, after=known[0]):
            return known
        interpreter = self._archive.replica(run_id).interpreter
        return interpreter.seq, sum(op.kind == "answer" for op in interpreter.pending.values())
