"""Which variables a statement reads and assigns, going by its text alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields

from flowc.dsl import syntax


def names_in(target: syntax.Target) -> Iterator[syntax.Name]:
    if isinstance(target, syntax.Name):
        yield target
    else:
        for part in target.targets:
            yield from names_in(part)


def chain_of(statement: syntax.If) -> tuple[list[syntax.If], syntax.Block]:
    """An `if` with its `elif`s, and the block of its `else`."""
    arms = [statement]
    while len(rest := arms[-1].otherwise) == 1 and isinstance(rest[0], syntax.If):
        arms.append(rest[0])
    return arms, arms[-1].otherwise


def assignments_in(block: Iterable[syntax.Statement]) -> Iterator[syntax.Name]:
    """The names that outlive the statements which bind them, in written order."""
    for statement in block:
        match statement:
            case syntax.Assign() | syntax.Update():
                yield from names_in(statement.target)
            case syntax.If():
                arms, otherwise = chain_of(statement)
                for body in (*(arm.then for arm in arms), otherwise):
                    yield from assignments_in(body)
            case syntax.Match():
                for case in statement.cases:
                    yield from assignments_in(case.body)
            case syntax.For():
                yield from names_in(statement.target)
                yield from assignments_in(statement.body)
            case syntax.Loop():
                yield from filter(None, [statement.name])
                yield from assignments_in(statement.body)
            case syntax.Machine():
                yield from filter(None, [statement.name])
                for state in statement.states:
                    yield from assignments_in(state.body)
            case syntax.Parallel():
                yield from assignments_in(statement.branches)
            case syntax.Do():
                yield from assignments_in(statement.body)
            case syntax.Try():
                yield from assignments_in(statement.body)
                yield from assignments_in(statement.catch.body if statement.catch else ())
                yield from assignments_in(statement.final or ())


@dataclass(slots=True)
class Usage:
    """The first place where each variable is read, and the first where it is assigned."""

    reads: dict[str, syntax.Name] = field(default_factory=dict)
    writes: dict[str, syntax.Name] = field(default_factory=dict)


def usage_of(statement: syntax.Statement) -> Usage:
    usage = Usage()
    for name in assignments_in([statement]):
        usage.writes.setdefault(name.text, name)
    for name in _reads(statement):
        usage.reads.setdefault(name.text, name)
    return usage


def _reads(part: object) -> Iterator[syntax.Name]:
    match part:
        case syntax.Name():
            yield part
        case tuple() | list():
            for item in part:
                yield from _reads(item)
        case syntax.Attribute() | syntax.Setting():
            if not (isinstance(part, syntax.Setting) and part.name.text == "after"):
                yield from _reads(part.value)
        case syntax.Call(callee=syntax.Name()):
            yield from _reads((part.arguments, part.keywords))
        case syntax.Assign():
            yield from _reads((part.value, part.options))
        case syntax.If():
            arms, otherwise = chain_of(part)
            yield from _reads(([(arm.test, arm.then) for arm in arms], otherwise))
        case syntax.Goto():
            yield from _reads(part.condition)
        case syntax.State():
            yield from _reads(part.body)
        case syntax.Catch():
            yield from _reads_except(part.body, filter(None, [part.name]))
        case syntax.Lambda():
            yield from _reads_except(part.body, part.parameters)
        case syntax.Map() | syntax.Reduce():
            yield from _reads((part.items, part.options))
            yield from _reads_except(
                part.body, [*names_in(part.target), *assignments_in(part.body)]
            )
        case syntax.Comprehension():
            bound: list[syntax.Name] = []
            for clause in part.clauses:
                yield from _reads_except(clause.items, bound)
                bound += names_in(clause.target)
                yield from _reads_except(clause.conditions, bound)
            yield from _reads_except((part.key, part.element), bound)
        case syntax.Node():
            yield from _reads([getattr(part, each.name) for each in fields(part)])


def _reads_except(part: object, bound: Iterable[syntax.Name]) -> Iterator[syntax.Name]:
    own = {name.text for name in bound}
    return (name for name in _reads(part) if name.text not in own)
