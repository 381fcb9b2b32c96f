"""Finds out what a call calls, and checks the calls that take no step."""

from collections.abc import Sequence

from flowc.compiler.checker import habits, options, tree
from flowc.compiler.checker.calling import arguments, mocks, steps, waits
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.declaring import agents
from flowc.compiler.checker.report import did_you_mean
from flowc.compiler.checker.symbols import (
    REFUSED,
    UNKNOWN,
    Agent,
    Callee,
    Constant,
    Guard,
    Refused,
    Server,
    Typed,
    TypeName,
)
from flowc.compiler.checker.types import annotations
from flowc.compiler.checker.types.fitting import admit, checked, coerce, folded, spelled
from flowc.compiler.checker.types.inferred import NEVER, union_of
from flowc.compiler.checker.values import expressions, library, names, operations
from flowc.compiler.checker.values.library import Builtin, Given
from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.semantics.patterns import compile_pattern
from flowc.compiler.ir.types import ANY, BOOL, INT, Record, Type
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax


def call(
    cx: Context, node: syntax.Call, expected: Type | None, settings: syntax.Options = ()
) -> Typed:
    """`settings` are the options of the statement whose outermost call this is."""
    if isinstance(node.callee, syntax.Name) and _takes_step(cx, node.callee.text):
        return _step(cx, node, node.callee.text, expected, settings)
    value = _pure_call(cx, node)
    if value.term is not REFUSED:
        options.refuse(cx, settings)
    return value


def _takes_step(cx: Context, name: str) -> bool:
    if cx.variables.is_certain(name):
        return False
    if symbol := cx.symbols.get(name):
        return isinstance(symbol, Callee)
    return name == "ask" or name in waits.BUILT_IN or mocks.is_step(cx, name)


def _step(
    cx: Context, node: syntax.Call, name: str, expected: Type | None, settings: syntax.Options
) -> Typed:
    if cx.pure_because:
        repeats = cx.pure_because in ("a comprehension", "a lambda")
        help = f"write `map x in xs {{ yield {name}(x) }}`, or a `for` loop" if repeats else None
        message = f"`{name}` takes a step, and cannot be called in {cx.pure_because}"
        cx.error(Code.HIDDEN_STEP, node.span, message, help)
        return UNKNOWN
    callee = cx.symbols.get(name)
    if isinstance(callee, Agent) or (callee is None and name == "ask"):
        return agents.call(cx, node, name, callee, expected, settings)
    if isinstance(callee, Callee):
        return steps.call(cx, node, name, callee, expected, settings)
    if mocks.is_step(cx, name):
        return mocks.call(cx, node, name, settings)
    return waits.call(cx, node, name, expected, settings)


def _pure_call(cx: Context, node: syntax.Call) -> Typed:
    callee = node.callee
    if isinstance(callee, syntax.Attribute):
        return _method(cx, node, callee)
    if not isinstance(callee, syntax.Name):
        cx.error(Code.NOT_CALLABLE, callee.span, "only a name or a method can be called")
        return _abandon(cx, node)
    name = callee.text
    symbol = cx.symbols.get(name)
    if cx.variables.is_certain(name):
        hides = symbol or name in (*library.FUNCTIONS, *waits.BUILT_IN, "ask")
        help = f"it hides the other `{name}`; rename the variable" if hides else None
        cx.error(Code.NOT_CALLABLE, callee.span, f"`{name}` is a variable, not a function", help)
    elif isinstance(symbol, TypeName):
        return _construct(cx, node, name, symbol.type)
    elif isinstance(symbol, Constant):
        cx.error(Code.NOT_CALLABLE, callee.span, f"`{name}` is a constant, not a function")
    elif isinstance(symbol, Server):
        message = f"`{name}` is an MCP server, not a function"
        cx.error(Code.NOT_CALLABLE, callee.span, message, names.how_to_call(name))
    elif isinstance(symbol, Guard):
        message = f"`{name}` is a guardrail, not a function"
        help = f"list it on an agent, a tool, a flow or a call: `guardrails = [{name}]`"
        cx.error(Code.NOT_CALLABLE, callee.span, message, help)
    elif isinstance(symbol, Refused):
        pass
    elif name == "isinstance":
        return _isinstance(cx, node)
    elif name in library.FUNCTIONS:
        return _builtin(cx, node, name, library.FUNCTIONS[name], None)
    else:
        built_in = [*library.FUNCTIONS, *waits.BUILT_IN, "ask", "isinstance"]
        names.unknown(cx, callee, [*built_in, *cx.symbols])
    return _abandon(cx, node)


def _abandon(cx: Context, node: syntax.Call) -> Typed:
    arguments.check_loosely(cx, [*node.arguments, *(keyword.value for keyword in node.keywords)])
    return UNKNOWN


