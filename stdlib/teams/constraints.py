"""A manager's constraints: the cells that keep count, and the states that consult them.

A delegation claims its place under the caps before it starts, and gives it back if it is refused.
One that finds the last place claimed waits to see which way that goes.
"""

from collections.abc import Mapping
from typing import Final

from flowc.compiler.ir.expressions import Const, Expr, Var
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.states import Cap, Wait
from flowc.compiler.rewrites.sketch import Sketch

ANSWERED: Final = "@delegation.answered"
_CLAIMED: Final = "@delegation.claimed"
_SPENT: Final = "@delegation.spent"
"""The claims that nobody waits on. Each of the three cells is a list of members' names."""

_CAPS: Final = {
    "max_calls": (
        "{0}.count(member) >= own_cap",
        "{member} has been set all the tasks that it may be (max_calls: {own_cap})",
    ),
    "max_delegations": (
        "len({0}) >= max_delegations",
        "you have delegated all the tasks that you may (max_delegations: {max_delegations})",
    ),
}
"""When each is reached, by a list of claims, and what the manager is then told."""


def cells_of(settings: Mapping[str, Expr]) -> dict[str, Expr]:
    names = [ANSWERED] if settings.keys() & {"required", "stages"} else []
    names += [_CLAIMED, _SPENT] if settings.keys() & _CAPS.keys() else []
    return dict.fromkeys(names, Const(value=[]))


def caps_on(ask: Ask, member: str) -> tuple[Cap, ...]:
    """Those that are known as it is compiled."""
    known = {
        "delegations": ask.constant("max_delegations"),
        f"tasks for {member}": (ask.constant("max_calls") or {}).get(member),
    }
    return tuple(
        Cap(counts=counts, most=Const(value=most), since=_CLAIMED)
        for counts, most in known.items()
        if most is not None
    )


class Constraints:
    """As they bear on one member. They write into a graph that has the variable `refusal`."""

    def __init__(self, graph: Sketch, ask: Ask, member: str) -> None:
        self._graph, self._notes_answers = graph, ANSWERED in cells_of(ask.settings)
        stages = ask.constant("stages") or []
        place = next((index for index, stage in enumerate(stages) if member in stage), 0)
        self._earlier = [name for stage in stages[:place] for name in stage]
        cells = {"answered": ANSWERED, "claimed": _CLAIMED, "spent": _SPENT}
        graph.let(member=member, earlier=self._earlier)
        graph.let(**{name: Var(name=cell) for name, cell in cells.items()})

        caps = {name: cap for name, cap in _CAPS.items() if name in ask.settings}
        if (in_all := ask.constant("max_delegations")) is not None:
            graph.let(max_delegations=in_all)
        if (by_member := ask.constant("max_calls")) is None:  # It may come with the call.
            graph.let(own_cap=graph.expr("max_calls.get(member, len(claimed) + 1)"))
        elif member in by_member:
            graph.let(own_cap=by_member[member])
        else:
            del caps["max_calls"]
        self._caps = list(caps.values())

    def add_admission(self, admitted: str, refused: str) -> None:
        """Its first state is `admit`."""
        graph = self._graph
        onward = "cap" if self._caps else admitted
        if self._earlier:
            graph.set(
                "admit",
                "awaited = ', '.join([name for name in earlier if name not in answered]);"
                "refusal = f'{member} cannot be set a task until these have answered: {awaited}'"
                " if awaited else None",
                graph.edge(refused, "refusal"),
                onward,
            )
        else:
            graph.set("admit", "refusal = None", onward)
        if not self._caps:
            return
        is_decided = graph.expr(f"not ({self._reached('claimed')}) or {self._reached('spent')}")
        graph.add("cap", Wait(until="condition", subject=is_decided), "cap.check")
        reasons = "".join(f"f{why!r} if {test.format('spent')} else " for test, why in self._caps)
        graph.set("cap.check", f"refusal = {reasons}None", graph.edge(refused, "refusal"), "claim")
        graph.set("claim", "claimed += [member]", admitted)

    def spending(self) -> list[str]:
        return ["spent += [member]"] if self._caps else []

    def answering(self) -> list[str]:
        return ["answered += [member]"] if self._notes_answers else []

    def refunding(self, *cells: str) -> list[str]:
        """Takes one of the member's claims out of each of these cells."""
        rest = "{0} = {0}[:{0}.index(member)] + {0}[{0}.index(member) + 1:]"
        return [rest.format(cell) for cell in cells] if self._caps else []

    def _reached(self, claims: str) -> str:
        return " or ".join(test.format(claims) for test, _ in self._caps)
