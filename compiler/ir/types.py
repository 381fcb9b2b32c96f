"""The types of values. The checker reasons with them, and the engine checks values against them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

from flowc.compiler.ir.node import ByKind, Json, Node, omitted


class Primitive(Node):
    kind: Literal["primitive"] = "primitive"
    name: Literal["str", "int", "float", "bool", "None", "Any"]


class Exactly(Node):
    """The type of one value, such as `"billing"`."""

    kind: Literal["exactly"] = "exactly"
    value: bool | int | float | str


class ListType(Node):
    kind: Literal["list"] = "list"
    item: Type


class DictType(Node):
    kind: Literal["dict"] = "dict"
    item: Type


class UnionType(Node):
    kind: Literal["union"] = "union"
    members: tuple[Type, ...]


class Bounded(Node):
    """A type with limits. `min` and `max` bound a number, or the length of anything else."""

    kind: Literal["bounded"] = "bounded"
    base: Type
    min: int | float | None = omitted(None)
    max: int | float | None = omitted(None)
    pattern: str | None = omitted(None)
    format: str | None = omitted(None)
    """A JSON Schema format such as `date`. Dates, times and UUIDs are checked."""


class Default(Node):
    value: Json


class Field(Node):
    """A record's field or a parameter. If absent, it takes its default, or stays absent."""

    type: Type
    required: bool = omitted(True)
    default: Default | None = omitted(None)
    doc: str | None = omitted(None)
    untrusted: bool = omitted(False)
    """Where it comes from outside the run, a stranger may have written it."""


class Record(Node):
    kind: Literal["record"] = "record"
    fields: dict[str, Field]
    doc: str | None = omitted(None)

    def partial(self) -> Record:
        """A record of any of these fields, in which none has a default."""
        fields = self.fields.items()
        return Record(fields={name: it.but(required=False, default=None) for name, it in fields})


class Named(Node):
    """A reference to one of the module's `types`, which may be recursive."""

    kind: Literal["named"] = "named"
    name: str


Type: TypeAlias = Annotated[
    Primitive | Exactly | ListType | DictType | UnionType | Bounded | Record | Named,
    ByKind(),
]
Types: TypeAlias = Mapping[str, Type]

ANY = Primitive(name="Any")
BOOL = Primitive(name="bool")
FLOAT = Primitive(name="float")
INT = Primitive(name="int")
NONE = Primitive(name="None")
STR = Primitive(name="str")


def record(**fields: Type) -> Record:
    return Record(fields={name: Field(type=type_) for name, type_ in fields.items()})


def union(*members: Type) -> UnionType:
    return UnionType(members=members)


_MEDIA_ID = "^media:[0-9a-f]{64}$"
MEDIA = Named(name="flowc.Media")
"""A reference to an image or a PDF. Its `id` is `media:` and the SHA-256 of the bytes."""
MEDIA_TYPES: Types = {
    MEDIA.name: record(
        id=Bounded(base=STR, pattern=_MEDIA_ID), type=STR, name=union(STR, NONE), size=INT
    )
}
"""What a module's `types` gain once it mentions `MEDIA`."""


def is_media_schema(schema: Json) -> bool:
    """Whether this is what `MEDIA` looks like in JSON Schema."""
    match schema:
        case {"properties": {"id": {"pattern": pattern}}}:
            return bool(pattern == _MEDIA_ID)
    return False