def _construct(cx: Context, node: syntax.Call, name: str, type_: Type) -> Typed:
    record = cx.types.resolve(type_)
    if not isinstance(record, Record):
        help = f"write the value itself, with an annotation if it needs one: `x: {name} = ...`"
        cx.error(Code.NOT_CALLABLE, node.callee.span, f"`{name}` is not a record", help)
        return _abandon(cx, node)
    errors = len(cx.report.errors)
    fields: dict[str, tree.Term] = {}
    by_name = Signature(record, type_, None, positional=0)
    for key, given in arguments.matched(cx, node, name, by_name, "field").items():
        wanted, subject = record.fields[key].type, f"the field `{key}` of `{name}`"
        value = expressions.infer(cx, given, wanted)
        if isinstance(value.term, ir.Const):
            fields[key] = coerce(cx, value, wanted, subject, given.span)
        else:
            admit(cx, value, wanted, subject, given.span)
            fields[key] = value.term
    if len(cx.report.errors) > errors:
        return Typed(REFUSED, type_)
    term = checked(tree.dict_term(fields), type_, f"`{name}`")
    is_literal = all(isinstance(field, ir.Const) for field in fields.values())
    return Typed(folded(cx, term, node.span) if is_literal else term, type_)


def _isinstance(cx: Context, node: syntax.Call) -> Typed:
    if len(node.arguments) != 2 or node.keywords:
        cx.error(Code.WRONG_ARGUMENT, node.span, "`isinstance` takes a value and a type")
        return Typed(REFUSED, BOOL)
    subject, written = node.arguments
    term, _ = expressions.infer(cx, subject)
    choices = written.items if isinstance(written, syntax.ListDisplay) else (written,)
    wanted = union_of(annotations.type_of(cx, choice) for choice in choices)
    return Typed(tree.combine(lambda value: ir.Fits(value=value, type=wanted), term), BOOL)


def _method(cx: Context, node: syntax.Call, callee: syntax.Attribute) -> Typed:
    if keyed := _from_keys(cx, node, callee):
        return expressions.infer(cx, keyed)
    receiver = expressions.infer(cx, callee.value)
    name = callee.name.text
    if cx.recorder:
        cx.recorder.fields[id(callee.name)] = receiver.type, NEVER
    forms = cx.types.forms(receiver.type) or [ANY]
    able = [form for form in forms if name in library.methods_of(form)]
    if receiver.term is REFUSED:
        return _abandon(cx, node)
    if not able:
        known = [method for form in forms for method in library.methods_of(form)]
        habit = habits.METHODS.get(name)
        message = f"{spelled(receiver.type)} has no method `{name}`"
        code = Code.HABIT if habit else Code.UNKNOWN_METHOD
        cx.error(code, callee.name.span, message, habit or did_you_mean(name, known))
        _abandon(cx, node)
        return Typed(REFUSED, NEVER)
    builtin = library.methods_of(able[0] if len(able) == 1 else ANY)[name]
    owner = receiver.type if len(able) == len(forms) else union_of(able)
    value = _builtin(cx, node, f".{name}", builtin, Typed(receiver.term, owner))
    return _with_known_key(cx, value, name, owner, node.arguments)


def _from_keys(cx: Context, node: syntax.Call, callee: syntax.Attribute) -> syntax.Expr | None:
    """`dict.fromkeys(keys, value)`, as the comprehension that it stands for."""
    at = node.span
    match callee, node.arguments:
        case syntax.Attribute(syntax.Name("dict"), syntax.Name("fromkeys")), (keys, *given):
            if len(given) > 1 or node.keywords or names.is_variable(cx, "dict"):
                return None
            key = syntax.Name("$key", span=keys.span)
            value = given[0] if given else syntax.Literal(None, span=at)
            clause = syntax.Clause(key, keys, (), span=at)
            return syntax.Comprehension("dict", key, value, (clause,), span=at)
    return None


def _with_known_key(
    cx: Context, value: Typed, method: str, owner: Type, given: Sequence[syntax.Expr]
) -> Typed:
    """`record.get("name")` is that field, where the record is sure to have it."""
    match method, cx.types.resolve(owner), given:
        case "get", Record(fields=fields), (syntax.Literal(value=str(key)), *_) if key in fields:
            if fields[key].required or fields[key].default:
                return Typed(value.term, fields[key].type)
    return value


