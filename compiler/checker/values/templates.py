"""Templates, the braces that were never meant to open a slot, and those that were."""

import re
from dataclasses import replace
from functools import lru_cache

from flowc.compiler.checker import tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.symbols import REFUSED, Constant, Typed
from flowc.compiler.checker.types.fitting import spelled
from flowc.compiler.checker.types.inferred import is_primitive
from flowc.compiler.checker.values import expressions
from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.operators import format_value
from flowc.compiler.ir.types import STR, Type
from flowc.dsl import syntax
from flowc.dsl.source import Span
from flowc.dsl.strings import LITERAL_BRACE

_SPACED_SLOT = re.compile(
    r"(?<!\{)\{ +(?P<inside>(?P<name>\w+)(?:\.\w+|\[\w+\])*(?::[,.<>^][^\s{}]*)?) *\}"
)
_RAW_OPENER = re.compile(r"""(?<![\w"'\\])[rR]["']""")


def template(cx: Context, node: syntax.Template) -> Typed:
    def build(*values: ir.Expr) -> ir.Expr:
        filled = iter(values)
        parts = (part if isinstance(part, str) else next(filled) for part in node.parts)
        return ir.Template(parts=tuple(parts))

    warn_of_spaced_slots(cx, node)
    slots = [_slot(cx, part) for part in node.parts if isinstance(part, syntax.Slot)]
    return Typed(tree.combine(build, *slots), STR)


def warn_of_spaced_slots(cx: Context, node: syntax.Literal | syntax.Template) -> None:
    """A space after `{` makes it text, for the sake of pasted JSON."""
    parts = node.parts if isinstance(node, syntax.Template) else (node.value,)
    text = "\0".join(part for part in parts if isinstance(part, str))
    if "{ " not in text or cx.namespace.file.is_data:
        return
    if re.search("[{}]", _SPACED_SLOT.sub("", text)):
        return  # With other braces about, this is JSON or code.
    meant = {found[0] for found in _SPACED_SLOT.finditer(text) if _has_value(cx, found["name"])}
    # Only the source tells these from `{{ name }}`, and from a raw string.
    lines = _written(node.span) if meant else []
    if any(_RAW_OPENER.search(written) for _, _, written in lines):
        return
    for line, column, written in lines:
        for found in _SPACED_SLOT.finditer(written):
            if found[0] in meant:
                at = Span(
                    node.span.source, line, column + found.start(), line, column + found.end()
                )
                message = f"`{found[0]}` is not a slot, because a space follows its `{{`"
                help = (
                    f"write `{{{found['inside']}}}` for the value, or `{{{found[0]}}}` for the text"
                )
                cx.report.warn(Code.SPACED_SLOT, at, message, help)
                cx.report.meant.add(found["name"])


def _has_value(cx: Context, name: str) -> bool:
    is_constant = isinstance(cx.symbols.get(name), Constant)
    return cx.variables.is_certain(name) or name in cx.arguments or is_constant


def _written(span: Span) -> list[tuple[int, int, str]]:
    """Each line of the span, after the line and the column where it starts."""
    lines = _lines_of(span.source.text)[span.line - 1 : span.end_line]
    written = []
    for number, line in enumerate(lines, span.line):
        start = span.column if number == span.line else 1
        end = span.end_column - 1 if number == span.end_line else None
        written.append((number, start, line[start - 1 : end]))
    return written


@lru_cache(maxsize=1)
def _lines_of(text: str) -> list[str]:
    return text.split("\n")


def _slot(cx: Context, slot: syntax.Slot) -> tree.Term:
    errors = cx.report.errors
    before = len(errors)
    term, type_ = expressions.infer(cx, slot.value)
    if len(errors) > before:
        if isinstance(slot.value, syntax.Name) and not errors[-1].help:
            errors[-1] = replace(errors[-1], help=LITERAL_BRACE)
    elif slot.format is None:
        if _is_repetition(slot.value):
            message = "this slot holds only numbers, and its braces are dropped"
            cx.report.warn(Code.NUMBER_IN_SLOT, slot.span, message, LITERAL_BRACE)
    elif term is not REFUSED:
        _check_format(cx, slot, slot.format, type_)
    return term if slot.format is None else tree.apply("format", term, ir.Const(value=slot.format))


def _is_repetition(node: syntax.Expr) -> bool:
    """Whether the slot reads as a pattern's `{3}` or `{2,4}`."""
    parts = node.items if isinstance(node, syntax.ListDisplay) else (node,)
    return 0 < len(parts) <= 2 and all(
        isinstance(part, syntax.Literal) and type(part.value) is int for part in parts
    )


def _check_format(cx: Context, slot: syntax.Slot, spec: str, type_: Type) -> None:
    samples = [sample for form in cx.types.forms(type_) for sample in _samples(form)]
    if not samples or any(_can_format(sample, spec) for sample in samples):
        return
    if any(_can_format(sample, spec) for sample in ("", 1)):
        cx.error(Code.WRONG_OPERAND, slot.span, f"{spelled(type_)} cannot be formatted as `{spec}`")
    else:
        cx.error(Code.WRONG_OPERAND, slot.span, f"`{spec}` is not a format", LITERAL_BRACE)


def _samples(form: Type) -> tuple[Json, ...]:
    if is_primitive(form, "Any", "bool"):
        return "", 1, 1.0
    if is_primitive(form, "float"):
        return 1, 1.0
    return (1,) if is_primitive(form, "int") else ("",)


def _can_format(sample: Json, spec: str) -> bool:
    try:
        format_value(sample, spec)
    except (ValueError, TypeError):
        return False
    except (Fault, OverflowError):
        pass  # Its size is judged when the flow runs.
    return True
