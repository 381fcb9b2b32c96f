"""Records steps, and traces the Python functions that stand for code to be run later."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from flowc.dsl import syntax as s
from flowc.dsl.codes import Code
from flowc.dsl.python.folding import folded
from flowc.dsl.python.places import mistake
from flowc.dsl.python.tracing import current
from flowc.dsl.python.values import Value, lift, setting


def record(
    value: s.Value,
    hint: str,
    options: Mapping[str, object] | None = None,
    annotation: s.Expr | None = None,
) -> Any:
    """Evaluates `value` here and now, and gives its result."""
    trace = current()
    name = trace.temporary(f"{hint}_result")
    written = step_options(options or {}, result=Value(name))
    trace.block.append(s.Assign(name, annotation, value, written, span=trace.here()))
    return Value(name)


def step_options(options: Mapping[str, object], result: Value | None = None) -> s.Options:
    """A function stands for an expression. That of an `undo` may take the step's result."""

    def expression(name: str, given: object) -> s.Expr:
        if not is_function(given):
            if name == "undo":
                help = "write `undo=lambda result: ...`, or it would be done at once"
                raise current().refuse("`undo` takes a function", help)
            return lift(given)
        takes_result = name == "undo" and result is not None and parameters_of(given)
        return deferred(given, *[result] if takes_result else [])

    return tuple(setting(name, expression(name, given)) for name, given in options.items())


def is_function(given: object) -> bool:
    return callable(given) and not isinstance(given, Value | type)


def parameters_of(function: Any) -> list[str]:
    """Those that need an argument. A default, as in `lambda x, n=n:`, is left to Python."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        help = "write a `lambda`; Python's built-ins are `f.len`, `f.str` and so on"
        raise current().refuse(f"{function!r} is not a function that can be traced", help) from None
    named = (each for each in parameters if each.kind is not each.VAR_KEYWORD)
    return [each.name for each in named if each.default is each.empty and not _is_context(each)]


def _is_context(parameter: inspect.Parameter) -> bool:
    return hasattr(parameter.annotation, "_supplied_by_engine")


def evaluation(function: Any, *arguments: object) -> s.Evaluate:
    """What the function returns, with the steps that it takes inside it, and not yet taken."""
    trace = current()
    if len(parameters_of(function)) > len(arguments):
        raise trace.refuse(f"this function must take {len(arguments) or 'no'} arguments", None)
    with trace.nested() as block:
        block.append(s.Evaluate(lift(function(*arguments)), (), span=trace.here()))
    *others, last = folded(block)
    if others:
        message = "this is a statement of its own, where there is room for one expression"
        raise mistake(others[0].span, message, "move it to a flow, and call that", Code.MISPLACED)
    assert isinstance(last, s.Evaluate)
    return last


def deferred(function: Any, *arguments: object) -> s.Expr:
    whole = evaluation(function, *arguments)
    if whole.options:
        help = "give them to `@flowc.tool(...)`, or move the step to a flow"
        raise mistake(
            whole.options[0].span, "a step cannot have options here", help, Code.MISPLACED
        )
    return whole.value


def lazily(given: object) -> s.Expr:
    """A value, or a function of no arguments that gives one."""
    return deferred(given) if is_function(given) else lift(given)


def tested(given: object) -> s.Expr:
    """The same, as a condition."""
    return as_condition(lazily(given))


def as_condition(expr: s.Expr) -> s.Expr:
    match expr:
        case s.Unary(operator="~"):
            message = "`~` is arithmetic, and makes a true number of both `True` and `False`"
            raise mistake(expr.span, message, "write `f.not_(condition)`")
        case s.Binary(operator="|"):
            as_condition(expr.left)
            as_condition(expr.right)
    return expr


@contextmanager
def binding(function: Callable[..., object]) -> Iterator[tuple[s.Target, list[Value]]]:
    """Variables named after a function's parameters, which hide none of those around them."""
    trace = current()
    at = trace.here()
    names = [s.Name(trace.variables.claim(wanted), span=at) for wanted in parameters_of(function)]
    if not names:
        raise trace.refuse("this function must take the item", "write `lambda item: ...`")
    yield names[0] if len(names) == 1 else s.Unpack(tuple(names), span=at), list(map(Value, names))
    for name in names:
        trace.variables.release(name.text)
