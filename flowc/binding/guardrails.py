"""Gives a run the effects of its guardrails."""

from collections.abc import Callable
from functools import partial
from typing import Final

from flowc import extras
from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import AMEND_EFFECT, SCREEN_EFFECT, VALIDATE_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import encode
from flowc.engine.effects import Invocation
from flowc.engine.errors import Refused
from flowc.stdlib.tools.python import in_thread

_SMALL: Final = 4096
"""In bytes. A larger value goes to a thread, so that other runs and timers do not wait for it."""


def bind(binding: Binding) -> None:
    if binding.functions.isdisjoint((SCREEN_EFFECT, VALIDATE_EFFECT, AMEND_EFFECT)):
        return
    if VALIDATE_EFFECT in binding.functions:
        extras.require("schemas", "a guardrail's `schema`", Refused)
    from flowc.stdlib.guardrails.findings import screened, validated
    from flowc.stdlib.guardrails.processors import amended

    binding.handlers |= {
        SCREEN_EFFECT: partial(_work, lambda given: [it._asdict() for it in screened(**given)]),
        VALIDATE_EFFECT: partial(_work, lambda given: [it._asdict() for it in validated(**given)]),
        AMEND_EFFECT: partial(_work, lambda given: amended(**given)),
    }


async def _work(job: Callable[[Json], Json], arguments: dict[str, Json], _: Invocation) -> Json:
    if len(encode(arguments["value"])) <= _SMALL:
        return job(arguments)
    return await in_thread(partial(job, arguments))
