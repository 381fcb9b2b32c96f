"""An MCP server's question becomes the run's own, and a cancellation goes back to the server.

The step fails with the question, the run waits, and the step is tried again. The answer is in a
variable, not in the arguments, so that all who read those see one call with one idempotency key.
"""

from typing import Final

from flowc.compiler.ir.effects import WITHDRAW_EFFECT
from flowc.compiler.ir.expressions import Var
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import ERROR, UNWIND, Edge, Effect, End, Wait
from flowc.compiler.ir.types import ANY, BOOL, STR, Type, record, union
from flowc.compiler.mcp.conventions import NEEDS_ANSWER, REPLY
from flowc.compiler.rewrites.sites import Site, expand

_WAITS: Final[dict[str, tuple[str, Type]]] = {
    "decision": ("approve", union(BOOL, record(edit=ANY), record(reject=STR))),
    "text": ("input", STR),
    "value": ("input", ANY),
}


def relay_questions(module: Module) -> Module:
    remote = {name for name, tool in module.tools.items() if tool.mcp}
    return expand(module, Effect, "relay", _write, lambda it: it.function in remote)


def _write(site: Site[Effect]) -> None:
    step = site.state
    site.let(reply=Var(name=REPLY), tool=step.function)
    unwinding = Edge(on=UNWIND, into=site.var("ending"), to=site / "withdraw")
    # What follows an answer is the rest of the same call, so the bounds count no more of them.
    cap = site.cap("new calls", "0")
    asking = site.edge(site / "relay", f"error.kind == {NEEDS_ANSWER!r}", cap=cap)

    site.set(site / "relay.start", "reply = None; asked = {}", site.id)
    site.add(
        site.id,
        step,
        asking.but(on=ERROR, into=site.var("error")),
        unwinding,
        *(edge for edge in step.edges if edge.on != UNWIND),
    )
    ways = [site.edge(site / f"relay.{name}", f"asked.wants == {name!r}") for name in _WAITS]
    site.set(site / "relay", "asked = error", *ways[:-1], ways[-1].to)
    for name, (kind, type) in _WAITS.items():
        wait = Wait(
            until="answer",
            question=kind,
            subject=site.expr("asked.message"),
            type=type,
            into=site.var("answer"),
            shielded=step.shielded,
        )
        site.add(site / f"relay.{name}", wait, site / "relay.reply", unwinding)
    # No edge reads the answer, so no proof can take it for a yes to anything in this run.
    again = Edge(to=site.id, again=True)
    site.set(site / "relay.reply", "reply = {'asked': asked, 'answer': answer}", again)

    arguments = site.expr("{'tool': tool, 'key': asked.get('key')}")
    withdrawal = Effect(function=WITHDRAW_EFFECT, arguments=arguments, shielded=True)
    site.add(site / "withdraw", withdrawal, site / "withdraw.end")
    onward = (edge for edge in step.edges if edge.on == UNWIND)
    site.add(site / "withdraw.end", End(outcome=UNWIND, value=site.expr("ending")), *onward)
