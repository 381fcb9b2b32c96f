"""Compares a declared tool with the Python function that is to do its work."""

import inspect
from collections.abc import Callable, Iterator
from inspect import Parameter
from typing import Any, NamedTuple

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.report import choose_from
from flowc.compiler.checker.types.fitting import spelled
from flowc.compiler.checker.types.relations import Fit, TypeTable
from flowc.compiler.ir.types import Type
from flowc.compiler.python.annotations import plain_type
from flowc.compiler.python.callables import Header, Unsupported, header_of, is_supplied_by_engine
from flowc.compiler.python.signatures import Signature


class Conflict(NamedTuple):
    code: Code
    reason: str
    help: str | None = None


def first_conflict(
    types: TypeTable, declared: Signature, function: Callable[..., Any]
) -> Conflict | None:
    try:
        header = header_of(function, lenient=True)
        actual = inspect.signature(function, follow_wrapped=False)
    except (Unsupported, TypeError, ValueError):
        return None
    if hasattr(function, "__wrapped__"):
        return None  # A decorator may supply arguments, and convert them or the result.
    conflicts = (*_of_names(declared, header, actual), *_of_types(types, declared, header))
    return conflicts[0] if conflicts else None


def _of_names(declared: Signature, header: Header, actual: inspect.Signature) -> Iterator[Conflict]:
    fields = declared.parameters.fields
    visible = [each for each in header.parameters if not is_supplied_by_engine(each.annotation)]
    if all(each.kind is not Parameter.VAR_KEYWORD for each in actual.parameters.values()):
        for name in fields:
            found = actual.parameters.get(name)
            if found is None or found.kind is Parameter.VAR_POSITIONAL:
                help = choose_from(name, (each.name for each in visible))
                yield Conflict(Code.WRONG_ARGUMENT, f"has no parameter `{name}`", help)
    for each in visible:
        if each.default is each.empty and each.name not in fields:
            help = f"add `{each.name}` to the tool's parameters"
            yield Conflict(Code.MISSING_ARGUMENT, f"needs the argument `{each.name}`", help)


def _of_types(types: TypeTable, declared: Signature, header: Header) -> Iterator[Conflict]:
    def compare(verb: str, annotation: Any, written: Type) -> Iterator[Conflict]:
        own = plain_type(annotation)
        if own and types.fit(own, written) is types.fit(written, own) is Fit.NO:
            reason = f"{verb} {spelled(own)}, but the tool declares {spelled(written)}"
            yield Conflict(Code.WRONG_TYPE, reason)

    for each in header.parameters:
        if field := declared.parameters.fields.get(each.name):
            yield from compare(f"takes `{each.name}` as", each.annotation, field.type)
    yield from compare("returns", header.returns, declared.returns)
