"""Gives an expression its type and its term.

`expected` is the type wanted where the expression stands. It decides what an agent or a person is
asked for, and refuses nothing: that is the job of `fitting`. Expressions hold calls, and calls hold
expressions, so those modules refer to one another by module name.
"""

from collections.abc import Iterable

from flowc.compiler.checker import habits, tree
from flowc.compiler.checker.calling import calls
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.report import choose_from
from flowc.compiler.checker.symbols import REFUSED, UNKNOWN, Typed, TypeName
from flowc.compiler.checker.types.fitting import admit, coerce, folded, require_constant, spelled
from flowc.compiler.checker.types.inferred import NEVER, Seen, is_primitive, type_of_scalar
from flowc.compiler.checker.types.relations import Fit
from flowc.compiler.checker.values import conditions, names, operations, templates
from flowc.compiler.checker.values.library import WHOLE, methods_of
from flowc.compiler.checker.values.narrowing import narrowed_field
from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.types import INT, NONE, STR, DictType, Exactly, ListType, Record, Type, union
from flowc.dsl import syntax
from flowc.dsl.source import Span

_FAILED = Typed(REFUSED, NEVER)
_UNARY_FUNCTIONS = {"-": "neg", "+": "pos", "~": "~"}


def infer(cx: Context, node: syntax.Expr, expected: Type | None = None) -> Typed:
    match node:
        case syntax.Name():
            return names.read(cx, node)
        case syntax.Literal():
            templates.warn_of_spaced_slots(cx, node)
            return Typed(ir.Const(value=node.value), type_of_scalar(node.value))
        case syntax.Call():
            return calls.call(cx, node, expected)
        case syntax.Logic() | syntax.Compare() | syntax.Unary(operator="not"):
            return conditions.test(cx, node, expected).value
        case syntax.Conditional():
            return conditions.conditional(cx, node, expected)
        case syntax.Binary():
            left, right = (
                infer(cx, side, _passed_on(node, side, expected))
                for side in (node.left, node.right)
            )
            return binary(cx, node.operator, left, right, node.span)
        case syntax.Unary():
            return _unary(cx, node)
        case syntax.Template():
            return templates.template(cx, node)
        case syntax.ListDisplay():
            return _list(cx, node, expected)
        case syntax.DictDisplay():
            return _dict(cx, node, expected)
        case syntax.Attribute():
            return _attribute(cx, node)
        case syntax.Index():
            return _index(cx, node)
        case syntax.Slice():
            return _slice(cx, node)
        case syntax.Comprehension():
            return comprehension(cx, node, lazy=False)
        case syntax.Lambda():
            cx.error(Code.NOT_A_VALUE, node.span, "a lambda may stand only as a `key=` argument")
            return UNKNOWN


def _passed_on(node: syntax.Binary, side: syntax.Expr, expected: Type | None) -> Type | None:
    """What is expected of `xs + [x]` or `d | {"k": v}` is expected of the parts written out."""
    is_written_out = isinstance(side, syntax.ListDisplay | syntax.DictDisplay | syntax.Binary)
    return expected if is_written_out and node.operator in ("+", "|") else None


def expect(cx: Context, node: syntax.Expr, wanted: Type, subject: str) -> tree.Term:
    return coerce(cx, infer(cx, node, wanted), wanted, subject, node.span)


def expect_folded(cx: Context, node: syntax.Expr, wanted: Type, subject: str) -> tree.Term:
    """Like `expect`, but works out at compile time whatever reads no variable."""
    term, type_ = infer(cx, node, wanted)
    return coerce(cx, Typed(folded(cx, term, node.span), type_), wanted, subject, node.span)


def constant(cx: Context, node: syntax.Expr, wanted: Type, subject: str) -> ir.Const | None:
    with cx.pure(subject):
        term = expect_folded(cx, node, wanted, subject)
    return require_constant(cx, term, subject, node.span)


def items(cx: Context, node: syntax.Expr) -> Typed:
    """The term of something to iterate over, with the type of its elements."""
    term, type_ = infer(cx, node)
    element = operations.element_of(cx.types, type_)
    if element is None:
        help = "write `range(n)`" if is_primitive(cx.types.resolve(type_), "int") else None
        cx.error(Code.WRONG_OPERAND, node.span, f"{spelled(type_)} has no items to go over", help)
    return Typed(term, element or NEVER)


def item_expected(cx: Context, expected: Type | None) -> Type | None:
    forms = cx.types.forms(expected) if expected else []
    lists = [form for form in forms if isinstance(form, ListType)]
    return lists[0].item if len(lists) == 1 else None