def _builtin(
    cx: Context, node: syntax.Call, function: str, builtin: Builtin, receiver: Typed | None
) -> Typed:
    name = function.removeprefix(".")
    if not _has_right_count(cx, node, name, builtin):
        return _abandon(cx, node)
    wanted = [*builtin.required, *builtin.optional, *[builtin.rest or ANY] * len(node.arguments)]
    errors = len(cx.report.errors)
    values = [receiver] if receiver else []
    values += (
        _argument(cx, given, type_, f"the argument of `{name}`")
        for given, type_ in zip(node.arguments, wanted, strict=False)
    )
    types = [value.type for value in values]
    keywords: dict[str, Typed] = {}
    for keyword in cx.report.distinct(node.keywords):
        key = keyword.name.text
        if key == "key" and key in builtin.keywords:
            item = library.candidate(Given(cx.types, types, {}))
            keywords[key] = Typed(_ordering(cx, keyword.value, item), ANY)
        elif key in builtin.keywords or builtin.any_keyword:
            subject = f"the argument `{key}` of `{name}`"
            keywords[key] = _argument(cx, keyword.value, builtin.keywords.get(key, ANY), subject)
        else:
            arguments.refuse_keyword(cx, keyword.name, name, builtin.keywords)

    def build(*operands: ir.Expr) -> ir.Expr:
        named = dict(zip(keywords, operands[len(values) :], strict=True))
        return ir.Apply(function=function, arguments=operands[: len(values)], keywords=named)

    term = tree.combine(build, *(value.term for value in (*values, *keywords.values())))
    given = Given(cx.types, types, {key: value.type for key, value in keywords.items()})
    if len(cx.report.errors) == errors and (reason := _why_it_fails(function, given, values)):
        cx.error(Code.WRONG_OPERAND, node.span, reason)
        return UNKNOWN
    return Typed(term, builtin.result(given) if callable(builtin.result) else builtin.result)


def _why_it_fails(function: str, given: Given, values: Sequence[Typed]) -> str | None:
    """What is wrong with arguments that each fit their parameter."""
    types = given.types
    match function, values:
        case "sum", _:
            start, item = given.optional(1, "start") or INT, given.element()
            if operations.binary(types, "+", start, item) is None:
                return f"`sum` cannot add {spelled(item)} to {spelled(start)}"
        case "min" | "max", (only,):
            if operations.element_of(types, only.type) is None:
                return f"`{function}` takes a list, or several values, not one {spelled(only.type)}"
        case "min" | "max", (first, *others) if "key" not in given.keywords:
            for other in others:
                if not operations.can_compare(types, "<", first.type, other.type):
                    pair = f"{spelled(first.type)} with {spelled(other.type)}"
                    return f"`{function}` cannot compare {pair}"
        case "matches", (Typed(term=ir.Const(value=str(pattern))), _):
            try:
                compile_pattern(pattern)
            except ValueError as error:
                return f"this is not a valid pattern: {error}"
    return None


def _has_right_count(cx: Context, node: syntax.Call, name: str, builtin: Builtin) -> bool:
    least, count = len(builtin.required), len(node.arguments)
    most = least + len(builtin.optional)
    if count < least:
        code, limit = Code.MISSING_ARGUMENT, least
    elif count > most and not builtin.rest:
        code, limit = Code.WRONG_ARGUMENT, most
    else:
        return True
    is_exact = least == most and not builtin.rest
    about = "" if is_exact else "at least " if count < least else "at most "
    takes = f"{about}{arguments.counted(limit, 'argument')}"
    cx.error(code, node.span, f"`{name}` takes {takes} by position, but is given {count}")
    return False


def _argument(cx: Context, node: syntax.Expr, wanted: Type, subject: str) -> Typed:
    if isinstance(node, syntax.Comprehension):
        value = expressions.comprehension(cx, node, lazy=True)
    else:
        value = expressions.infer(cx, node)
    return value if admit(cx, value, wanted, subject, node.span) else UNKNOWN


def _ordering(cx: Context, node: syntax.Expr, item: Type) -> tree.Term:
    """A `key=` argument: a lambda, or a function or a method by name, such as `len`."""
    at = node.span
    parameter = syntax.Name("$item", span=at)
    body: syntax.Expr
    match node:
        case syntax.Lambda(parameters=(parameter,)):
            body = node.body
        case syntax.Attribute(value=syntax.Name(text="str")) if not cx.variables.get("str"):
            body = syntax.Call(syntax.Attribute(parameter, node.name, span=at), (), (), span=at)
        case syntax.Name() | syntax.Attribute():
            body = syntax.Call(node, (parameter,), (), span=at)
        case syntax.Literal(value=None):
            return ir.Const(value=None)
        case _:
            help = "write `key=lambda x: ...`"
            cx.error(Code.WRONG_ARGUMENT, at, "`key` must be a lambda of one parameter", help)
            return REFUSED
    with cx.aside(), cx.pure("a lambda"):
        names.bind(cx, parameter, item)
        term, _ = expressions.infer(cx, body)
    return ir.Lambda(parameter=parameter.text, body=expressions.pure(term))
