"""Declared types: records, aliases and lists of parameters."""

from collections.abc import Mapping, Sequence

from flowc.compiler.checker import options, rules
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.tree import Option
from flowc.compiler.checker.types import annotations
from flowc.compiler.checker.types.fitting import spelled
from flowc.compiler.checker.types.inferred import is_primitive, union_of
from flowc.compiler.checker.values import expressions
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.patterns import compile_pattern
from flowc.compiler.ir.types import ANY, Bounded, Default, Field, Named, Record, Type, UnionType
from flowc.dsl import syntax


def define_record(cx: Context, key: str, node: syntax.Record) -> None:
    # The record is published before its bounds and defaults are read, which may mention it.
    def publish(fields: dict[str, Field]) -> None:
        cx.types.definitions[key] = Record(fields=fields)

    declared = _distinct(cx, node.fields)
    fields = {field.name.text: _bare(cx, field) for field in declared}
    publish(fields)
    publish({field.name.text: _complete(cx, field, fields[field.name.text]) for field in declared})


def parameters(cx: Context, nodes: Sequence[syntax.Field]) -> Record:
    declared = _distinct(cx, nodes)
    return Record(
        fields={node.name.text: _complete(cx, node, _bare(cx, node)) for node in declared}
    )


def define_alias(cx: Context, key: str, node: syntax.Alias) -> None:
    type_ = annotations.type_of(cx, node.type)
    if _stands_for(cx, type_, key):
        message = f"the type `{node.name.text}` is defined as itself"
        help = "a type may mention itself only inside a list, a dict or a record"
        cx.error(Code.CIRCULAR, node.name.span, message, help)
        type_ = ANY
    cx.types.definitions[key] = type_


def _stands_for(cx: Context, type_: Type, key: str) -> bool:
    """Of the aliases in a cycle, the last to be defined finds itself, since the rest are known."""
    if isinstance(type_, Named):
        return type_.name == key or _stands_for(cx, cx.types.definitions[type_.name], key)
    return isinstance(type_, UnionType) and any(_stands_for(cx, m, key) for m in type_.members)


def _distinct(cx: Context, nodes: Sequence[syntax.Field]) -> list[syntax.Field]:
    distinct: dict[str, syntax.Field] = {}
    for node in nodes:
        if distinct.setdefault(node.name.text, node) is not node:
            cx.error(Code.DUPLICATE, node.name.span, f"`{node.name.text}` is declared twice")
    return list(distinct.values())


def _bare(cx: Context, node: syntax.Field) -> Field:
    return Field(type=annotations.type_of(cx, node.annotation), required=node.default is None)


def _complete(cx: Context, node: syntax.Field, field: Field) -> Field:
    read = options.values(cx, options.known(cx, node.options, rules.FIELD, "a field"), rules.FIELD)
    type_ = _bounded(cx, field.type, read)
    default = node.default and expressions.constant(
        cx, node.default, type_, f"the default of `{node.name.text}`"
    )
    return field.but(
        type=type_,
        default=Default(value=default.value) if default else None,
        doc=options.constant_in(read, "doc"),
        untrusted=bool(options.constant_in(read, "untrusted")),
    )


def _bounded(cx: Context, type_: Type, read: Mapping[str, Option]) -> Type:
    limits = {
        name: limit
        for name in ("min", "max", "pattern")
        if (limit := options.constant_in(read, name)) is not None
    }
    if not limits or not _are_sound(cx, limits, read):
        return type_
    members = cx.types.members(type_)
    taken = [
        {name: limit for name, limit in limits.items() if _applies(name, cx.types.resolve(member))}
        for member in members
    ]
    for name in limits:
        if not any(name in some for some in taken):
            message = f"`{name}` does not apply to {spelled(type_)}"
            cx.error(Code.MISPLACED_OPTION, read[name].span, message)
    return union_of(
        Bounded(base=member, **some) if some else member
        for member, some in zip(members, taken, strict=True)
    )


def _applies(limit: str, form: Type) -> bool:
    if limit == "pattern":
        return is_primitive(form, "str", "Any")
    return not (is_primitive(form, "None", "bool") or isinstance(form, Record))


def _are_sound(cx: Context, limits: Mapping[str, Json], read: Mapping[str, Option]) -> bool:
    if "min" in limits and "max" in limits and limits["min"] > limits["max"]:
        cx.error(Code.WRONG_TYPE, read["max"].span, "`max` is below `min`, so no value can fit")
        return False
    try:
        compile_pattern(limits.get("pattern", ""))
    except ValueError as error:
        cx.error(Code.WRONG_TYPE, read["pattern"].span, f"this is not a valid pattern: {error}")
        return False
    return True