def binary(cx: Context, operator: str, left: Typed, right: Typed, at: Span) -> Typed:
    type_ = operations.binary(cx.types, operator, left.type, right.type)
    if type_ is None:
        sides = [cx.types.resolve(side.type) for side in (left, right)]
        help = None
        if operator == "+" and isinstance(sides[0], ListType):
            help = "to add one item to a list, put it in brackets: `xs += [x]`"
        elif operator == "+" and any(is_primitive(side, "str") for side in sides):
            help = 'to put a value in a string, write a template: `"total: {n}"`'
        message = f"`{operator}` does not work on {spelled(left.type)} and {spelled(right.type)}"
        cx.error(Code.WRONG_OPERAND, at, message, help)
        return _FAILED
    match operator, right.term:
        case "**", ir.Const(value=int(exponent)) if exponent >= 0:
            type_ = operations.unary(cx.types, "+", left.type) or type_
    return Typed(tree.apply(operator, left.term, right.term), type_)


def _unary(cx: Context, node: syntax.Unary) -> Typed:
    operand = infer(cx, node.operand)
    type_ = operations.unary(cx.types, node.operator, operand.type)
    if type_ is None:
        message = f"`{node.operator}` does not work on {spelled(operand.type)}"
        cx.error(Code.WRONG_OPERAND, node.span, message)
        return _FAILED
    term = tree.apply(_UNARY_FUNCTIONS[node.operator], operand.term)
    is_number = isinstance(node.operand, syntax.Literal)
    return Typed(folded(cx, term, node.span) if is_number else term, type_)


def _list(cx: Context, node: syntax.ListDisplay, expected: Type | None) -> Typed:
    def build(*values: ir.Expr) -> ir.Expr:
        constants = [value.value for value in values if isinstance(value, ir.Const)]
        return (
            ir.Const(value=constants) if len(constants) == len(values) else ir.ListOf(items=values)
        )

    wanted = item_expected(cx, expected)
    parts = [infer(cx, item, wanted) for item in node.items]
    term = tree.combine(build, *(part.term for part in parts))
    return Typed(term, cx.types.row(part.type for part in parts))


def _dict(cx: Context, node: syntax.DictDisplay, expected: Type | None) -> Typed:
    def build(*parts: ir.Expr) -> ir.Expr:
        constants = [part.value for part in parts if isinstance(part, ir.Const)]
        if len(constants) == len(parts):
            return ir.Const(value=dict(zip(constants[::2], constants[1::2], strict=True)))
        return ir.DictOf(entries=tuple(zip(parts[::2], parts[1::2], strict=True)))

    terms: list[tree.Term] = []
    values: list[tuple[str | None, Type]] = []
    for key_node, value_node in node.entries:
        key = _key(cx, key_node)
        name = key.value if isinstance(key, ir.Const) else None
        wanted = expected and (
            operations.field_of(cx.types, expected, name)
            if name
            else operations.value_of(cx.types, expected)
        )
        value = infer(cx, value_node, wanted)
        terms += (key, value.term)
        values.append((name, value.type))
    known = {name: type_ for name, type_ in values if name is not None}
    if all(name is not None for name, _ in values):
        return Typed(tree.combine(build, *terms), cx.types.shape(known))
    item = cx.types.join(type_ for _, type_ in values)
    return Typed(tree.combine(build, *terms), DictType(item=item))


def _key(cx: Context, node: syntax.Expr) -> tree.Term:
    key = infer(cx, node)
    if isinstance(key.term, ir.Const):
        return coerce(cx, key, STR, "the key of a dict", node.span)
    admit(cx, key, STR, "the key of a dict", node.span)
    return key.term


def _attribute(cx: Context, node: syntax.Attribute) -> Typed:
    if isinstance(node.value, syntax.Name) and not names.is_variable(cx, node.value.text):
        symbol = cx.symbols.get(node.value.text)
        if isinstance(symbol, TypeName) and symbol.members:
            return _member(cx, node.value.text, symbol, node.name)
    owner = infer(cx, node.value)
    name = node.name.text
    type_ = operations.field_of(cx.types, owner.type, name)
    if type_ is None:
        if cx.recorder:
            cx.recorder.fields[id(node.name)] = owner.type, NEVER
        _refuse_field(cx, owner.type, name, node.name.span)
        return _FAILED
    term = tree.apply("field", owner.term, ir.Const(value=name))
    type_ = narrowed_field(cx.variables, term) or type_
    if cx.recorder:
        cx.recorder.fields[id(node.name)] = owner.type, type_
    return Typed(term, type_)


