"""A reply becomes the answer if it fits. If not, it goes back with the reason, a few times."""

from typing import Final

from flowc.compiler.ir.expressions import Extract, Var
from flowc.compiler.ir.macros import Answer
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.types import STR
from flowc.compiler.rewrites.sites import Site, expand

REPAIR: Final = "repair"

_CUT_OFF: Final = "the reply was cut off by the token limit (max_tokens), so it must be shorter"
_NO_TOOLS: Final = "the reply only calls tools, and there are none to call now"


def wire_repairs(module: Module) -> Module:
    return expand(module, Answer, "repair", _write)


def _write(site: Site[Answer]) -> None:
    answer = site.state
    (sending_back,) = site.exits
    assert sending_back.into
    site.let(
        reply=answer.reply,
        repairs=answer.repairs,
        repaired=answer.repaired,
        keep_cut_off=answer.keep_cut_off,
        feedback=Var(name=sending_back.into),
        cut_off={"problem": _CUT_OFF},
        no_tools={"problem": _NO_TOOLS},
    )
    if answer.type == STR:
        site.let(reading=site.expr("{'value': reply.text}"))
    else:
        site.let(reading=Extract(text=site.expr("reply.text"), type=answer.type))

    is_cut_off = (
        "reply.finish == 'length' and reply.calls if keep_cut_off else reply.finish == 'length'"
    )
    site.set(
        site.id,
        f"verdict = cut_off if ({is_cut_off}) else"
        " no_tools if reply.calls and not reply.text else reading",
        site.edge(site / "done", "'value' in verdict"),
        site.edge(site / "feedback", "repaired < repairs", cap=site.cap("repairs", "repairs")),
        site / "invalid",
    )
    site.set(
        site / "feedback",
        "feedback = f'That reply cannot be used: {verdict.problem}. Please answer again.'",
        sending_back.to,
    )
    site.fail(
        site / "invalid",
        "{'kind': 'InvalidOutput', 'message':"
        " f'the model gave no usable answer in {repaired + 1} tries: {verdict.problem}'}",
        blames_last=True,
    )
    site.deliver(site / "done", answer.into, "verdict.value")
