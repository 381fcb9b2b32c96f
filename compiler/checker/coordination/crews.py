"""Teams that hand the task on: `sequential`, `parallel` and `router`."""

from dataclasses import replace
from typing import Final

from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import aids, members
from flowc.compiler.checker.coordination.style import Draft, Style
from flowc.compiler.checker.rules import DEFERRED
from flowc.compiler.checker.symbols import Profile
from flowc.compiler.ir.types import ANY, BOOL, STR


def _sequential(cx: Context, draft: Draft) -> Profile:
    *earlier, last = draft.members
    seats = (*(members.seat(cx, it) for it in earlier), members.seat(cx, last, answers=True))
    own = {}
    if node := draft.written.get("gate"):
        own["gate"] = aids.name_or_expression(cx, "gate", node, {"answer": ANY, "task": STR}, BOOL)
    return replace(draft.profile, members=seats, aids={**draft.profile.aids, **own})


TEAMS: Final = {"sequential": Style({"gate": DEFERRED}, _sequential)}
