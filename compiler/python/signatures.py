"""What Python functions and classes look like from a flow."""

import dataclasses
import enum
import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import Field, Record, Type
from flowc.compiler.python.annotations import plain_type
from flowc.compiler.python.callables import Unsupported, header_of, is_supplied_by_engine
from flowc.compiler.python.marks import is_untrusted
from flowc.dsl.nodes import frozen

__all__ = ["Signature", "Unsupported", "is_type", "members_of", "signature_of", "type_of"]


@frozen
class Signature:
    parameters: Record
    returns: Type
    doc: str | None
    positional: int
    """How many leading parameters may be given by position."""


def signature_of(function: Callable[..., Any], types: dict[str, Type]) -> Signature:
    """Reads a function's annotations. The classes that they mention are added to `types`."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise Unsupported("the result is a generator, which is not JSON; return a list")
    header = header_of(function)
    if is_untrusted(header.returns):
        raise Unsupported("`Untrusted` is not for a result; write `@flowc.tool(untrusted=True)`")
    visible = [each for each in header.parameters if not is_supplied_by_engine(each.annotation)]
    fields = {}
    for each in visible:
        type_, doc = _describe(each.annotation, types, f"the parameter `{each.name}`")
        fields[each.name] = Field(type=type_, required=each.default is each.empty, doc=doc)
    return Signature(
        parameters=Record(fields=fields),
        returns=_describe(header.returns, types, "the result")[0],
        doc=header.doc,
        positional=sum(each.kind is not each.KEYWORD_ONLY for each in visible),
    )


def is_type(obj: object) -> bool:
    """Is this a class of data, or an alias such as `Literal["a", "b"]`, and so not a tool?"""
    if inspect.isroutine(obj):
        return False
    from typing_extensions import TypeAliasType, is_typeddict

    aliases = (typing.NewType, TypeAliasType, getattr(typing, "TypeAliasType", TypeAliasType))
    if obj is Any or get_origin(obj) is not None or isinstance(obj, aliases):
        return True
    if not isinstance(obj, type):
        return False
    return (
        hasattr(obj, "__get_pydantic_core_schema__")  # as models and `Media` have
        or issubclass(obj, enum.Enum)
        or dataclasses.is_dataclass(obj)
        or is_typeddict(obj)
    )


def members_of(obj: object) -> dict[str, Json]:
    """The values of an enum by name, as far as they are JSON scalars. Other types have none."""
    if not (isinstance(obj, type) and issubclass(obj, enum.Enum)):
        return {}
    values = {name: member.value for name, member in obj.__members__.items()}
    return {name: value for name, value in values.items() if type(value) in (str, int, bool)}


def type_of(obj: object, types: dict[str, Type]) -> Type:
    """The type of a class or an annotation. The classes that it mentions are added to `types`."""
    return _describe(obj, types, "the type")[0]


def _describe(annotation: Any, types: dict[str, Type], subject: str) -> tuple[Type, str | None]:
    notes = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    note = next((note for note in notes if isinstance(note, str)), None)
    if plain := plain_type(annotation):
        return plain, note

    # Imported late: most tools take plain types, and need not pay for JSON Schema.
    from flowc.compiler.python.schemas import described_type

    try:
        type_, description = described_type(annotation, types)
    except Exception as error:  # pydantic runs the classes' own hooks, which may raise anything
        shown = annotation.__name__ if isinstance(annotation, type) else annotation
        raise Unsupported(f"{subject}, `{shown}`, cannot be JSON: {_reason(error)}") from error
    return type_, description or note


def _reason(error: Exception) -> str:
    if getattr(error, "code", None) in ("schema-for-unknown-type", "invalid-for-json-schema"):
        return "use plain types, a pydantic model, a dataclass, a TypedDict or an enum throughout"
    return str(error).partition("\n")[0]
