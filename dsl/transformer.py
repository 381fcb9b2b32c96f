"""From the parse tree to the syntax tree, leaves first.

Each rule of the grammar has a method of its name, which is given the rule's branch and what was
built from its parts.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias, TypeVar

from flowc.dsl import syntax as s
from flowc.dsl.codes import Code, Mistake
from flowc.dsl.numerals import INTEGERS, read_number
from flowc.dsl.parse_tree import Branch, extent
from flowc.dsl.source import Locator, Span

T = TypeVar("T")
Options: TypeAlias = s.Options | None
Fields: TypeAlias = tuple[s.Field, ...]
Parts: TypeAlias = list[str | s.Slot]

_SINGLETONS = {"None": None, "True": True, "False": False}


class _Unpacked(NamedTuple):
    value: s.Expr


class Transformer:
    def __init__(self, locator: Locator) -> None:
        self._locator = locator

    def build(self, branch: Branch) -> Any:
        if _is_lowest_integer(branch):
            return s.Literal(INTEGERS.start, span=self._span(branch))
        parts = [part and self.build(part) for part in branch.parts]
        return getattr(self, branch.rule)(branch, *parts)

    def _span(self, branch: Branch) -> Span:
        return self._locator.span(branch.start, branch.end)

    def inner(self, at: Branch, part: T) -> T:
        return part

    def sequence(self, at: Branch, *parts: T) -> tuple[T, ...]:
        return parts

    file = sequence

    # Declarations

    def import_module(self, at: Branch, origin: s.Name, names: tuple[s.Imported, ...]) -> s.Import:
        return s.Import(origin, False, names, span=self._span(at))

    def import_file(self, at: Branch, path: s.Expr, names: tuple[s.Imported, ...]) -> s.Import:
        if not isinstance(path, s.Literal):
            message = "the path of an import cannot hold a slot"
            raise _mistake(Code.BAD_IMPORT_PATH, message, at.parts[0], "write the path out")
        return s.Import(s.Name(str(path.value), span=path.span), True, names, span=self._span(at))

    def imported(self, at: Branch, name: s.Name, alias: s.Name | None) -> s.Imported:
        return s.Imported(name, alias, span=self._span(at))

    def constant(
        self, at: Branch, name: s.Name, annotation: s.Expr | None, value: s.Expr
    ) -> s.Constant:
        return s.Constant(name, annotation, value, span=self._span(at))

    def alias(self, at: Branch, name: s.Name, meaning: s.Expr) -> s.Alias:
        return s.Alias(name, meaning, span=self._span(at))

    def record(self, at: Branch, name: s.Name, fields: Fields) -> s.Record:
        return s.Record(name, fields, span=self._span(at))

    def tool(
        self, at: Branch, name: s.Name, inputs: Fields, returns: s.Expr | None, properties: Options
    ) -> s.Tool:
        return s.Tool(name, inputs, returns, properties or (), span=self._span(at))

    def entity(self, at: Branch, kind: s.Name, name: s.Name, properties: s.Options) -> s.Entity:
        return s.Entity(kind, name, properties, span=self._span(at))

    def flow(
        self,
        at: Branch,
        name: s.Name,
        inputs: Fields,
        returns: s.Expr | None,
        options: Options,
        body: tuple[str | None, s.Block],
    ) -> s.Flow:
        return s.Flow(name, inputs, returns, options or (), *body, span=self._span(at))

    def flow_body(
        self, at: Branch, doc: str | None, *statements: s.Statement | None
    ) -> tuple[str | None, s.Block]:
        return doc, self.block(at, *statements)

    def test(self, at: Branch, title: s.Expr, body: s.Block) -> s.Test:
        if not isinstance(title, s.Literal):
            message = "the name of a test cannot hold a slot"
            raise _mistake(Code.BAD_TEST_NAME, message, at.parts[0], "write `{{` for a brace")
        return s.Test(s.Name(str(title.value), span=title.span), body, span=self._span(at))

    def doc(self, at: Branch) -> str:
        return str(at.tokens[0])

    def field(
        self, at: Branch, name: s.Name, annotation: s.Expr, default: s.Expr | None, options: Options
    ) -> s.Field:
        return s.Field(name, annotation, default, options or (), span=self._span(at))

    def setting(self, at: Branch, name: s.Name, value: s.Expr) -> s.Setting:
        return s.Setting(name, value, span=self._span(at))

    # Statements

    def block(self, at: Branch, *statements: s.Statement | None) -> s.Block:
        return tuple(filter(None, statements))

    def pass_(self, at: Branch) -> None:
        return None

    def assign(
        self, at: Branch, left: s.Expr, annotation: s.Expr | None, value: s.Value, options: Options
    ) -> s.Assign:
        target = _target(left, at.parts[0])
        return s.Assign(target, annotation, value, options or (), span=self._span(at))

    def update(self, at: Branch, left: s.Expr, value: s.Value, options: Options) -> s.Update:
        target, operator = _target(left, at.parts[0]), at.tokens[0]
        if not isinstance(target, s.Name):
            message = f"`{operator}` updates one name"
            raise _mistake(
                Code.BAD_TARGET, message, at.parts[0], "give each name its own statement"
            )
        return s.Update(target, operator[:-1], value, options or (), span=self._span(at))

    def evaluate(self, at: Branch, value: s.Expr, options: Options) -> s.Evaluate:
        return s.Evaluate(value, options or (), span=self._span(at))

    def map(
        self, at: Branch, target: s.Target, items: s.Expr, options: Options, body: s.Block
    ) -> s.Map:
        return s.Map(target, items, options or (), body, span=self._span(at))

    def reduce(
        self, at: Branch, target: s.Target, items: s.Expr, options: Options, body: s.Block
    ) -> s.Reduce:
        return s.Reduce(target, items, options or (), body, span=self._span(at))

    def race(self, at: Branch, *entrants: s.Evaluate) -> s.Race:
        return s.Race(entrants, span=self._span(at))

    def if_(self, at: Branch, test: s.Expr, then: s.Block, rest: s.If | s.Block | None) -> s.If:
        otherwise = (rest,) if isinstance(rest, s.If) else rest or ()
        return s.If(test, then, otherwise, span=self._span(at))

    def match(self, at: Branch, subject: s.Expr, *cases: s.Case) -> s.Match:
        return s.Match(subject, cases, span=self._span(at))

    def case(self, at: Branch, pattern: s.Expr, body: s.Block) -> s.Case:
        return s.Case(tuple(_alternatives(pattern)), body, span=self._span(at))

    def for_(self, at: Branch, target: s.Target, items: s.Expr, body: s.Block) -> s.For:
        return s.For(target, items, body, span=self._span(at))

    def loop(
        self, at: Branch, name: s.Name | None, options: Options, body: s.Block, until: s.Expr | None
    ) -> s.Loop:
        return s.Loop(name, options or (), body, until, span=self._span(at))

    def machine(
        self, at: Branch, name: s.Name | None, options: Options, *states: s.State
    ) -> s.Machine:
        return s.Machine(name, options or (), states, span=self._span(at))

    def state(self, at: Branch, name: s.Name, body: s.Block) -> s.State:
        return s.State(name, body, span=self._span(at))

    def parallel(self, at: Branch, options: Options, branches: s.Block) -> s.Parallel:
        return s.Parallel(options or (), branches, span=self._span(at))

    def do(self, at: Branch, options: Options, body: s.Block) -> s.Do:
        return s.Do(options or (), body, span=self._span(at))

    def try_(
        self, at: Branch, body: s.Block, catch: s.Catch | None, final: s.Block | None
    ) -> s.Try:
        if catch is None and final is None:
            message = "this `try` has neither `catch` nor `finally`"
            advice = "add `catch e { ... }` after its block"
            raise Mistake(Code.LONE_TRY, message, *extent(at.tokens[0]), advice)
        return s.Try(body, catch, final, span=self._span(at))

    def catch(self, at: Branch, name: s.Name | None, body: s.Block) -> s.Catch:
        return s.Catch(name, body, span=self._span(at))

    def fail(self, at: Branch, reason: s.Expr, options: Options) -> s.Fail:
        return s.Fail(reason, options or (), span=self._span(at))

    def return_(self, at: Branch, value: s.Value | None, options: Options) -> s.Return:
        return s.Return(value, options or (), span=self._span(at))

    def yield_(self, at: Branch, value: s.Value, options: Options) -> s.Yield:
        return s.Yield(value, options or (), span=self._span(at))

    def assert_(self, at: Branch, test: s.Expr, message: s.Expr | None) -> s.Assert:
        return s.Assert(test, message, span=self._span(at))

    def goto(self, at: Branch, target: s.Name, condition: s.Expr | None) -> s.Goto:
        return s.Goto(target, condition, span=self._span(at))

    def break_(self, at: Branch) -> s.Break:
        return s.Break(span=self._span(at))

    def continue_(self, at: Branch) -> s.Continue:
        return s.Continue(span=self._span(at))

    def unpack(self, at: Branch, *targets: s.Target) -> s.Unpack:
        return s.Unpack(targets, span=self._span(at))

    # Expressions

    def name(self, at: Branch) -> s.Name:
        return s.Name(unicodedata.normalize("NFKC", "".join(at.tokens)), span=self._span(at))

    module = name

    def number(self, at: Branch) -> s.Literal:
        return s.Literal(read_number(at.tokens[0], at.start), span=self._span(at))

    def singleton(self, at: Branch) -> s.Literal:
        return s.Literal(_SINGLETONS[at.tokens[0]], span=self._span(at))

    def string(self, at: Branch, *adjacent: Parts) -> s.Literal | s.Template:
        parts = tuple(_merged(part for contents in adjacent for part in contents))
        if any(isinstance(part, s.Slot) for part in parts):
            return s.Template(parts, span=self._span(at))
        return s.Literal("".join(map(str, parts)), span=self._span(at))

    def contents(self, at: Branch, *slots: s.Slot) -> Parts:
        remaining = iter(slots)
        return [next(remaining) if isinstance(part, Branch) else str(part) for part in at.children]

    def slot(self, at: Branch, value: s.Expr) -> s.Slot:
        return s.Slot(value, str(at.tokens[-1]) or None, span=self._span(at))

    def list_display(self, at: Branch, *items: s.Expr | _Unpacked) -> s.Expr:
        """`[*xs, y]` is built as `[x for x in xs] + [y]`."""
        span = self._span(at)
        parts: list[s.Expr] = []
        for is_unpacked, run in groupby(items, key=lambda item: isinstance(item, _Unpacked)):
            values = tuple(item.value if isinstance(item, _Unpacked) else item for item in run)
            parts += values if is_unpacked else [s.ListDisplay(values, span=span)]
        return _joined("+", parts or [s.ListDisplay((), span=span)], span)

    def items_of(self, at: Branch, items: s.Expr) -> _Unpacked:
        each = s.Name("$item", span=self._span(at))
        return _Unpacked(self.list_comprehension(at, each, self.clause(at, each, items)))

    def dict_display(self, at: Branch, *entries: tuple[s.Expr, s.Expr] | s.Expr) -> s.Expr:
        """`{**d, "k": v}` is built as `{} | d | {"k": v}`."""
        span = self._span(at)
        parts: list[s.Expr] = []
        written: list[tuple[s.Expr, s.Expr]] = []
        for entry in entries:
            if isinstance(entry, tuple):
                written.append(entry)
                continue
            if written or not parts:
                parts.append(s.DictDisplay(tuple(written), span=span))
            parts.append(entry)
            written = []
        if written or not parts:
            parts.append(s.DictDisplay(tuple(written), span=span))
        return _joined("|", parts, span)

    def unary(self, at: Branch, operand: s.Expr) -> s.Unary:
        return s.Unary(str(at.tokens[0]), operand, span=self._span(at))

    def binary(self, at: Branch, left: s.Expr, right: s.Expr) -> s.Binary:
        return s.Binary(str(at.tokens[0]), left, right, span=self._span(at))

    def logic(self, at: Branch, *operands: s.Expr) -> s.Logic:
        return s.Logic(str(at.tokens[0]), operands, span=self._span(at))

    def compare(self, at: Branch, first: s.Expr, *rest: Any) -> s.Compare:
        pairs = tuple(zip(rest[::2], rest[1::2], strict=True))
        return s.Compare(first, pairs, span=self._span(at))

    def comparator(self, at: Branch) -> str:
        return " ".join(map(str, at.tokens))

    def conditional(
        self, at: Branch, then: s.Expr, test: s.Expr, otherwise: s.Expr
    ) -> s.Conditional:
        return s.Conditional(test, then, otherwise, span=self._span(at))

    def lambda_(self, at: Branch, *parts: Any) -> s.Lambda:
        return s.Lambda(parts[:-1], parts[-1], span=self._span(at))

    def attribute(self, at: Branch, value: s.Expr, name: s.Name) -> s.Attribute:
        return s.Attribute(value, name, span=self._span(at))

    def index(self, at: Branch, value: s.Expr, index: s.Expr) -> s.Index:
        return s.Index(value, index, span=self._span(at))

    def slice(self, at: Branch, value: s.Expr, *bounds: s.Expr | None) -> s.Slice:
        return s.Slice(value, *bounds, span=self._span(at))

    def call(self, at: Branch, callee: s.Expr, *given: s.Expr | s.Setting) -> s.Call:
        arguments: list[s.Expr] = []
        keywords: list[s.Setting] = []
        for argument, branch in zip(given, at.parts[1:], strict=True):
            if isinstance(argument, s.Setting):
                keywords.append(argument)
            elif keywords:
                message = "a positional argument cannot follow a keyword argument"
                advice = f"move it before `{keywords[0].name.text}=`, or give it its name"
                raise _mistake(Code.ARGUMENT_ORDER, message, branch, advice)
            else:
                arguments.append(argument)
        return s.Call(callee, tuple(arguments), tuple(keywords), span=self._span(at))

    def generator(self, at: Branch, element: s.Expr, *clauses: s.Clause) -> s.Comprehension:
        return s.Comprehension("generator", None, element, clauses, span=self._span(at))

    def list_comprehension(
        self, at: Branch, element: s.Expr, *clauses: s.Clause
    ) -> s.Comprehension:
        return s.Comprehension("list", None, element, clauses, span=self._span(at))

    def dict_comprehension(
        self, at: Branch, entry: tuple[s.Expr, s.Expr], *clauses: s.Clause
    ) -> s.Comprehension:
        return s.Comprehension("dict", *entry, clauses, span=self._span(at))

    def clause(self, at: Branch, target: s.Target, items: s.Expr, *conditions: s.Expr) -> s.Clause:
        return s.Clause(target, items, conditions, span=self._span(at))


def _is_lowest_integer(branch: Branch) -> bool:
    """This one must be read with its sign: its digits alone are out of range."""
    if branch.rule != "unary" or not (operand := branch.parts[0]) or operand.rule != "number":
        return False
    return branch.tokens[0] + operand.tokens[0].replace("_", "") == str(INTEGERS.start)


def _joined(operator: str, parts: Sequence[s.Expr], span: Span) -> s.Expr:
    """Split in halves, so that a long display does not make a deep tree."""
    if len(parts) == 1:
        return parts[0]
    half = (len(parts) + 1) // 2
    left, right = (_joined(operator, side, span) for side in (parts[:half], parts[half:]))
    return s.Binary(operator, left, right, span=span)


def _target(left: s.Expr, at: Branch | None) -> s.Target:
    match left:
        case s.Name():
            return left
        case s.ListDisplay(items) if items:
            return s.Unpack(tuple(_target(item, at) for item in items), span=left.span)
        case s.Index() | s.Slice():
            message = "values are immutable, so an item cannot be assigned"
            advice = "build a new value: `d = d | {key: value}`, or `xs += [x]`"
        case s.Attribute(value, name):
            owner = value.text if isinstance(value, s.Name) else "x"
            message = "values are immutable, so a field cannot be assigned"
            advice = f'build a new value: `{owner} = {owner} | {{"{name.text}": value}}`'
        case _:
            message, advice = "only a name can be assigned", "to compare, write `==`"
    raise _mistake(Code.BAD_TARGET, message, at, advice)


def _alternatives(pattern: s.Expr) -> Iterator[s.Expr]:
    if isinstance(pattern, s.Binary) and pattern.operator == "|":
        yield from _alternatives(pattern.left)
        yield from _alternatives(pattern.right)
    else:
        yield pattern


def _merged(parts: Iterable[str | s.Slot]) -> Iterator[str | s.Slot]:
    for is_text, run in groupby(parts, key=lambda part: isinstance(part, str)):
        if is_text:
            yield "".join(map(str, run))
        else:
            yield from run


def _mistake(code: Code, message: str, at: Branch | None, advice: str) -> Mistake:
    assert at is not None, "only a part that was written can be at fault"
    return Mistake(code, message, at.start, at.end, advice)
