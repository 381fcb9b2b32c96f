"""What the outcome of a test shows about the variables that it reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from flowc.compiler.checker.tree import Term
from flowc.compiler.checker.types.inferred import NEVER, Seen, is_any, is_primitive, union_of
from flowc.compiler.checker.types.relations import Fit, TypeTable, is_present
from flowc.compiler.checker.values.operations import field_of
from flowc.compiler.checker.variables import Binding, Path, Variables
from flowc.compiler.ir.expressions import Apply, Compare, Const, Fits, Var
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import INT, NONE, Exactly, Record, Type

Facts: TypeAlias = Mapping[str, Binding]
Filter: TypeAlias = Callable[[Type], Type]


def path_of(term: Term) -> Path | None:
    """`("a", "b")` for `a.b` or `a["b"]`."""
    match term:
        case Var(name=name):
            return (name,)
        case Apply(function="field" | "item", arguments=(owner, Const(value=str(key)))):
            path = path_of(owner)
            return path and (*path, key)
    return None


def narrowed_field(variables: Variables, term: Term) -> Type | None:
    path = path_of(term)
    binding = path and variables.get(path[0])
    return binding.fields.get(path[1:]) if path and binding else None


def facts_of(variables: Variables, test: Term, outcome: bool) -> Facts:
    types = variables.types
    match test:
        case Fits(value=subject, type=wanted):
            return narrow(variables, subject, lambda t: of_type(types, t, wanted, outcome))
        case Compare(first=subject, rest=((operator, Const(value=value)),)):
            pass
        case Compare(first=Const(value=value), rest=(("==" | "!=" as operator, subject),)):
            pass
        case _:
            return narrow(variables, test, lambda t: by_truth(types, t, outcome))
    values = value if operator in ("in", "not in") else [value]
    # `1 == 1.0 == True`, so that equality with a number shows nothing about a type.
    if operator not in ("==", "!=", "is", "is not", "in", "not in") or not (
        isinstance(values, list) and all(isinstance(v, str | None) for v in values)
    ):
        return {}
    equal = outcome == (operator in ("==", "is", "in"))
    return narrow(variables, subject, lambda t: among(types, t, values, equal))


def narrow(variables: Variables, subject: Term, keep: Filter) -> Facts:
    path = path_of(subject)
    binding = path and variables.get(path[0])
    if not (path and binding):
        return {}
    types = variables.types
    name, fields = path[0], path[1:]
    binding = replace(binding, assigned=binding.assigned or binding.type)
    if not fields:
        return {name: replace(binding, type=keep(binding.type))}

    def at_path(type_: Type) -> Type:
        for field in fields:
            type_ = field_of(types, type_, field) or NEVER
        return type_

    # A test of a field also rules out the records of a union whose field cannot pass it.
    owner = _filtered(
        types, binding.type, lambda member: member if types.members(keep(at_path(member))) else None
    )
    known = keep(binding.fields.get(fields) or at_path(binding.type))
    return {name: replace(binding, type=owner, fields={**binding.fields, fields: known})}


def on_either(variables: Variables, paths: Sequence[Facts]) -> Facts:
    """The facts that hold whichever of the paths was taken."""
    joined = dict(paths[0])
    for facts in paths[1:]:
        joined = {
            name: both
            for name, binding in joined.items()
            if name in facts and (both := variables.join(binding, facts[name]))
        }
    return joined


def by_truth(types: TypeTable, type_: Type, truth: bool) -> Type:
    def keep(member: Type) -> Type | None:
        form = types.resolve(member)
        if isinstance(form, Exactly):
            return member if bool(form.value) == truth else None
        if is_primitive(form, "None"):
            return None if truth else member
        if isinstance(form, Record) and any(map(is_present, form.fields.values())):
            return member if truth else None
        return member

    return _filtered(types, type_, keep)


def among(types: TypeTable, type_: Type, values: Sequence[Json], found: bool) -> Type:
    """The type of a value that is, or is not, one of these."""
    exact = [NONE if value is None else Seen(value=value) for value in values]
    if found:
        return types.join(value for value in exact if types.fit(value, type_) is not Fit.NO)
    excluded = union_of(exact)

    def keep(member: Type) -> Type | None:
        if types.covers(excluded, member):
            return None
        if is_primitive(types.resolve(member), "bool") and not isinstance(member, Exactly):
            return _filtered(types, union_of([Seen(value=True), Seen(value=False)]), keep, member)
        return member

    return _filtered(types, type_, keep)


def of_type(types: TypeTable, type_: Type, wanted: Type, found: bool) -> Type:
    """The type of a value that does, or does not, fit `wanted`."""

    def keep(member: Type) -> Type | None:
        fit = types.fit(member, wanted)
        if not found:
            return None if fit is Fit.YES else member
        if fit is Fit.NO:
            form = types.resolve(member)
            if is_primitive(form, "float") and types.fit(INT, wanted) is not Fit.NO:
                return INT
            return None
        # A value can fit a record and still lack the fields that have defaults.
        return member if fit is Fit.YES or types.has_defaults(wanted) else wanted

    return _filtered(types, type_, keep)


def as_assigned(types: TypeTable, declared: Type, value: Type) -> Type:
    """The alternatives of a variable's declared type that a value just assigned may have."""
    if any(map(is_any, types.forms(value))):
        return declared
    return _filtered(
        types, declared, lambda member: None if types.fit(value, member) is Fit.NO else member
    )


def _filtered(
    types: TypeTable, type_: Type, keep: Callable[[Type], Type | None], intact: Type | None = None
) -> Type:
    members = types.members(type_)
    kept = [keep(member) for member in members]
    if all(after is before for after, before in zip(kept, members, strict=True)):
        return intact or type_
    # What is left of a set of choices is no longer all that the value was declared to allow.
    return union_of(
        Seen(value=member.value) if isinstance(member, Exactly) else member
        for part in kept
        if part is not None
        for member in types.members(part)
    )
