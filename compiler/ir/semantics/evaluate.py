"""Turns an expression into a closure, once, so that evaluating it inspects no node.

No closure mutates a value or holds on to one after it returns. The engine counts on both: it
extends a list in place when the list has a single owner.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple, assert_never

from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.expressions import Expr
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import text_of
from flowc.compiler.ir.semantics.conform import build_check, build_fits
from flowc.compiler.ir.semantics.counting import counted, counted_comparison
from flowc.compiler.ir.semantics.extract import build_extract
from flowc.compiler.ir.semantics.functions import FUNCTIONS, STOP_EARLY, TAKE_A_KEY
from flowc.compiler.ir.semantics.limits import (
    ITEM_WEIGHT,
    MAX_CHARS,
    MAX_INT,
    MAX_ITEMS,
    MIN_INT,
    allow_chars,
    allow_constant,
    allow_items,
)
from flowc.compiler.ir.semantics.methods import METHODS
from flowc.compiler.ir.semantics.operators import COMPARISONS, OPERATORS, add, dict_key, field
from flowc.compiler.ir.semantics.passes import Clause, Passes, passes_over
from flowc.compiler.ir.semantics.scope import Evaluator, Locals, Scope
from flowc.compiler.ir.semantics.targets import build_binder
from flowc.compiler.ir.semantics.wording import type_name
from flowc.compiler.ir.semantics.work import (
    NODE_WORK,
    ONCE,
    REPEATED,
    SIZED,
    SLOW,
    Estimate,
    along,
    extent,
    through,
)
from flowc.compiler.ir.types import Types
from flowc.compiler.ir.walk import free_variables, nodes, target_names


def evaluate(expr: Expr, types: Types, variables: Mapping[str, Json] | None = None) -> Json:
    """For an expression that is needed once, such as a constant."""
    scope = Scope()
    scope.update(variables or {})
    value = build(expr, types)(scope)
    allow_constant(value)
    return value


def build(expr: Expr, types: Types) -> Evaluator:
    return _build(expr, _Site(types, repeated=False))


class _Site(NamedTuple):
    """Where an expression stands."""

    types: Types
    repeated: bool
    """In a comprehension or a lambda. Its scope is then a `Locals`, which counts its work."""


def _build(expr: Expr, site: _Site) -> Evaluator:
    match expr:
        case ir.Const(value=value):
            return lambda _: value
        case ir.Var():
            return itemgetter(expr.name)
        case ir.ListOf():
            return _list([_build(item, site) for item in expr.items])
        case ir.DictOf():
            return _dict(expr, site)
        case ir.Apply():
            return _apply(expr, site)
        case ir.Compare():
            return _compare(expr, site)
        case ir.Logic():
            return _logic(expr.operator, [_build(operand, site) for operand in expr.operands])
        case ir.Conditional():
            test, then, otherwise = (
                _build(e, site) for e in (expr.test, expr.then, expr.otherwise)
            )
            return lambda scope: then(scope) if test(scope) else otherwise(scope)
        case ir.Template():
            return _template(expr, site)
        case ir.Comprehension():
            return _comprehension(expr, site)
        case ir.Lambda():
            raise TypeError("a lambda stands only as the `key=` of sorted, min or max")
        case ir.Check():
            return _typed(build_check(expr.type, site.types, expr.subject), expr.value, site)
        case ir.Fits():
            return _typed(build_fits(expr.type, site.types), expr.value, site)
        case ir.Extract():
            return _typed(build_extract(expr.type, site.types), expr.text, site)
        case _:
            assert_never(expr)


def _through(function: Callable[[Json], Json], operand: Evaluator) -> Evaluator:
    return lambda scope: function(operand(scope))


def _typed(function: Callable[[Json], Json], operand: Expr, site: _Site) -> Evaluator:
    return counted(function, through if site.repeated else extent, [_build(operand, site)], {})


def _estimate_of(name: str, operands: Sequence[Expr], site: _Site) -> Estimate | None:
    """How to tell the work of an operation, unless it is sure to be too little to matter."""
    bounding = operands[1:] if name in ("in", "not in") else operands
    if name in COMPARISONS and any(type(operand) is ir.Const for operand in bounding):
        return None  # It takes no longer than reading the constant did.
    return (REPEATED if site.repeated else ONCE).get(name, along)


def _between(function: Callable[..., Json], first: Expr, second: Expr, site: _Site) -> Evaluator:
    left = _build(first, site)
    if isinstance(second, ir.Const):
        constant = second.value
        return lambda scope: function(left(scope), constant)
    right = _build(second, site)
    return lambda scope: function(left(scope), right(scope))


def _list(items: list[Evaluator]) -> Evaluator:
    if len(items) == 1:
        (only,) = items
        return lambda scope: [only(scope)]
    return lambda scope: [item(scope) for item in items]


def _dict(expr: ir.DictOf, site: _Site) -> Evaluator:
    named = [
        (key.value, value)
        for key, value in expr.entries
        if isinstance(key, ir.Const) and type(key.value) is str
    ]
    if len(named) < len(expr.entries):
        entries = [(_build(key, site), _build(value, site)) for key, value in expr.entries]
        return lambda scope: {dict_key(key(scope)): value(scope) for key, value in entries}
    fields = [(name, _build(value, site)) for name, value in named]
    if len(fields) == 1:
        ((name, only),) = fields
        return lambda scope: {name: only(scope)}
    return lambda scope: {name: value(scope) for name, value in fields}


def _apply(expr: ir.Apply, site: _Site) -> Evaluator:
    function = _function(expr.function)
    estimate = _estimate_of(expr.function, expr.arguments, site)
    if not expr.keywords:
        match expr.arguments:
            case [ir.Comprehension(form="generator") as lazy] if expr.function in STOP_EARLY:
                return _through(function, _generator(lazy, site))
            case [record, ir.Const(value=str(name))] if function is field:
                return _field(_build(record, site), name)
            case [left, ir.Const(value=int(amount))] if expr.function == "+":
                return _increment(_build(left, site), amount)
            case [operand] if estimate is None:
                return _through(function, _build(operand, site))
            case [left, right] if estimate is None:
                return _between(function, left, right, site)
    arguments = [_build(argument, site) for argument in expr.arguments]
    keywords = {
        name: _key(value, site)
        if isinstance(value, ir.Lambda) and name == "key" and expr.function in TAKE_A_KEY
        else _build(value, site)
        for name, value in expr.keywords.items()
    }
    if estimate:
        return counted(function, estimate, arguments, keywords)
    return lambda scope: function(
        *[argument(scope) for argument in arguments],
        **{name: value(scope) for name, value in keywords.items()},
    )


def _field(record: Evaluator, name: str) -> Evaluator:
    def read(scope: Scope) -> Json:
        value = record(scope)
        return value[name] if type(value) is dict and name in value else field(value, name)

    return read


def _increment(operand: Evaluator, amount: int) -> Evaluator:
    def increment(scope: Scope) -> Json:
        value = operand(scope)
        if type(value) is int and MIN_INT <= (total := value + amount) <= MAX_INT:
            return total
        return add(value, amount)

    return increment


def _function(name: str) -> Callable[..., Json]:
    if name.startswith("."):
        return _method(name[1:])
    if (function := OPERATORS.get(name) or FUNCTIONS.get(name)) is None:
        raise NameError(f"there is no function `{name}`")
    return function


def _method(name: str) -> Callable[..., Json]:
    by_type = {kind: METHODS[kind.__name__].get(name) for kind in (str, list, dict)}

    def call(receiver: Json, /, *arguments: Json, **keywords: Json) -> Json:
        if (method := by_type.get(type(receiver))) is None:
            raise AttributeError(f"{type_name(receiver)} has no method `{name}`")
        return method(receiver, *arguments, **keywords)

    return call


def _compare(expr: ir.Compare, site: _Site) -> Evaluator:
    if len(expr.rest) == 1:
        ((symbol, second),) = expr.rest
        if (estimate := _estimate_of(symbol, (expr.first, second), site)) is None:
            return _between(COMPARISONS[symbol], expr.first, second, site)
        operands = _build(expr.first, site), _build(second, site)
        return counted_comparison(COMPARISONS[symbol], estimate, *operands)
    first = _build(expr.first, site)
    links = [
        (COMPARISONS[symbol], SLOW.get(symbol), _build(operand, site))
        for symbol, operand in expr.rest
    ]

    def chain(scope: Scope) -> bool:
        left = first(scope)
        for holds, estimate, operand in links:
            right = operand(scope)
            if estimate and type(right) in SIZED:
                scope.spend(estimate(left, right))
            if not holds(left, right):
                return False
            left = right
        return True

    return chain


def _logic(operator: str, operands: list[Evaluator]) -> Evaluator:
    if len(operands) == 1:
        return operands[0]
    middle = len(operands) // 2
    left, right = _logic(operator, operands[:middle]), _logic(operator, operands[middle:])
    if operator == "and":
        return lambda scope: left(scope) and right(scope)
    return lambda scope: left(scope) or right(scope)


def _template(expr: ir.Template, site: _Site) -> Evaluator:
    parts = [part if isinstance(part, str) else _build(part, site) for part in expr.parts]

    def fill(scope: Scope) -> str:
        texts, length = [], 0
        for part in parts:
            text = part if isinstance(part, str) else part(scope)
            if type(text) is not str:
                text = text_of(text)
                scope.spend(ITEM_WEIGHT * len(text))
            if (length := length + len(text)) > MAX_CHARS:
                allow_chars(length)
            texts.append(text)
        scope.spend(length)
        return "".join(texts)

    return fill


def _work_of(*parts: Expr | None) -> int:
    """What one pass over some expressions takes, before the size of their operands."""
    return NODE_WORK * (1 + sum(1 for part in parts if part for _ in nodes(part)))


def _passes(expr: ir.Comprehension, site: _Site, to_the_end: bool) -> Passes:
    bound = {name for clause in expr.clauses for name in target_names(clause.target)}

    def built(clause: ir.Clause, inner: ir.Clause | None) -> Clause:
        conditions = [_build(condition, site) for condition in clause.conditions]
        return Clause(
            _build(clause.items, site),
            build_binder(clause.target),
            _logic("and", conditions) if conditions else None,
            _work_of(*clause.conditions, *([inner.items] if inner else [expr.key, expr.element])),
            inner is not None and not conditions and not bound & free_variables(inner.items),
        )

    return passes_over(list(map(built, expr.clauses, [*expr.clauses[1:], None])), to_the_end)


def _comprehension(expr: ir.Comprehension, site: _Site) -> Evaluator:
    site = site._replace(repeated=True)
    passes, element = _passes(expr, site, to_the_end=True), _build(expr.element, site)

    def make_list(scope: Scope) -> list[Json]:
        local = Locals(scope)
        items = [local.keep(element(local)) for _ in islice(passes(local), MAX_ITEMS + 1)]
        allow_items(len(items))
        return items

    if expr.key is None:
        return make_list
    key = _build(expr.key, site)

    def make_dict(scope: Scope) -> dict[str, Json]:
        local = Locals(scope)
        entries = {}
        for _ in passes(local):
            name = local.keep(key(local))
            entries[dict_key(name)] = local.keep(element(local))
            allow_items(len(entries))
        return entries

    return make_dict


def _generator(expr: ir.Comprehension, site: _Site) -> Evaluator:
    site = site._replace(repeated=True)
    passes, element = _passes(expr, site, to_the_end=False), _build(expr.element, site)

    def generate(scope: Scope) -> Iterator[Json]:
        local = Locals(scope)
        return (element(local) for _ in passes(local))

    return generate


def _key(expr: ir.Lambda, site: _Site) -> Evaluator:
    parameter, work = expr.parameter, _work_of(expr.body)
    body = _build(expr.body, site._replace(repeated=True))

    def close_over(scope: Scope) -> Callable[[Json], Json]:
        local = Locals(scope)

        def key(item: Json) -> Json:
            local[parameter] = item
            local.spend(work)
            return local.keep(body(local))

        return key

    return close_over
