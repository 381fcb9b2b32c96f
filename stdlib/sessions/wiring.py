"""A call with a `session` becomes a call of a graph that holds the session around it.

    open -> ask -> close          `close` is reached however the others end
     ^ `--> queue
     `--------'

`open` itself waits for other runs. Behind a call of its own run it waits in `queue`, for a signal,
so that the run can park when that call asks a person.
"""

from typing import Final

from flowc.compiler.ir.effects import CLOSE_SESSION_EFFECT, OPEN_SESSION_EFFECT
from flowc.compiler.ir.expressions import Var, dict_of
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.options import StepOptions
from flowc.compiler.ir.states import ERROR, UNWIND, Call, Edge, Effect, End, Wait
from flowc.compiler.ir.types import MEDIA_TYPES
from flowc.compiler.rewrites.sites import Site, expand, without
from flowc.compiler.rewrites.sketch import Sketch

_PASTS: Final = {"session", "history"}
_TERMS: Final = {"session": "session", "on_busy": "on_busy", "session_ttl": "ttl"}
_QUEUED: Final = "@session.queued"
"""What `open` said to each of the run's waiting calls. A fork inherits this, but no claims."""
_DEQUEUE: Final = "queued = [it for it in queued if it.signal != opened.signal]"
_CLOSING: Final = "{'session': name, 'queued': [it for it in queued or [] if it.session == name]}"

_READ: Final = "@session.read"
"""The histories that the run read last, so that `open` journals only what they lack."""
_HISTORIES_KEPT: Final = 8
_RECOLLECT: Final = "known = [it for it in read or [] if it.session == name]"
_OPENING: Final = (
    "terms | {'known': [{'count': len(it.past), 'digest': it.digest} for it in known]}"
)
_CATCH_UP: Final = f"""
past = (known[0].past if opened.continues else []) + opened.messages
latest = [{{'session': name, 'digest': opened.digest, 'past': past}}] if past else []
read = ([it for it in read or [] if it.session != name] + latest)[-{_HISTORIES_KEPT}:]
"""


def wire_sessions(module: Module) -> Module:
    states = (state for graph in module.graphs.values() for state in graph.states.values())
    if not any(isinstance(it, Ask) and it.settings.keys() & _PASTS for it in states):
        return module
    # Earlier messages may have attachments, though this program speaks of none.
    module = module.but(types={**MEDIA_TYPES, **module.types})
    return expand(module, Ask, "session", _write, lambda ask: "session" in ask.settings)


def _write(site: Site[Ask]) -> None:
    ask, options = site.state, site.options
    # A time limit covers the queue too, unless it is one of the doubts that `once` asks about.
    timeout = None if options.once else options.timeout
    inner = without(ask, "timeout") if timeout else ask
    assert isinstance(inner, Ask)
    graph = _holder(site.id, inner)
    call = Call(
        graph=site.define(f"{site.home}/{site.id}/(session)", graph),
        scope="nested",
        into=ask.into,
        options=StepOptions(timeout=timeout) if timeout else None,
    )
    site.add(site.id, call, *ask.edges)


def _holder(id: str, ask: Ask) -> Graph:
    """The call keeps its id, by which traces know it."""
    graph = Sketch(prefix="$session.")
    terms = {_TERMS[name]: value for name, value in ask.settings.items() if name in _TERMS}
    graph.let(terms=dict_of(**terms), name=ask.settings["session"])
    graph.let(queued=Var(name=_QUEUED), read=Var(name=_READ))
    failed = Edge(on=ERROR, into=graph.var("error"), to="hold.close:error")
    ended = Edge(on=UNWIND, into=graph.var("ending"), to="hold.close:unwind")

    graph.set("hold.recollect", _RECOLLECT, "hold.open")
    opening = Effect(
        function=OPEN_SESSION_EFFECT, arguments=graph.expr(_OPENING), into=graph.var("opened")
    )
    is_busy = graph.edge("hold.enqueue", "'signal' in opened")
    graph.add("hold.open", opening, is_busy, "hold.read", failed, ended)
    graph.set("hold.enqueue", "queued = (queued or []) + [opened]", "hold.queue")
    queue = Wait(until="signal", subject=graph.expr("opened.signal"))
    graph.add("hold.queue", queue, "hold.dequeue", ended.but(to="hold.dequeue:unwind"))
    graph.set("hold.dequeue", _DEQUEUE, "hold.recollect")
    graph.set("hold.dequeue:unwind", _DEQUEUE, "hold.close:queue")

    graph.set("hold.read", _CATCH_UP, id, failed)
    settings = {name: value for name, value in ask.settings.items() if name not in _TERMS}
    settings |= {"session_hold": graph.expr("opened.hold"), "past": graph.expr("past")}
    graph.add(id, ask.but(settings=settings, into=graph.var("answer")), "hold.close", failed, ended)

    close = Effect(function=CLOSE_SESSION_EFFECT, arguments=graph.expr(_CLOSING), shielded=True)
    graph.add("hold.close", close, "hold.return")
    graph.end("hold.return", "answer")
    graph.add("hold.close:error", close, "hold.raise")
    graph.fail("hold.raise", "error")
    graph.add("hold.close:unwind", close, "hold.unwind")
    # If the run has failed and is resumed, the call is back in `queue`, and this signal wakes it.
    leaving = close.but(arguments=graph.expr(f"{_CLOSING} | {{'signal': opened.signal}}"))
    graph.add("hold.close:queue", leaving, "hold.unwind")
    graph.add("hold.unwind", End(outcome=UNWIND, value=graph.expr("ending")))
    return Graph(states=graph.states)
