"""Carries out the effects of sessions. Each may run twice, and then changes nothing more."""

import hashlib
from functools import partial
from typing import Final

from flowc.compiler.ir import effects
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import encode_unweighed, text_of
from flowc.engine.doorbell import Doorbell
from flowc.engine.effects import Handler, Invocation
from flowc.engine.holdings import mentioned
from flowc.stdlib.sessions.histories import checked_history
from flowc.stdlib.sessions.queueing import Place, leave
from flowc.stdlib.sessions.transcripts import has_expired, read_session, require_name

_NOT_KEPT: Final = ("opaque", "finish")
"""What a provider hides in a reply is bound to the system prompt, which may change."""


async def _open(terms: dict[str, Json], call: Invocation) -> Json:
    session, path = require_name(terms["session"]), _path_of(call)
    claim = await Place(call, session, path).take(refuse=terms.get("on_busy") == "refuse")
    if not claim.granted:
        return {"signal": _signal_for(path), "session": session, "ticket": claim.ticket}
    hold = {name: value for name, value in terms.items() if name != "known"}
    hold |= {"path": path, "ticket": claim.ticket}
    return {"hold": hold} | _news(await _history(terms, call), terms["known"])


def _news(messages: list[Json], known: list[Json]) -> dict[str, Json]:
    """What follows the history that the run knows, or all, if the session no longer begins so."""
    held = (it["count"] for it in known if _digest(messages[: it["count"]]) == it["digest"])
    start = next(held, 0)
    return {"continues": bool(start), "messages": messages[start:], "digest": _digest(messages)}


def _digest(messages: list[Json]) -> str:
    return hashlib.blake2b(encode_unweighed(messages), digest_size=16).hexdigest()


async def _save(given: dict[str, Json], call: Invocation) -> Json:
    """It is given the whole turn so far, since a fork or a deletion leaves the log without it."""
    hold, resources = given["hold"], call.resources
    store, session = resources.store, hold["session"]
    if "result" not in given:  # What a tool has done is recorded whoever has the session.
        await Place(call, session, hold["path"], begun=True).take(hold.get("on_busy") == "refuse")
    messages = _by_position(given)
    held = store.media(call.run_id)
    media = mentioned(text_of(list(messages.values())), held) if held else []

    def write() -> None:
        now, turn = resources.clock.now(), f"{call.run_id}/{hold['ticket']}"
        if has_expired(store, session, now):
            store.sessions.delete(session)
        store.sessions.append(session, turn, messages, now, hold.get("ttl"))
        store.sessions.keep_media(session, call.run_id, (each["id"] for each in media))

    await resources.committer.commit(write)
    return None


async def _close(given: dict[str, Json], call: Invocation) -> Json:
    resources = call.resources
    leaving = partial(leave, resources.store, given["session"], call.run_id, _path_of(call))
    following = await resources.committer.commit(leaving)
    woken = given.get("signal"), following and _signal_for(following.path), _unclaimed(given, call)
    for name in filter(None, woken):
        await resources.get(Doorbell).signal(call.run_id, name)
    return None


def _unclaimed(given: dict[str, Json], call: Invocation) -> str | None:
    """The signal of the first waiting call that is in no queue, as those of a fork are not."""
    queue = call.resources.store.sessions.queue(given["session"]) if given["queued"] else []
    claimed = {_signal_for(claim.path) for claim in queue if claim.run_id == call.run_id}
    waiting = sorted((each["ticket"], each["signal"]) for each in given["queued"])
    return next((signal for _, signal in waiting if signal not in claimed), None)


async def _history(given: dict[str, Json], call: Invocation) -> Json:
    resources, session = call.resources, require_name(given["session"])
    messages = read_session(resources.store, session, resources.clock.now())
    if any(each.get("media") or "media:" in each["text"] for each in messages):
        lend = partial(resources.store.sessions.lend_media, session, call.run_id)
        await resources.committer.commit(lend)
    return messages


async def _check_history(given: dict[str, Json], _: Invocation) -> Json:
    return checked_history(given["messages"])


def _by_position(given: dict[str, Json]) -> dict[int, Json]:
    turn = given["messages"]
    messages = {
        position: {key: value for key, value in message.items() if key not in _NOT_KEPT}
        for position, message in enumerate(turn)
    }
    if "answer" in given:
        messages[len(turn)] = {"role": "assistant", "text": text_of(given["answer"]), "calls": []}
    if result := given.get("result"):
        asked = max(position for position, message in messages.items() if message.get("calls"))
        ids = [each["id"] for each in turn[asked]["calls"]]
        messages[asked + 1 + ids.index(result["id"])] = result
    return messages


def _path_of(call: Invocation) -> str:
    """That of the frame, which `open` and `close` share."""
    return call.idempotency_key.removeprefix(f"{call.run_id}/").rpartition("/")[0]


def _signal_for(path: str) -> str:
    return f"flowc.session:{path}"


HANDLERS: Final[dict[str, Handler]] = {
    effects.OPEN_SESSION_EFFECT: _open,
    effects.SAVE_SESSION_EFFECT: _save,
    effects.CLOSE_SESSION_EFFECT: _close,
    effects.HISTORY_EFFECT: _history,
    effects.CHECK_HISTORY_EFFECT: _check_history,
}
