import asyncio
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
from opentelemetry.trace import SpanKind, StatusCode

import flowc
from flowc.testing import ScriptedModel, VirtualClock, tool_call

SOLVER = """
from std import calculator
model small { name = "openai/gpt-5-mini"; temperature = 0.5 }
agent solver { tools = [calculator]; model = small }
flow main() -> str { return solver("What is 6 times 7?") }
"""


class Collector:
    def __init__(self, processor=SimpleSpanProcessor, **options):
        self._exporter = InMemorySpanExporter()
        self.provider = TracerProvider(shutdown_on_exit=False, **options)
        self.provider.add_span_processor(processor(self._exporter))

    def engine(self, store=None, **options):
        return flowc.Engine(store, tracer_provider=self.provider, **options)

    @property
    def spans(self):
        return self._exporter.get_finished_spans()

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def tree(self):
        """Having checked that it is one trace, with no span twice, and each within its parent."""
        by_id = {span.context.span_id: span for span in self.spans}
        assert len(by_id) == len(self.spans)
        assert len({span.context.trace_id for span in self.spans}) == 1
        assert [span.parent for span in self.spans].count(None) == 1

        def lineage(span):
            if span.parent is None:
                return span.name
            parent = by_id[span.parent.span_id]
            if "flowc.step.path" in span.attributes:
                assert parent.start_time <= span.start_time <= span.end_time <= parent.end_time
            return f"{lineage(parent)} > {span.name}"

        return sorted(lineage(span).removeprefix("invoke_workflow ") for span in self.spans)


def solved(*first, **options):
    collector = Collector()
    model = ScriptedModel(*first, tool_call("calculator", expression="6 * 7"), "Forty-two")
    with collector.engine(model=model, **options) as engine:
        return collector, engine.run(flowc.loads(SOLVER))


def test_an_agent_is_traced_under_the_conventions():
    collector, run = solved()
    assert collector.tree() == [
        "main",
        "main > invoke_agent solver",
        "main > invoke_agent solver > chat gpt-5-mini",
        "main > invoke_agent solver > chat gpt-5-mini",
        "main > invoke_agent solver > execute_tool calculator",
    ]
    chats = collector.named("chat gpt-5-mini")
    assert chats[0].kind == SpanKind.CLIENT
    assert {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-5-mini",
        "gen_ai.request.temperature": 0.5,
        "gen_ai.response.model": "test",
        "gen_ai.agent.name": "solver",
    }.items() <= chats[0].attributes.items()
    assert sum(it.attributes["gen_ai.usage.input_tokens"] for it in chats) == run.usage.input_tokens
    (step,), (span,) = run.steps[:1], collector.named("invoke_agent solver")
    assert span.start_time / 1e9 == pytest.approx(step.started_at, abs=1e-5)
    assert (span.end_time - span.start_time) / 1e9 == pytest.approx(step.seconds, abs=1e-5)


@pytest.mark.parametrize("level", ["off", "standard", "full"])
def test_content_is_sent_only_on_request(level):
    collector, _ = solved(flowc.Transient("too busy"), capture=level, clock=VirtualClock())
    everything = "".join(span.to_json() for span in collector.spans)
    for content in ("6 times 7", "6 * 7", "Forty-two"):
        assert (content in everything) == (level == "full")
    assert ("too busy" in everything) == (level != "off")
    failed = collector.named("chat gpt-5-mini")[0]
    assert failed.status.status_code == StatusCode.ERROR
    assert failed.attributes["error.type"] == "Transient"


def test_messages_have_the_shape_of_the_conventions():
    last = solved(capture="full")[0].named("chat gpt-5-mini")[-1].attributes
    given = json.loads(last["gen_ai.input.messages"])[-3:]
    kinds = [(message["role"], message["parts"][0]["type"]) for message in given]
    assert kinds == [("user", "text"), ("assistant", "tool_call"), ("tool", "tool_call_response")]
    parts = [{"type": "text", "content": "Forty-two"}]
    assert json.loads(last["gen_ai.output.messages"]) == [
        {"role": "assistant", "parts": parts, "finish_reason": "stop"}
    ]


STAGED = """
tool work(n: int) -> int
flow inner() -> int { a = work(1); ok = approve("Go on?"); return work(2) }
flow main() -> int { return inner() }
"""
STAGED_TREE = [
    "main",
    "main > flow inner",
    "main > flow inner > execute_tool work",
    "main > flow inner > execute_tool work",
    "main > flow inner > question approve",
]


def test_a_run_that_parks_is_one_trace_and_a_second_look_sends_nothing(tmp_path):
    collector, store, tools = Collector(), tmp_path / "runs.db", {"work": lambda n: n}
    with collector.engine(store, tools=tools) as engine:
        run = engine.run(flowc.loads(STAGED))
        engine.resume(run.id)
    assert [span.name for span in collector.spans] == ["execute_tool work"]
    with collector.engine(store, tools=tools) as engine:
        engine.answer(run.id, run.waiting[0].id, True)
        engine.resume(run.id)
    assert collector.tree() == STAGED_TREE


