import asyncio
import base64
import hashlib
import hmac
import json

import pytest

import flowc
from flowc.engine.clocks import Clock
from flowc.server import Webhook, make_app
from flowc.server.questions import Inbox
from flowc.server.webhooks import Herald
from tests.server.served import TOKEN, Client, in_a_thread, receiving, until


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


def test_a_served_question_is_announced_and_signed(folder, receiver):
    flows, webhook = [flowc.load(folder / "gate.flow")], Webhook(receiver.url, "secret")
    with flowc.Engine(None) as engine:
        app = make_app(engine, token=TOKEN, flows=flows, webhook=webhook)
        with in_a_thread(app) as url, Client(url) as api:
            api.start("gate", {"n": 1})
            [(headers, body)] = until(lambda: receiver.heard)
            assert [json.loads(body)["data"]] == api.get("api/questions").json()["questions"]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.new(b"secret", signed, hashlib.sha256).digest()
    assert headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()


@pytest.mark.parametrize("is_shared", [False, True], ids=["sqlite", "postgres"])
def test_two_servers_retry_until_one_delivery_succeeds(
    request, folder, tmp_path, receiver, is_shared
):
    store = request.getfixturevalue("postgres_url") if is_shared else tmp_path / "runs.db"
    webhook = Webhook(receiver.url, "secret")
    elapsed = []
    clock = Clock(lambda: 1000.0 + sum(elapsed))
    receiver.statuses += [500, 302]

    async def heard_after(seconds):
        elapsed.append(seconds)
        await asyncio.gather(*(herald.announce() for herald in heralds))
        return len(receiver.heard)

    with flowc.Engine(store, clock=clock) as one, flowc.Engine(store, clock=clock) as two:
        one.run(flowc.load(folder / "gate.flow"), {"n": 1})
        heralds = [Herald(engine, Inbox(engine._core.archive), webhook) for engine in (one, two)]
        counts = [asyncio.run(heard_after(seconds)) for seconds in (0, 0.5, 0.5, 1, 1, 9999)]
    assert counts == [1, 1, 2, 2, 3, 3]
    assert len({headers["webhook-id"] for headers, _ in receiver.heard}) == 1


def test_a_scan_reads_nothing_for_each_old_question_and_misses_no_new_one(
    tmp_path, receiver, monkeypatch
):
    flow = flowc.loads('flow main() -> int { approve("One?"); approve("Two?"); return 1 }')

    def announced():
        receiver.heard.clear()
        asyncio.run(herald.announce())
        return [json.loads(body)["data"]["shows"] for _, body in receiver.heard]

    with flowc.Engine(tmp_path / "runs.db") as engine:
        store, inbox = engine._core.store, Inbox(engine._core.archive)
        herald = Herald(engine, inbox, Webhook(receiver.url, "secret"))
        (question,) = engine.run(flow, id="a").waiting
        assert announced() == ["One?"]
        with monkeypatch.context() as unreadable:
            unreadable.setattr(store, "entries", None)
            unreadable.setattr(store.records, "get", None)
            assert announced() == []
        with store.transaction():
            store.delete(["a"])
        engine.run(flow, id="a")
        assert announced() == ["One?"]
        engine.answer("a", question.id, True)
        assert announced() == ["Two?"]


@pytest.mark.parametrize(
    ("url", "secret"), [("file:///x", "s"), ("http://", "s"), ("http://a", "")]
)
def test_a_webhook_needs_a_url_and_a_secret(url, secret):
    with pytest.raises(flowc.Refused, match="a webhook needs"):
        Webhook(url, secret)
