"""What differs in meaning between two modules of the same stage, in an author's terms."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any, Final, Literal, NamedTuple

from flowc.compiler.analysis.changes.outlines import (
    WORKINGS,
    Aspects,
    Order,
    Step,
    fields_of,
    members_of,
    outline,
    skeleton,
)
from flowc.compiler.analysis.changes.wording import contrasts, readable, spelled
from flowc.compiler.ir.module import Flow, Module, Tool
from flowc.compiler.ir.node import Node
from flowc.compiler.ir.policies import Policy
from flowc.compiler.ir.states import Position
from flowc.compiler.ir.types import Record

_MOST_PARTS: Final = 4
"""Of states that a rewrite wrote, in which one edit may show many times over."""


class Change(NamedTuple):
    action: Literal["added", "removed", "changed", "moved"]
    subject: str
    """Such as "tool refund" or "call of writer"."""
    aspect: str | None = None
    """What of the subject, such as "approve". None for the whole of it."""
    old: str | None = None
    new: str | None = None
    is_text: bool = False
    """`old` and `new` are prose, not code."""
    position: Position | None = None
    """In the new module, unless the whole subject was removed."""
    declaration: str | None = None
    """The name of the declaration that may be the cause."""


def changes(old: Module, new: Module) -> list[Change]:
    """Empty only if they differ in nothing but positions and the order of declarations."""
    if skeleton(old) == skeleton(new):
        return []
    found = [
        *_of_declarations("type", old.types, new.types),
        *_of_declarations("tool", old.tools, new.tools),
        *_of_declarations("flow", old.flows, new.flows),
        *_of_declarations("policy", old.policies, new.policies),
        *_of_declarations("schedule", old.schedules, new.schedules),
        *_of_aspects("module", _own_fields(old), _own_fields(new)),
        *_of_graphs(old, new),
    ]
    return found or [Change("changed", "the compiled graph", "structure")]


def _own_fields(module: Module) -> Aspects:
    return fields_of(
        module, but=("types", "tools", "policies", "schedules", "flows", "started", "graphs")
    )


def _of_declarations(
    word: str, old: Mapping[str, Node], new: Mapping[str, Node]
) -> Iterator[Change]:
    for name in {**old, **new}:
        subject = f"{word} {name}"
        if name in old and name in new:
            found = _of_aspects(subject, _declared(old[name]), _declared(new[name]))
            yield from (change._replace(declaration=name) for change in found)
        else:
            yield Change("added" if name in new else "removed", subject, declaration=name)


def _declared(node: Node) -> Aspects:
    match node:
        case Tool() | Flow():
            own = fields_of(node, but=("parameters", "graph"))
            return own | members_of("parameter", node.parameters)
        case Record():
            return fields_of(node, but=("fields",)) | members_of("field", node)
        case Policy():
            return fields_of(node, but=("position",))
    return {"definition": node}


def _of_aspects(subject: str, old: Aspects, new: Aspects) -> Iterator[Change]:
    for name in old | new:
        before, after = old.get(name), new.get(name)
        if isinstance(before, Order) or isinstance(after, Order):
            common = set(before or ()) & set(after or ())
            before, after = (
                ", ".join(n for n in it or () if n in common) for it in (before, after)
            )
            if before != after:
                yield Change("changed", subject, name, before, after)
        elif before is None or after is None:
            was, now = (None if _is_generated(it) else spelled(it) for it in (before, after))
            yield Change("added" if before is None else "removed", subject, name, was, now)
        elif name == WORKINGS or _is_generated(before):
            yield from _of_generated(subject, name, before, after)
        else:
            for path, *contrast in contrasts(before, after):
                yield _change(subject, ".".join((name, *path)), *contrast)


def _is_generated(value: Any) -> bool:
    match value:
        case [{"conditions": _}, *_]:
            return True
    return False


def _of_generated(subject: str, name: str, old: Any, new: Any) -> Iterator[Change]:
    """States that came or went say nothing to an author. What changed in the others may."""
    found = {(it.old, it.new): it for it in contrasts(old, new)}.values()
    edited = [it for it in found if it.old and it.new and "[" not in (it.old[0], it.new[0])]
    prose = [it for it in edited if it.is_text and " " in f"{it.old}{it.new}"]
    brief = [it for it in edited if it not in prose and len(f"{it.old}{it.new}") < 160]
    for _, before, after, is_text in prose:
        yield _change(subject, "prompt" if name == WORKINGS else name, before, after, is_text)
    for _, before, after, is_text in brief[:_MOST_PARTS]:
        yield _change(subject, name, before, after, is_text)
    if len(brief) > _MOST_PARTS or (found and not (prose or brief)):
        yield Change("changed", subject, name)


def _change(subject: str, aspect: str, old: Any, new: Any, is_text: Any) -> Change:
    action: Literal["added", "removed", "changed"]
    action = "added" if old is None else "removed" if new is None else "changed"
    return Change(action, subject, aspect, old, new, is_text)


def _of_graphs(old: Module, new: Module) -> Iterator[Change]:
    """Graphs are paired by who runs them, since the compiler makes up most of their names."""
    pending = deque[tuple[str, str]]()
    for name in (name for name in new.flows if name in old.flows):
        olds, news = _graphs_of_flow(old, name), _graphs_of_flow(new, name)
        pending += zip(olds, news, strict=False)
        if len(olds) != len(news):
            found = _of_aspects(f"flow {name}", _flow_options(old, name), _flow_options(new, name))
            yield from (change._replace(declaration=name) for change in found)
    seen = set(pending)
    while pending:
        old_name, new_name = pending.popleft()
        before, after = outline(old, old_name), outline(new, new_name)
        pairs, moved = _paired(before.steps, after.steps)
        yield from (edits := list(_of_steps(before.steps, after.steps, pairs, moved)))
        title = new.graphs[new_name].title
        name = title or new_name.split(":")[:2][-1]
        subject = f"agent {name}" if title else name
        found = _of_machinery(subject, before.machinery, after.machinery, bool(edits and not title))
        yield from (change._replace(declaration=name) for change in found)
        for was, now in (*pairs.items(), *moved.items(), (before.machinery, after.machinery)):
            for role, graphs in now.uses.items():
                for pair in zip(was.uses.get(role, ()), graphs, strict=False):
                    if pair not in seen:
                        seen.add(pair)
                        pending.append(pair)


def _graphs_of_flow(module: Module, name: str) -> list[str]:
    """Its own, and then the entry that applies its options, if it has any."""
    entry = module.flows[name].graph
    return [name, entry] if entry != name and name in module.graphs else [entry]


def _flow_options(module: Module, name: str) -> Aspects:
    entries = _graphs_of_flow(module, name)[1:]
    calls = (it for entry in entries for it in outline(module, entry).steps if it.callee == name)
    return {k: v for it in calls for k, v in it.aspects.items() if not k.startswith("argument")}


def _of_machinery(subject: str, old: Step, new: Step, is_edited: bool) -> Iterator[Change]:
    """It changes along with the steps and the tools that it serves. Then only particulars count."""

    def callees(step: Step) -> Aspects:
        named = (role for role in step.uses if role.startswith(("tool:", "member:")))
        return {role.replace(":", " "): True for role in named}

    found = list(_of_aspects(subject, callees(old), callees(new)))
    for change in _of_aspects(subject, old.aspects, new.aspects):
        if change.aspect != WORKINGS or change.old or not (found or is_edited):
            yield change
    yield from found


def _paired(old: list[Step], new: list[Step]) -> tuple[dict[Step, Step], dict[Step, Step]]:
    """The steps that kept their place, edited or not, and those that moved."""
    pairs: dict[Step, Step] = {}
    likenesses: list[Callable[[Step], Hashable]] = [lambda it: it.content, lambda it: it.name]
    gaps, moved = [(old, new)], dict[Step, Step]()
    for likeness in likenesses:
        gaps = [gap for olds, news in gaps for gap in _align(olds, news, likeness, pairs)]
        strays = defaultdict(list)
        for step in (step for olds, _ in gaps for step in olds):
            strays[step.content].append(step)
        for step in (step for _, news in gaps for step in news):
            if strays[step.content]:
                moved[strays[step.content].pop(0)] = step
        gone = {*moved, *moved.values()}
        gaps = [([s for s in a if s not in gone], [s for s in b if s not in gone]) for a, b in gaps]
    return pairs, moved


def _align(
    old: list[Step], new: list[Step], likeness: Callable[[Step], Hashable], pairs: dict[Step, Step]
) -> Iterator[tuple[list[Step], list[Step]]]:
    """Adds to `pairs`, and gives the stretches between them."""
    matcher = SequenceMatcher(None, [*map(likeness, old)], [*map(likeness, new)], autojunk=False)
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            pairs.update(zip(old[start:end], new[new_start:new_end], strict=True))
        else:
            yield old[start:end], new[new_start:new_end]


def _of_steps(
    old: list[Step], new: list[Step], pairs: dict[Step, Step], moved: dict[Step, Step]
) -> Iterator[Change]:
    earlier, arrived = {now: was for was, now in pairs.items()}, set(moved.values())
    for step in old:
        if step not in pairs and step not in moved:
            yield Change("removed", "step", old=readable(step.head), position=step.position)
    for step in new:
        if was := earlier.get(step):
            found = list(_of_step(was, step))
            found += _of_links(was, step, pairs, earlier, is_edited=bool(found))
            yield from (change._replace(position=step.position) for change in found)
        else:
            action: Literal["added", "moved"] = "moved" if step in arrived else "added"
            yield Change(action, "step", new=readable(step.head), position=step.position)


def _of_step(old: Step, new: Step) -> Iterator[Change]:
    for change in _of_aspects(readable(new.name), old.aspects, new.aspects):
        aspect = "header" if change.aspect == new.name else change.aspect
        yield change._replace(aspect=aspect, declaration=new.callee)
    for name, told in new.offers.items():
        for change in _of_aspects(f"tool {name}", old.offers.get(name, told), told):
            yield change._replace(declaration=name)


def _of_links(
    old: Step, new: Step, pairs: dict[Step, Step], earlier: dict[Step, Step], *, is_edited: bool
) -> Iterator[Change]:
    """Ways that lead elsewhere, unless the steps that came or went along them account for it."""
    for way in {**old.links, **new.links}:
        was, skipped_old = _next_kept(old, way, pairs)
        now, skipped_new = _next_kept(new, way, earlier)
        before = {pairs[step] for step in was}
        is_explained = (is_edited or skipped_old or skipped_new) and (
            before <= now or now <= before
        )
        if before != now and not is_explained:
            heads = (" or ".join(sorted(readable(s.head) for s in it)) for it in (before, now))
            was_next, is_next = (text or "the end" for text in heads)
            yield Change("changed", readable(new.name), f"next step {way}", was_next, is_next)


def _next_kept(step: Step, way: str, kept: Mapping[Step, Step]) -> tuple[set[Step], bool]:
    """The first steps along a way that both versions have, and whether others came before."""
    pending, seen = list(step.links.get(way, ())), set[Step]()
    while pending:
        if (step := pending.pop()) not in seen:
            seen.add(step)
            if step not in kept:
                pending += (each for targets in step.links.values() for each in targets)
    found = {step for step in seen if step in kept}
    return found, found != seen
