import socket
import sys

import httpx
import pytest
from prometheus_client import CollectorRegistry

import flowc
import flowc.models
from flowc.telemetry import Metrics
from flowc.testing import ScriptedModel, VirtualClock, tool_call


def test_runs_steps_requests_tokens_and_retries_are_counted():
    flow = flowc.loads("""
        from std import calculator
        agent solver { tools = [calculator] }
        flow main() -> str { return solver("What is 6 times 7?") }
    """)
    model = ScriptedModel(flowc.Transient, tool_call("calculator", expression="6 * 7"), "42")
    registry = CollectorRegistry()
    with flowc.Engine(None, model=model, clock=VirtualClock()) as engine:
        Metrics(engine, registry)
        usage = engine.run(flow).usage

    def value(name, **labels):
        return registry.get_sample_value(f"flowc_{name}", labels)

    assert value("runs_total", flow="main", status="completed") == 1
    assert value("retries_total") == 1
    assert value("request_duration_seconds_count", model="test", status="completed") == 2
    assert value("request_duration_seconds_count", model="unknown", status="failed") == 1
    tool = {"kind": "tool", "function": "calculator", "status": "completed"}
    assert value("step_duration_seconds_count", **tool) == 1
    assert value("tokens_total", model="test", direction="input") == usage.input_tokens > 0


def test_cost_is_counted():
    class Priced(flowc.models.Model):
        def answer(self, request):
            return flowc.models.Reply("Hi", input_tokens=1, output_tokens=1, cost=0.25)

    with flowc.Engine(None, model=Priced()) as engine:
        metrics = Metrics(engine)
        engine.run(flowc.loads('flow main() -> str { return ask("a") + ask("b") }'))
        (line,) = (
            it for it in metrics.text().splitlines() if it.startswith("flowc_cost_dollars_t")
        )
    assert line.endswith(" 0.5")


def test_open_questions_are_those_of_the_store(tmp_path):
    flow = flowc.loads('flow main() { oks = map i in range(2) { yield approve("{i}?") } }')
    with flowc.Engine(tmp_path / "runs.db") as watcher, flowc.Engine(tmp_path / "runs.db") as other:
        metrics, run = Metrics(watcher), other.run(flow)
        for left in (2, 1):
            assert f'flowc_open_questions{{flow="main"}} {left}.0' in metrics.text()
            assert 'flowc_open_runs{flow="main",status="waiting"} 1.0' in metrics.text()
            run = other.answer(run.id, run.waiting[0].id, True)
        assert "flowc_open_questions{" not in metrics.text()


def test_label_values_are_bounded(monkeypatch):
    monkeypatch.setattr("flowc.telemetry.metrics.MOST_LABEL_VALUES", 1)
    with flowc.Engine(None) as engine:
        metrics = Metrics(engine)
        for name in "abca":
            engine.run(flowc.loads(f"flow {name}() -> int {{ return 1 }}"))
        assert [it for it in metrics.text().splitlines() if it.startswith("flowc_runs_total")] == [
            'flowc_runs_total{flow="a",status="completed"} 2.0',
            'flowc_runs_total{flow="other",status="completed"} 2.0',
        ]


def test_they_can_be_served_on_a_port_that_is_free():
    with flowc.Engine(None) as engine:
        metrics = Metrics(engine)
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            with pytest.raises(flowc.Refused, match=f"cannot serve metrics on port {port}"):
                metrics.serve(port)
        stop = metrics.serve(port)
        page = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
        stop()
    assert "flowc_retries_total 0.0" in page


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    with flowc.Engine(None) as engine, pytest.raises(flowc.Refused, match=r"flowc\[metrics\]"):
        Metrics(engine)
