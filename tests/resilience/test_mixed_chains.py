"""Chains whose models are of different kinds."""

import asyncio
import contextlib
import json

import pytest

import flowc
from flowc.models import Model
from tests.models.native_servers import SERVERS
from tests.support.chat_server import ChatServer, Reply, error

BAD_KEY = error(401, "bad key")
TOO_LONG = error(400, "too long", code="context_length_exceeded")
CHAIN = {"name": "openai-chat/a", "fallback": ["openai-chat/b"]}
ASK = flowc.loads('flow main(m: Any) -> str { return ask("Hi", model=m) with retry=1 }')

BROWSE = """
tool scan(page: int) -> Media
flow check() -> bool { return approve("Go on?") }
flow main(cover: Media) -> str {
  return ask("Read.", model=MODEL, tools=[scan, check], attach=[cover], max_turns=20)
}
"""


def with_model(model, text='flow main() -> str { return ask("Hi", model=MODEL) with retry=1 }'):
    """An input may not name a host or a `python/` model."""
    return flowc.loads(f"MODEL = {json.dumps(model)}\n{text}")


def scan(page):
    return flowc.Media(b"\x89PNG\r\n\x1a\n%d" % page, name=f"{page}.png")


def test_a_conversation_passes_through_every_wire_format_and_a_restart(tmp_path):
    """Each answers a turn and then, after a restart, another. The servers check the history."""
    kinds = [*SERVERS, ChatServer]
    turns = [Reply("More.", [("scan", {"page": n}), ("scan", {"page": 9})]) for n in range(8)]
    turns[3] = Reply(calls=[("scan", {"page": 3}), ("check", {})])
    scripts = [[] for _ in kinds]
    for turn, reply in enumerate([*turns, "Done"]):
        for script in scripts[: turn % 4]:
            script.append(BAD_KEY)
        scripts[turn % 4].append(reply)

    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(kind(*it)) for kind, it in zip(kinds, scripts, strict=True)]
        first, *others = [
            {"name": getattr(each, "model", "openai-chat/x"), "base_url": each.url}
            for each in servers
        ]
        others[1]["base_url"] += "beta"
        flow = with_model(first | {"fallback": others}, BROWSE)
        with flowc.Engine(tmp_path / "runs.db", tools={"scan": scan}) as engine:
            run = engine.run(flow, {"cover": scan(100)})
        assert run.status == "waiting", run.error
        with flowc.Engine(tmp_path / "runs.db", tools={"scan": scan}) as engine:
            run = engine.answer(run.id, run.waiting[0].id, True)

    assert [each.problems for each in servers] == [[]] * 4
    assert (run.output, run.usage.model_calls) == ("Done", 9)
    last = [json.dumps(each.requests[-1]) for each in servers]
    assert [text.count("c2ln") for text in last] == [2, 2, 2, 0]  # Its own signatures, and no more.
    assert [text.count("iVBORw0KGg") for text in last] == [16, 14, 14, 14]


class Stalls(Model):
    reached = None

    async def answer(self, request):
        if self.reached is not None:
            self.reached.set()
            await asyncio.Event().wait()
        return "own"


def test_a_run_that_stopped_in_mid_chain_goes_on_from_there(provider, tmp_path, monkeypatch):
    provider.script = {"a": [BAD_KEY, "a"]}
    chain = CHAIN | {"fallback": [f"python/{__name__}:Stalls", "openai-chat/b"]}

    async def interrupted():
        monkeypatch.setattr(Stalls, "reached", asyncio.Event())
        async with flowc.Engine(tmp_path / "runs.db") as engine:
            running = asyncio.create_task(engine.arun(with_model(chain), id="cut"))
            await asyncio.wait_for(Stalls.reached.wait(), 10)
            running.cancel()
            await asyncio.wait([running])
        Stalls.reached = None

    asyncio.run(interrupted())
    with flowc.Engine(tmp_path / "runs.db") as engine:
        assert (engine.resume("cut").output, provider.asked()) == ("own", "a")


@pytest.mark.parametrize(
    ("a", "b", "overflowed"),
    [
        (TOO_LONG, TOO_LONG, True),
        (TOO_LONG, error(503), True),
        (BAD_KEY, TOO_LONG, True),
        (BAD_KEY, error(429, "Too many tokens: reduce the length of the messages"), False),
    ],
)
def test_a_chain_overflows_if_any_of_its_models_did(engine, provider, a, b, overflowed):
    provider.script = {"a": [a], "b": [b]}
    failed = engine.run(ASK, {"m": CHAIN}).error
    assert failed.message.startswith("context overflow: ") == overflowed
    assert "all 2 models failed" in failed.message


def test_a_model_is_asked_once_however_it_is_written(engine, provider):
    provider.script = {"a": [BAD_KEY]}
    engine.run(ASK, {"m": CHAIN | {"fallback": ["openai-chat/a", "openai-chat/b"]}})
    assert provider.asked() == "ab"


def test_no_password_of_a_chain_reaches_the_journal(engine, provider, caplog):
    caplog.set_level("DEBUG")
    url = provider.url.replace("//", "//me:hunter2hunter2@") + "?token=hunter3hunter3"
    provider.script = {"a": [error(401, f"no entry to {url}, nor with hunter2hunter2")]}
    first, second = ({"name": f"openai-chat/{name}", "base_url": url} for name in "ab")
    run = engine.run(with_model(first | {"fallback": [second]}))
    journal = repr([entry.value for entry in run._entries()])
    assert "no entry to" in journal
    assert "hunter" not in journal + caplog.text


class Refusal(Exception):
    def __init__(self, status_code):
        super().__init__("upstream said HTTP 429")
        self.status_code = status_code


@pytest.mark.parametrize(("status", "times_asked"), [(429, 5), (503, 3)])
@pytest.mark.parametrize("kind", ["provider", "own"])
def test_a_429_is_known_by_its_status_and_opens_no_breaker(
    engine, provider, kind, status, times_asked
):
    asked = []

    class Busy(Model):
        def answer(self, request):
            asked.append(request)
            raise Refusal(status)

    provider.script = {"a": [error(status, "upstream said HTTP 429")]}
    chain = CHAIN if kind == "provider" else {"fallback": ["openai-chat/b"]}
    assert [engine.run(ASK, {"m": chain}, model=Busy()).output for _ in range(5)] == ["b"] * 5
    assert len(asked) + provider.asked().count("a") == times_asked
