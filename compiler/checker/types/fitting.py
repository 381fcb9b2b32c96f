"""Holds a value to a type: refuses it, accepts it, or leaves a check for when it arrives."""

import re

from flowc.compiler.checker import tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.report import choose_from
from flowc.compiler.checker.symbols import REFUSED, Typed
from flowc.compiler.checker.types.inferred import Row, Seen, Shape, is_primitive, widened
from flowc.compiler.checker.types.relations import Fit, fields_of, is_present
from flowc.compiler.ir.expressions import Check, Const, Template
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.evaluate import evaluate
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.limits import allow_constant
from flowc.compiler.ir.spelling import spell_type
from flowc.compiler.ir.types import STR, DictType, Exactly, ListType, Record, Type
from flowc.compiler.ir.walk import free_variables
from flowc.dsl.source import Span

_AMOUNT = re.compile(r"[0-9]+(\.[0-9]+)?(ms|[smhd])?")


def spelled(type_: Type) -> str:
    return f"`{spell_type(widened(type_))}`"


def admit(cx: Context, value: Typed, wanted: Type, subject: str, at: Span) -> bool:
    """Refuses a value that cannot fit."""
    if cx.types.fit(value.type, wanted) is Fit.NO:
        _refuse(cx, value.type, wanted, subject, at)
        return False
    if isinstance(value.term, tree.Step) and (fallback := value.term.options.get("fallback")):
        stand_in = Typed(fallback.value, fallback.type)
        return fallback.declared or admit(cx, stand_in, wanted, "the fallback", fallback.span)
    return True


def coerce(cx: Context, value: Typed, wanted: Type, subject: str, at: Span) -> tree.Term:
    """The value, as one that is sure to have the type."""
    term = value.term
    if not admit(cx, value, wanted, subject, at):
        return REFUSED
    if cx.types.fit(value.type, wanted) is Fit.YES:
        return term
    if isinstance(term, Const):
        try:
            return Const(value=build_check(wanted, cx.types, subject)(term.value))
        except Fault as fault:
            cx.error(Code.WRONG_TYPE, at, str(fault))
            return REFUSED
    return checked(term, wanted, subject)


def checked(term: tree.Term, wanted: Type, subject: str) -> tree.Term:
    if tree.is_pure(term):
        return Check(value=term, type=wanted, subject=subject)
    return tree.Checked(term, wanted, subject)


def as_text(cx: Context, value: Typed) -> tree.Term:
    """The value as a template would show it."""
    if cx.types.fit(value.type, STR) is Fit.YES:
        return value.term
    return tree.combine(lambda part: Template(parts=(part,)), value.term)


def folded(cx: Context, term: tree.Term, at: Span) -> tree.Term:
    """The term as a constant, if it reads no variable and takes no step."""
    if isinstance(term, Const) or not tree.is_pure(term) or free_variables(term):
        return term
    try:
        return Const(value=evaluate(term, cx.types))
    except Fault as fault:
        cx.error(Code.CONSTANT_FAILS, at, str(fault))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cx.error(Code.CONSTANT_FAILS, at, f"this raises {type(error).__name__}: {error}")
    return REFUSED


def require_constant(cx: Context, term: tree.Term, subject: str, at: Span) -> Const | None:
    term = folded(cx, term, at)
    if isinstance(term, Const):
        try:  # Literals are folded as they are read, so constants made of constants can double.
            allow_constant(term.value)
        except Fault as fault:
            cx.error(Code.CONSTANT_FAILS, at, str(fault))
            return None
        return term
    if not (tree.is_pure(term) and REFUSED.name in free_variables(term)):
        cx.error(Code.NOT_CONSTANT, at, f"{subject} must be known before the flow runs")
    return None


def _refuse(cx: Context, found: Type, wanted: Type, subject: str, at: Span) -> None:
    """Reports the innermost part of the value that is to blame."""
    types = cx.types
    given = types.resolve(found)
    forms = types.forms(wanted)
    alike = [
        f for f in forms if isinstance(f, ListType if isinstance(given, Row) else Record | DictType)
    ]
    if isinstance(given, Row | Shape) and len(alike) == 1:
        if isinstance(form := alike[0], Record):
            _refuse_fields(cx, given, form, f"{subject}, a {spelled(wanted)},", at)
            return
        assert isinstance(form, ListType | DictType)
        parts = given.positions if isinstance(given, Row) else given.entries.values()
        misfit = next((p for p in parts if types.fit(p, form.item) is Fit.NO), given.item)
        _refuse(cx, misfit, form.item, f"an item of {subject}", at)
        return
    choices = [f.value for f in forms if isinstance(f, Exactly) and isinstance(f.value, str)]
    shown, help = spelled(found), None
    if isinstance(given, Seen) and choices:
        shown, help = (
            f"`{spell_type(Exactly(value=given.value))}`",
            choose_from(str(given.value), choices),
        )
    elif is_primitive(given, "int", "float", "bool") and any(is_primitive(f, "str") for f in forms):
        help = "nothing is coerced; write `str(x)`"
    elif is_primitive(given, "float") and any(is_primitive(f, "int") for f in forms):
        help = "nothing is coerced; write `int(x)` or `round(x)`, or divide with `//`"
    elif (
        isinstance(given, Seen)
        and _AMOUNT.fullmatch(str(given.value))
        and any(is_primitive(f, "int", "float") for f in forms)
    ):
        help = f"write `{given.value}`, without the quotes"
    cx.error(Code.WRONG_TYPE, at, f"{subject} must be {spelled(wanted)}, not {shown}", help)


def _refuse_fields(cx: Context, found: Type, wanted: Record, subject: str, at: Span) -> None:
    given = fields_of(found) or {}
    for name, field in given.items():
        if name not in wanted.fields:
            help = choose_from(name, wanted.fields)
            cx.error(Code.UNKNOWN_FIELD, at, f"{subject} has no field `{name}`", help)
            return
        if is_present(field) and cx.types.fit(field.type, wanted.fields[name].type) is Fit.NO:
            _refuse(cx, field.type, wanted.fields[name].type, f"the field `{name}`", at)
            return
    missing = next(n for n, field in wanted.fields.items() if field.required and n not in given)
    cx.error(Code.MISSING_ARGUMENT, at, f"{subject} needs the field `{missing}`")
