import json
import threading

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import flowc
from flowc.telemetry import JsonFiles, outbox
from tests.support.chat_server import ChatServer, error

ECHO = "tool echo(text: str) -> str\nflow main(text: str) -> str { said = echo(text); return said }"


def echoed(text="hello", **options):
    with flowc.Engine(None, tools={"echo": lambda text: text}, **options) as engine:
        return engine.run(flowc.loads(ECHO), {"text": text})


def test_a_file_holds_the_latest_trace_of_its_run(tmp_path):
    flow = flowc.loads('flow main() -> bool { return approve("Go?") }')
    with flowc.Engine(None, exporters=[JsonFiles(tmp_path / "traces")]) as engine:
        run = engine.run(flow, id="first")
        run = engine.answer(run.id, run.waiting[0].id, True)
    (file,) = (tmp_path / "traces").iterdir()
    assert (file.name, json.loads(file.read_text())) == ("first.json", run.trace())


def test_an_id_stays_text_in_a_file_name(tmp_path):
    ids = ["../up", "a/b", "a%2Fb", "..", ".x", "é" * 200, "é" * 201]
    for run_id in ids:
        JsonFiles(tmp_path / "traces").export({"id": run_id})
    assert [path.name for path in tmp_path.iterdir()] == ["traces"]
    files = (tmp_path / "traces").glob("[!.]*.json")
    assert sorted(json.loads(file.read_text())["id"] for file in files) == sorted(ids)


def test_a_write_that_fails_leaves_the_last_file_whole(tmp_path):
    JsonFiles(tmp_path).export({"id": "a"})
    with pytest.raises(TypeError):
        JsonFiles(tmp_path).export({"id": "a", "output": object()})
    assert [file.read_text() for file in tmp_path.iterdir()] == ['{"id":"a"}\n']


def test_exporters_that_fail_or_hang_are_reported_and_harm_nothing(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(outbox, "CLOSING_SECONDS", 0.05)
    freed, failed, given = threading.Event(), threading.Event(), threading.Event()

    class Hanging:
        def export(self, trace):
            freed.wait()

    class Failing:
        def export(self, trace):
            if trace["id"] == "second":
                failed.set()
            raise SystemExit("disk full")

    class Working:
        def export(self, trace):
            given.set()

    with flowc.Engine(None, exporters=[Hanging(), Failing(), Working()]) as engine:
        for name in ("first", "second"):
            assert engine.run(flowc.loads("flow main() -> int { return 1 }"), id=name).output == 1
        assert failed.wait(10)
        assert given.wait(10)
    freed.set()
    assert "Failing failed to export run first: SystemExit('disk full')" in caplog.text
    assert "Hanging is too slow: closing with 2 trace(s) unsent" in caplog.text


def test_what_is_no_exporter_is_refused():
    with pytest.raises(TypeError, match="plain method export"):
        flowc.Engine(None, exporters=["traces/"])


@pytest.mark.parametrize(
    ("level", "held"),
    [("off", None), ("standard", "x" * 2000 + "[cut 500 characters]"), ("full", "x" * 2500)],
    ids=["off", "standard", "full"],
)
def test_the_level_decides_what_a_trace_holds(level, held, monkeypatch):
    monkeypatch.setenv("FLOWC_CAPTURE", level)
    run = echoed("x" * 2500)
    trace = run.trace()
    assert trace["output"] == trace["steps"][0]["output"] == held
    assert trace["inputs"]["text"] == trace["variables"]["said"] == held
    assert ("x" * 10 in json.dumps(trace)) == (level != "off")
    assert run.output == run.steps[0].output == "x" * 2500


def test_code_outranks_the_environment_and_a_wrong_level_is_refused(monkeypatch):
    monkeypatch.setenv("FLOWC_CAPTURE", "all")
    assert echoed(capture="off").trace()["output"] is None
    with pytest.raises(
        flowc.Refused, match="FLOWC_CAPTURE is one of off, standard, full, not 'all'"
    ):
        echoed()
    with pytest.raises(flowc.Refused, match="capture= is one of"):
        echoed(capture=False)


@pytest.mark.parametrize("level", ["off", "standard", "full"])
@pytest.mark.parametrize("reply", ["Fine", error(404)], ids=["answered", "not found"])
def test_no_secret_and_no_address_is_exported(level, reply, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "key-0123456789")
    spans, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(spans))

    def whoami(context: flowc.Context):
        return context.private["user"]

    with ChatServer(reply, reply) as server:
        url = server.url.replace("//", "//me:password-0123@")
        flow = flowc.loads(f"""
            tool whoami() -> str
            model spare {{ name = "openai-chat/b"; base_url = "{url}" }}
            model own {{
              name = "openai-chat/a"; base_url = "{server.url}"; api_key_env = "MY_KEY"
              fallback = [spare]
            }}
            agent helper {{ model = own }}
            flow main() -> str {{ return helper("Greet {{whoami()}}") }}
        """)
        with flowc.Engine(
            None,
            capture=level,
            exporters=[JsonFiles(tmp_path)],
            tracer_provider=provider,
            tools={"whoami": whoami},
            private={"user": "private-0123456789"},
        ) as engine:
            run = engine.run(flow, id="r")
    assert server.requests
    assert run.status == ("completed" if reply == "Fine" else "failed")
    sent = "".join(span.to_json() for span in spans.get_finished_spans())
    assert "chat a" in sent
    for text in (sent, (tmp_path / "r.json").read_text(), json.dumps(run.trace())):
        for secret in ("password-0123", "key-0123", "private-0123", "127.0.0.1", "MY_KEY"):
            assert secret not in text