@pytest.mark.parametrize("clock", [None, VirtualClock()])
def test_each_failure_and_resume_adds_its_own_spans(tmp_path, clock):
    collector, failures = Collector(), [ValueError("one"), ValueError("two")]

    def work(n):
        if n == 2 and failures:
            raise failures.pop()
        return n

    flow = flowc.loads(STAGED.replace('ok = approve("Go on?");', ""))
    with collector.engine(tmp_path / "runs.db", tools={"work": work}, clock=clock) as engine:
        run = engine.run(flow)
        assert [engine.resume(run.id).status for _ in "12"] == ["failed", "completed"]
    collector.tree()
    statuses = [span.attributes["flowc.status"] for span in collector.named("execute_tool work")]
    assert statuses == ["completed", "failed", "failed", "completed"]
    assert collector.named("invoke_workflow main")[-1].attributes["flowc.status"] == "completed"


def test_work_cut_short_by_a_failure_beside_it_is_sent_once_for_each_attempt():
    collector, is_mended = Collector(), False

    async def work(n):
        if n == 2 and not is_mended:
            await asyncio.Event().wait()
        if n == 1 and not is_mended:
            raise ValueError("broken")
        return n

    flow = flowc.loads("""
        tool work(n: int) -> int
        flow each(n: int) -> int { return work(n) }
        flow main() { xs = map i in range(3) { yield each(i) } }
    """)
    with collector.engine(tools={"work": work}) as engine:
        run, is_mended = engine.run(flow), True
        assert engine.resume(run.id).status == "completed"
    collector.tree()
    statuses = [span.attributes["flowc.status"] for span in collector.named("execute_tool work")]
    assert statuses == ["completed", "failed", "cancelled", "completed", "completed"]


def test_a_cancelled_run_leaves_no_orphan():
    collector = Collector()
    with collector.engine(tools={"work": lambda n: n}) as engine:
        engine.cancel(engine.run(flowc.loads(STAGED)).id)
    assert len(collector.tree()) == 4
    assert collector.named("question approve")[0].attributes["flowc.status"] == "cancelled"


def test_a_fork_is_a_trace_of_its_own():
    collector = Collector()
    flow = flowc.loads(
        "tool work(n: int) -> int\nflow main() -> int { a = work(1); b = work(2); return b }"
    )
    with collector.engine(tools={"work": lambda n: n}) as engine:
        engine.fork(engine.run(flow).id, "b")
    roots = {
        span.context.trace_id: span.context for span in collector.named("invoke_workflow main")
    }
    assert len(roots) == 2
    for span in collector.named("execute_tool work"):
        assert span.parent.span_id == roots[span.context.trace_id].span_id


def test_more_spans_than_the_batch_queue_holds_all_arrive(monkeypatch):
    monkeypatch.setattr("flowc.telemetry.sending._SPANS_BETWEEN_FLUSHES", 8)
    collector = Collector(lambda it: BatchSpanProcessor(it, 16, max_export_batch_size=16))
    flow = flowc.loads(
        "tool work(n: int) -> int\nflow main() { xs = map i in range(200) { yield work(i) } }"
    )
    with collector.engine(tools={"work": lambda n: n}) as engine:
        engine.run(flow)
    collector.provider.shutdown()
    assert collector.tree().count("main > fork map > execute_tool work") == 200


def test_a_run_is_sampled_whole_and_the_hosts_own_ids_stay_random():
    collector = Collector(sampler=ParentBasedTraceIdRatio(0.5))
    flow = flowc.loads("tool work(n: int) -> int\nflow main() -> int { return work(1) }")
    with collector.engine(tools={"work": lambda n: n}, clock=VirtualClock()) as engine:
        for number in range(20):
            engine.run(flow, id=f"r{number}")
    roots, calls = collector.named("invoke_workflow main"), collector.named("execute_tool work")
    assert 0 < len(roots) < 20
    assert [span.context for span in roots] == [span.parent for span in calls]
    tracer = collector.provider.get_tracer("flowc")
    assert len({tracer.start_span("own").get_span_context().span_id for _ in "12"}) == 2


@pytest.fixture
def receiver():
    class Receive(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                server.spans += [span for scope in resource.scope_spans for span in scope.spans]
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receive) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_command_line_sends_one_trace_across_a_crash_and_three_processes(tmp_path, receiver):
    (tmp_path / "staged.flow").write_text(
        STAGED.replace("int\n", 'int { python = "fragile:work" }\n', 1)
    )
    (tmp_path / "fragile.py").write_text(
        "import os\n"
        "def work(n):\n"
        "    if n == 2 and not os.path.exists('crashed'):\n"
        "        open('crashed', 'w').close()\n"
        "        os._exit(9)\n"
        "    return n\n"
    )
    endpoint = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{receiver.server_port}"}

    def command(*words):
        words = [Path(sys.executable).with_name("flowc"), *words, "--json"]
        return subprocess.run(
            words, cwd=tmp_path, env=os.environ | endpoint, capture_output=True, text=True
        )

    run = json.loads(command("run", "staged.flow").stdout)
    assert command("answer", run["id"], run["waiting"][0]["id"], "true").returncode == 9
    done = command("resume", run["id"])
    assert (json.loads(done.stdout)["output"], done.stderr) == (2, "")

    spans = receiver.spans
    ids = {span.span_id for span in spans}
    assert len(spans) == len(ids) == len(STAGED_TREE)
    assert len({span.trace_id for span in spans}) == 1
    assert [span.name for span in spans if span.parent_span_id not in ids] == [
        "invoke_workflow staged"
    ]
