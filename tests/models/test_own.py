"""A model of the user's own, as the run's model and by name."""

import asyncio

import pytest

import flowc
from flowc.compiler.checker import rules
from flowc.models import ContextOverflow, Model, Reply, ToolCall
from tests.models.asking import HELLO, PAPER, PICTURE, answered, attempt, closed, tool
from tests.support.chat_server import ChatServer, error

MODULE = """
from pathlib import Path
from flowc.models import Model, Reply

class Shouter(Model):
    def __init__(self):
        self.turns = 0

    async def answer(self, request):
        self.turns += 1
        text = f"{request.messages[-1]['text'].upper()} {self.turns}"
        return Reply(text, input_tokens=1000, output_tokens=100)

    async def aclose(self):
        Path(__file__).with_name("closed").touch()

class Needy(Shouter):
    def __init__(self, weights): ...

class Plain: ...

ready = Shouter()
"""


class Does(Model):
    accepts = ("image/*",)

    def __init__(self, act):
        self.act, self.requests = act, []

    def answer(self, request):
        self.requests.append(request)
        if isinstance(self.act, Exception):
            raise self.act
        return self.act(request) if callable(self.act) else self.act


@pytest.fixture
def load(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)

    def load(model):
        text = f"{model}\nflow main() -> str {{ return ask('hi', model=m) with retry=0 }}"
        return flowc.loads(text.replace("'", '"'), folder=tmp_path)

    return load


@pytest.mark.parametrize(("name", "closes"), [("Shouter", True), ("ready", False)])
def test_a_named_model_is_made_once_priced_and_closed_by_its_maker(load, tmp_path, name, closes):
    flow = load(f"model m {{ name = 'python/mine:{name}'; price = {{'input': 1, 'output': 10}} }}")
    with flowc.Engine(None) as engine:
        runs = [engine.run(flow), engine.run(flow)]
    assert [run.output for run in runs] == ["HI 1", "HI 2"]
    assert runs[0].by_model[f"python/mine:{name}"].cost == 0.002
    assert (tmp_path / "closed").exists() == closes


def test_an_instance_is_priced_by_its_attribute():
    model = Does(Reply("Hi", input_tokens=1000, output_tokens=100))
    model.price = {"input": 1, "output": 10}
    flow = flowc.loads('flow main() -> str { return ask("hi") with max_cost=1 }')
    with flowc.Engine(None, model=model) as engine:
        assert engine.run(flow).usage.cost == 0.002


def test_it_can_stand_in_a_fallback_chain(load):
    with ChatServer(error(503)) as server, flowc.Engine(None) as engine:
        first = f"name = 'vllm/x'; base_url = '{server.url}'"
        flow = load(f"model m {{ {first}; fallback = ['python/mine:Shouter'] }}")
        assert engine.run(flow).output == "HI 1"
    assert len(server.requests) == 1


def test_as_the_runs_model_it_answers_only_agents_that_name_no_other():
    with ChatServer("theirs") as server, flowc.Engine(None, model=Does("mine")) as engine:
        flow = flowc.loads(f"""model m {{ name = "vllm/x"; base_url = "{server.url}" }}
            flow main() -> list[str] {{
              a = ask("a")
              b = ask("b", model=m)
              return [a, b]
            }}""")
        run = engine.run(flow)
    assert run.output == ["mine", "theirs"]
    assert set(run.by_model) == {f"python/{__name__}:Does", "vllm/x"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mine", "python/module:Name"),
        ("mien:Shouter", "no Python module named `mien`"),
        ("mine:Plain", "no subclass or instance of `flowc.models.Model` named `Plain`"),
        ("mine:Needy", "TypeError: .*weights"),
    ],
)
def test_a_model_that_cannot_be_loaded_is_refused_before_the_run(load, name, words):
    with flowc.Engine(None) as engine, pytest.raises(flowc.Refused, match=words):
        engine.run(load(f"model m {{ name = 'python/{name}' }}"))


def test_names_ids_arguments_and_opaque_data_are_handled_as_for_any_provider():
    def act(request):
        (offered,) = request.tools
        request.messages[0].clear()
        calls = [ToolCall(offered["name"], {"n": 1}), ToolCall(offered["name"], "{")]
        return Reply(calls=calls, opaque={"thought": 1})

    model = Does(act)
    arguments = {"tools": [tool("天気"), tool("other")], "tool_choice": "天気"}
    message = attempt({}, model, **arguments).message
    good, bad = message["calls"]
    assert (good["name"], good["arguments"], bool(bad["problem"])) == ("天気", {"n": 1}, True)
    assert "" != good["id"] != bad["id"]
    assert model.requests[0].tools[0]["name"].isascii()

    model.act = "Done"
    attempt({}, model, messages=answered(message))
    assert model.requests[1].messages[1]["opaque"] == {"thought": 1}


