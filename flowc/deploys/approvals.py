"""An approval never comes to cover an action that the person did not see.

What an approval has already let happen is in the journal, and has been retraced. What it may yet
let happen is a slice of the run's future: the actions that its answer has a say in, every state
that decides whether they run and what they get, and the present values of what those states read.
That slice must be the same under both graphs, whether the question is open or answered.
"""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.wording import quote
from flowc.compiler.ir.states import Call, End
from flowc.deploys.dependence import Dependence, dependence_in, is_cell
from flowc.deploys.influence import Influence, influences
from flowc.deploys.retracing import Obstacle, Opening, Tracer, described
from flowc.engine.interpreter.frames import Frame
from flowc.engine.interpreter.program import Program
from flowc.recordings.players import canonical

_Part: TypeAlias = tuple[str, str, str]
"""A frame's path, a kind of part, and the name of a state or a variable."""
_Slice: TypeAlias = dict[_Part, tuple[str, object]]
"""Each part, with how to speak of it and what it means."""


def check_approvals(then: Tracer, today: Tracer) -> None:
    for id, old in then.opened.items():
        new = today.opened.get(id)
        if new is None or not (old.is_approval or new.is_approval):
            continue
        if new.question != old.question:
            raise Obstacle(f"`{id}` is another kind of question in the new graph")
        if change := _change(_covered(then, old), _covered(today, new)):
            state = "open" if then.awaits(old.operation) else "answered"
            shown = quote(old.operation.subject)
            raise Obstacle(f"the {state} approval {shown} would cover something else: {change}")


def _change(old: _Slice, new: _Slice) -> str | None:
    changes = [
        *(f"{new[part][0]} would come to depend on it" for part in new if part not in old),
        *(f"{old[part][0]} would no longer depend on it" for part in old if part not in new),
        *(f"{new[it][0]} has changed" for it in new if it in old and old[it][1] != new[it][1]),
    ]
    return changes[0] if changes else None


def _covered(run: Tracer, asked: Opening) -> _Slice:
    live = {
        frame: influence
        for frame, influence in influences(run.program, asked)
        if run.is_live(frame) and (influence.bounds is None or frame.step.id in influence.bounds)
    }
    slicer = _Slicer(run.program, live)
    return {part: (name, meaning) for frame in live for part, name, meaning in slicer.parts(frame)}


class _Slicer:
    def __init__(self, program: Program, influences: Mapping[Frame, Influence]) -> None:
        self._program, self._influences = program, influences

    def parts(
        self, frame: Frame, wanted: set[str] | None = None, is_covered: bool = False
    ) -> Iterator[tuple[_Part, str, object]]:
        """`wanted` is given if the caller's slice needs this frame: the variables that it reads."""
        graph, here = dependence_in(self._program, frame.routine.name), frame.step.id
        influence = self._influences.get(frame, Influence())
        is_bounded = influence.bounds is not None and wanted is None
        barred = graph.states.keys() - (influence.bounds or ()) if is_bounded else set()
        ahead = graph.onward([here], barred)
        covered = ahead if is_covered else ahead & influence.states
        kept = {id for id in covered if graph.facts[id].acts}
        if wanted is not None:
            kept |= {id for id in ahead if isinstance(graph.states[id], End)}
        elif not kept:
            return
        if influence.source in ahead:
            kept.add(influence.source)
        needed = _close(graph, kept, ahead, set(wanted or ()))

        # A call that is under way is followed into its frame, unless it may be made again.
        is_under_way = isinstance(frame.step.state, Call) and here not in graph.after(here)
        for id in sorted(kept, key=lambda id: (not graph.facts[id].acts, id)):
            step = frame.routine.steps[id]
            meaning = graph.meaning(id, deep=not (id == here and is_under_way))
            yield (frame.path, "step", id), described(step, step.name), meaning
        for id in sorted(kept):
            step = frame.routine.steps[id]
            ways = graph.ways_among(id, kept, barred)
            yield (frame.path, "ways", id), f"what follows {described(step, step.name)}", ways
        first = {here} if here in kept else graph.ways_among(here, kept, barred)
        yield (frame.path, "ways", ""), f"what follows `{frame.step.name}`", first
        for name in sorted(needed):
            yield (frame.path, "value", name), f"the value of `{name}`", _value(frame, name)
        if here in kept:
            if join := frame.join:
                results = _comparable([join.items, join.values, join.limit])
                yield (frame.path, "join", here), f"the items of `{frame.step.name}`", results
            state = frame.step.state
            is_fresh = isinstance(state, Call) and state.scope == "fresh"
            seen = {name for name in needed if is_cell(name) or not is_fresh}
            for child in frame.children.values():
                yield from self.parts(child, seen, here in covered)


def _close(graph: Dependence, kept: set[str], ahead: set[str], needed: set[str]) -> set[str]:
    """Add to `kept` the states that those in it depend on. Returns the variables that they read."""
    while True:
        needed = needed.union(*(graph.facts[id].reads for id in kept))
        more = {
            id
            for id in ahead - kept
            if graph.facts[id].writes & needed or graph.controlled.get(id, set()) & kept
        }
        if not more:
            return needed
        kept |= more


def _value(frame: Frame, name: str) -> bytes | None:
    try:
        return _comparable(frame.scope[name])
    except NameError:
        return None


def _comparable(value: Json) -> bytes:
    try:
        return canonical(_placeless(value))
    except (TypeError, RecursionError):
        raise Obstacle("a value that an approval relies on is too deep to compare") from None


def _placeless(value: Json) -> Json:
    """An error says where in the source it was raised, which any edit may shift."""
    if type(value) is list:
        return [_placeless(item) for item in value]
    if type(value) is not dict:
        return value
    left_out = ("file", "line") if "blames" in value else ()
    return {key: _placeless(item) for key, item in value.items() if key not in left_out}
