"""The graphs that put one call to the host's hooks and governors, each by an effect of its own.

    start -> next -> decide -> apply -> next ...
               |        `---> blocked
               `---> settle -> pass
                        `---> referral -> pass | rejected | edited -> next ...

A person is asked last, and so sees the arguments as they will be sent. What they edit goes past the
governors again. A hook's ready result does not spare a call its governors, or a cache would leak.
"""

from collections.abc import Sequence
from typing import Final

from flowc.compiler.ir.effects import DECIDE_EFFECT
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.states import Effect, Wait
from flowc.compiler.ir.types import BOOL, STR, Record, record, union
from flowc.compiler.rewrites.sketch import Sketch
from flowc.engine.decisions import REFERRAL
from flowc.stdlib.governance.callees import Callee, parts_shown, tool_of

FINAL: Final = "governed"
"""Marks an error that no `retry` may take up."""
_BLOCK: Final = "{decision.by} blocked {decision.callee}: {decision.reason}"
_CHANGED: Final = "the host changed the arguments of a call that needs approval"


def entrance(
    module: Module, callee: Callee, hooks: Sequence[str], governors: Sequence[str]
) -> Graph:
    """Gives `{arguments, seen}`, and a `result` if a hook has one ready.

    It starts with the arguments in `given`, those that a person has let through in `seen`, and in
    `guarded` whether any change to them needs a person.
    """
    gate = Sketch()
    gate.let(hooks=_as("before", hooks), governors=_as("governor", governors))
    gate.set(
        "start", "arguments = given; ready = {}; reasons = []; left = hooks + governors", "next"
    )
    _add_round(gate, callee, "", then="settle")
    _refuse(gate, "blocked", "Blocked", _BLOCK, " | {'stopped_at_gate': decision.callee}")
    gate.set(
        "apply",
        "left = governors if decision.verdict == 'replace' else left[1:];"
        "arguments |= decision.get('changes', {});"
        "reasons += [decision.reason] if decision.verdict == 'ask' else [];"
        "ready = {'result': decision.result} if decision.verdict == 'replace'"
        " else {} if decision.verdict == 'rewrite' else ready",
        "next",
    )
    in_doubt = "(reasons or guarded and arguments != given) and arguments != seen"
    gate.set("settle", "", gate.edge(REFERRAL, in_doubt), "pass")
    _add_referral(gate, callee, _editable(module, callee))
    gate.end("pass", "ready | {'arguments': arguments, 'seen': seen}")
    return Graph(states=gate.states)


def way_out(callee: Callee, hooks: Sequence[str]) -> Graph:
    """It starts with the call's `arguments` and its `result`, and gives the result to use."""
    gate = Sketch()
    gate.let(hooks=_as("after", hooks))
    gate.set("start", "left = hooks", "next")
    _add_round(gate, callee, ", 'result': result", then="pass")
    # A reply that is refused has still been paid for, and a budget takes the bill from the error.
    bill = " | {k: result[k] for k in result if k == 'bill'}" if callee.kind == "model" else ""
    _refuse(gate, "blocked", "Blocked", _BLOCK, bill)
    gate.set("apply", "left = left[1:]; result = decision.get('result', result)", "next")
    gate.end("pass", "result")
    return Graph(states=gate.states)


def _as(role: str, names: Sequence[str]) -> list[dict[str, str]]:
    return [{"role": role, "by": name} for name in names]


def _add_round(gate: Sketch, callee: Callee, more: str, then: str) -> None:
    gate.let(kind=callee.kind, name=callee.name)
    gate.set("next", "", gate.edge("decide", "left"), then)
    asking = gate.expr(f"left[0] | {{'kind': kind, 'name': name, 'arguments': arguments{more}}}")
    gate.add(
        "decide",
        Effect(function=DECIDE_EFFECT, arguments=asking, into="decision"),
        gate.edge("blocked", "decision.verdict == 'block'"),
        "apply",
    )


def _add_referral(gate: Sketch, callee: Callee, editable: Record | None) -> None:
    gate.let(changed=_CHANGED, parts=(parts := parts_shown(callee)))
    shown = "{k: v for k, v in arguments.items() if k in parts}" if parts else "arguments"
    shows = gate.expr(
        f"{{'callee': decision.callee, 'arguments': {shown},"
        " 'reason': '; '.join(reasons) or changed}"
    )
    edits = [record(edit=editable)] if editable else []
    answers = union(BOOL, *edits, record(reject=STR))
    gate.add(
        REFERRAL,
        Wait(until="answer", question="call", subject=shows, type=answers, into="answer"),
        gate.edge("approved", "answer is True"),
        *(gate.edge("edited", "answer and 'edit' in answer") for _ in edits),
        "rejected",
    )
    gate.let(why=gate.expr("f': {answer.reject}' if answer else ''"))
    _refuse(gate, "rejected", "Rejected", "the call of {decision.callee} was rejected{why}")
    if editable:
        again = "arguments |= answer.edit; seen = arguments; ready = {}; reasons = []"
        gate.set("edited", f"{again}; guarded = True; given = arguments; left = governors", "next")
    gate.set("approved", "seen = arguments", "pass")


def _refuse(gate: Sketch, id: str, kind: str, message: str, more: str = "") -> None:
    gate.fail(
        id,
        f"{{'kind': {kind!r}, 'message': f{message!r}, {FINAL!r}: True}}{more}",
        blames_last=True,
    )


def _editable(module: Module, callee: Callee) -> Record | None:
    if callee.kind != "tool":
        return record(prompt=STR) if callee.kind == "agent" else None
    fields = tool_of(module, callee).parameters.fields.items()
    return Record(fields={name: field.but(required=False, default=None) for name, field in fields})