def test_it_is_given_the_settings_the_schema_and_the_media_that_it_accepts():
    model, shown = Does("Hi"), HELLO | {"media": [PICTURE]}
    settings = {"seed": 0, "temperature": 1.0, "extra": {"k": 2}}
    attempt({}, model, model=settings, temperature=0, messages=[shown], output=closed())
    (request,) = model.requests
    assert request.settings == {"stream": True, "seed": 0, "temperature": 0, "extra": {"k": 2}}
    assert (request.messages, request.output) == ([shown], closed())
    fault = attempt({}, model, messages=[HELLO | {"media": [PAPER]}]).fault
    assert "Does cannot be shown application/pdf" in str(fault)


def test_text_is_shown_once_whether_it_is_streamed_or_not():
    class Streams(Model):
        async def answer(self, request):
            return in_pieces(request)

    def in_pieces(request):
        request.stream("a")
        request.stream("b")
        return "ab"

    assert attempt({}, Streams()).deltas == attempt({}, Does(in_pieces)).deltas == ["a", "b"]
    assert attempt({}, Does("ab")).deltas == ["ab"]


@pytest.mark.parametrize(
    ("act", "words", "transient"),
    [
        (flowc.Transient("busy"), "raised Transient: busy", True),
        (ConnectionError("gone"), "gone", True),
        (ValueError("bad key sk-0123456789"), "ValueError: bad key [hidden]", False),
        (ContextOverflow("too much"), "context overflow: python/", False),
        (Reply(refusal="no"), "refused to answer: no", False),
        (None, "must return a str or a Reply, not NoneType", False),
        (Reply(None), "`text` is wrong", False),
        (Reply(calls=[("a", {})]), "`calls` is wrong", False),
        (Reply(input_tokens=-1), "`input_tokens` is wrong", False),
        (Reply(opaque=object()), "Does", False),
    ],
)
def test_a_failure_is_a_model_error(act, words, transient):
    fault = attempt({"MY_API_KEY": "sk-0123456789"}, Does(act)).fault
    assert words in str(fault)
    assert fault.transient == transient


def test_it_may_time_out():
    class Mute(Model):
        async def answer(self, request):
            await asyncio.Event().wait()

    fault = attempt({}, Mute(), model={"request_timeout": 0.01}).fault
    assert ("no answer within 0.01 s" in str(fault), fault.transient) == (True, True)


def test_the_builder_declares_every_property_of_a_model():
    first = {
        "name": "vllm/x",
        "base_url": "http://box",
        "api_key_env": "KEY",
        "stream": False,
        "temperature": 0.5,
        "max_tokens": 9,
        "context_window": 99,
        "top_p": 0.5,
        "seed": 1,
        "stop": ["."],
        "reasoning_effort": "low",
        "reasoning_budget": 9,
        "cache": True,
        "extra": {"k": 1},
        "accepts": ["image/*"],
        "price": {"input": 1, "output": 2},
        "fallback": ["vllm/y"],
        "concurrency": 2,
        "rate": 0.5,
        "tool_choice": "auto",
        "request_timeout": 5,
    }
    pool = {"round_robin": [first, "vllm/z"]}
    assert {*first, *pool} == set(rules.MODEL)

    @flowc.flow
    def main(f: flowc.Builder) -> str:
        return f.ask("hi", model=pool)

    lines = "\n".join(f"{key} = {value!r}".replace("'", '"') for key, value in first.items())
    written = flowc.loads(f"""model first {{ {lines} }}
        model pool {{ round_robin = [first, "vllm/z"] }}
        flow main() -> str {{ return ask("hi", model=pool) }}""")
    assert main.ir.hash() == written.ir.hash()


def test_an_engines_instance_does_not_outrank_the_model_that_a_run_remembers(monkeypatch):
    flow = flowc.loads("""flow main() -> str {
      approve("Go on?")
      return ask("hi")
    }""")
    with ChatServer("theirs") as server, flowc.Engine(None, model=Does("mine")) as engine:
        monkeypatch.setenv("VLLM_BASE_URL", server.url)
        runs = [engine.run(flow, model="vllm/x"), engine.run(flow)]
        outputs = [engine.answer(run.id, run.waiting[0].id, True).output for run in runs]
    assert outputs == ["theirs", "mine"]