def _member(cx: Context, enum: str, symbol: TypeName, name: syntax.Name) -> Typed:
    if name.text not in symbol.members:
        if cx.recorder:
            cx.recorder.offer(name, "member", list(symbol.members))
        message = f"`{enum}` has no member `{name.text}`"
        cx.error(Code.UNKNOWN_FIELD, name.span, message, choose_from(name.text, symbol.members))
        return UNKNOWN
    value = symbol.members[name.text]
    return Typed(ir.Const(value=value), Seen(value=value))


def _refuse_field(cx: Context, owner: Type, name: str, at: Span) -> None:
    forms = cx.types.forms(owner)
    fields = [field for form in forms if isinstance(form, Record) for field in form.fields]
    help = choose_from(name, dict.fromkeys(fields)) or habits.FIELDS.get(name)
    if not fields and any(name in methods_of(form) for form in forms):
        help = f"it is a method; call it: `.{name}()`"
    elif name == "value" and all(isinstance(form, Exactly) for form in forms):
        help = "a member of an enum is its value already; drop `.value`"
    cx.error(Code.UNKNOWN_FIELD, at, f"{spelled(owner)} has no field `{name}`", help)


def _index(cx: Context, node: syntax.Index) -> Typed:
    owner, index = infer(cx, node.value), infer(cx, node.index)
    known = index.term.value if isinstance(index.term, ir.Const) else None
    type_ = operations.item_of(cx.types, owner.type, index.type, known)
    if type_ is not None:
        term = tree.apply("item", owner.term, index.term)
        return Typed(term, narrowed_field(cx.variables, term) or type_)
    if isinstance(index.type, Seen) and operations.value_of(cx.types, owner.type):
        _refuse_field(cx, owner.type, str(index.type.value), node.index.span)
    else:
        message = f"{spelled(owner.type)} cannot be indexed by {spelled(index.type)}"
        cx.error(Code.WRONG_OPERAND, node.span, message)
    return _FAILED


def _slice(cx: Context, node: syntax.Slice) -> Typed:
    def bound(part: syntax.Expr | None) -> tree.Term:
        if part is None:
            return ir.Const(value=None)
        value = infer(cx, part)
        if cx.types.fit(value.type, union(WHOLE, NONE)) is Fit.NO:
            admit(cx, value, INT, "the bound of a slice", part.span)
        return value.term

    owner = infer(cx, node.value)
    term = tree.apply("slice", owner.term, bound(node.start), bound(node.stop), bound(node.step))
    type_ = operations.slice_of(cx.types, owner.type)
    if type_ is None:
        cx.error(Code.WRONG_OPERAND, node.span, f"{spelled(owner.type)} cannot be sliced")
        return _FAILED
    return Typed(term, type_)


def comprehension(cx: Context, node: syntax.Comprehension, *, lazy: bool) -> Typed:
    """A generator stays `lazy` only as the argument of a built-in; elsewhere it is a list."""
    # As in Python, the first list is evaluated once and outside, so that it may take steps.
    source = items(cx, node.clauses[0].items)
    clauses: list[ir.Clause] = []
    with cx.aside(), cx.pure("a comprehension"):
        for clause in node.clauses:
            each = items(cx, clause.items) if clauses else Typed(REFUSED, source.type)
            target = names.bind(cx, clause.target, each.type)
            tests = tuple(_filters(cx, clause.conditions))
            clauses.append(ir.Clause(target=target, items=pure(each.term), conditions=tests))
        key = pure(_key(cx, node.key)) if node.key else None
        element = infer(cx, node.element)

    def build(first: ir.Expr) -> ir.Expr:
        return ir.Comprehension(
            form="dict" if key else "generator" if lazy and node.form == "generator" else "list",
            key=key,
            element=pure(element.term),
            clauses=(clauses[0].but(items=first), *clauses[1:]),
        )

    container = DictType if key else ListType
    return Typed(tree.combine(build, source.term), container(item=element.type))


def _filters(cx: Context, nodes: Iterable[syntax.Expr]) -> Iterable[ir.Expr]:
    for node in nodes:
        test = conditions.condition(cx, node)
        cx.variables.update(test.if_true)
        yield pure(test.value.term)


def pure(term: tree.Term) -> ir.Expr:
    """A term that was checked where steps are refused."""
    assert tree.is_pure(term)
    return term
