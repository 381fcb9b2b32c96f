"""Turns the annotations that only pydantic understands into types, by way of JSON Schema.

A record has the shape in which a tool's result is written, and that same shape is accepted as an
argument: fields go by their Python names, never their aliases, and computed fields are optional.
"""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.patterns import compile_pattern
from flowc.compiler.ir.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    MEDIA,
    MEDIA_TYPES,
    NONE,
    STR,
    Bounded,
    Default,
    DictType,
    Field,
    ListType,
    Named,
    Record,
    Type,
    Types,
    is_media_schema,
)
from flowc.compiler.python.annotations import adapter_for, exactly, one_of
from flowc.compiler.python.callables import Unsupported
from flowc.compiler.python.marks import is_marked

_SCALARS = {"string": STR, "integer": INT, "number": FLOAT, "boolean": BOOL, "null": NONE}


def described_type(annotation: Any, types: dict[str, Type]) -> tuple[Type, str | None]:
    """An annotation's type and description. The classes that it mentions are added to `types`."""
    # Inside a list, even the outermost class is a reference to a definition.
    document = adapter_for(list[annotation]).json_schema(
        by_alias=False, mode="serialization", schema_generator=_Generator
    )
    definitions = document.get("$defs", {})
    reader = _Reader(_choose_names(definitions, types))
    root = reader.type_of(document["items"])
    for key, schema in definitions.items():
        types.setdefault(reader.names[key], reader.type_of(schema))
    if reader.has_met_media:
        types.setdefault(MEDIA.name, MEDIA_TYPES[MEDIA.name])
    return root, document["items"].get("description")


class _Generator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "string", "format": "decimal"}

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().str_schema(schema)
        pattern = schema.get("pattern")
        if isinstance(pattern, re.Pattern) and pattern.flags != re.UNICODE:
            del described["pattern"]  # Its text lacks the flags, so it is left to pydantic.
        return described

    def field_is_present(self, field: Any) -> bool:
        return True

    def field_is_required(self, field: Any, total: bool) -> bool:
        if field.get("serialization_exclude") or not field.get("init", True):
            return False
        return super().field_is_required(field, total)

    def get_default_value(self, schema: Any) -> Any:
        # Other factories may give a new value each time, so they are left for Python to call.
        if (factory := schema.get("default_factory")) in (list, dict, set, tuple):
            return factory()
        return super().get_default_value(schema)


class _Reader:
    def __init__(self, names: dict[str, str]) -> None:
        self.names = names
        self.has_met_media = False

    def type_of(self, schema: JsonSchemaValue) -> Type:
        if "$ref" in schema:
            return Named(name=self.names[schema["$ref"].rpartition("/")[2]])
        if is_media_schema(schema):
            self.has_met_media = True
            return MEDIA
        if "const" in schema or "enum" in schema:
            values = schema["enum"] if "enum" in schema else [schema["const"]]
            return one_of([ANY if isinstance(v, list | dict) else exactly(v) for v in values])
        if members := schema.get("anyOf") or schema.get("oneOf"):
            return one_of([self.type_of(member) for member in members])
        if schema.get("format") == "binary":
            raise Unsupported("bytes are not JSON; use a `str`, or a `Path` to a file")
        return _bounded(self._base(schema), schema)

    def _base(self, schema: JsonSchemaValue) -> Type:
        match schema.get("type"):
            case "array":
                items = [*schema.get("prefixItems", ()), schema.get("items")]
                return ListType(item=self._any_of(items))
            # A record refuses unknown fields, so a class that allows them is a dict.
            case "object" if "properties" in schema and not schema.get("additionalProperties"):
                required = schema.get("required", ())
                fields = {
                    name: self._field(field, name in required)
                    for name, field in schema["properties"].items()
                }
                return Record(fields=fields, doc=schema.get("description"))
            case "object" if "properties" in schema:
                return DictType(item=ANY)
            case "object":
                patterned = schema.get("patternProperties", {}).values()
                return DictType(item=self._any_of([*patterned, schema.get("additionalProperties")]))
            case str(name):
                return _SCALARS[name]
        return ANY

    def _any_of(self, schemas: list[Json]) -> Type:
        return one_of([self.type_of(schema) for schema in schemas if isinstance(schema, dict)])

    def _field(self, schema: JsonSchemaValue, required: bool) -> Field:
        return Field(
            type=self.type_of(schema),
            required=required and not schema.get("readOnly"),
            default=_default(schema),
            doc=schema.get("description"),
            untrusted=is_marked(schema),
        )


def _default(schema: JsonSchemaValue) -> Default | None:
    """A default that JSON would spoil, as it masks a secret, is left for Python to fill in."""
    if "default" not in schema or schema.get("writeOnly") or not _is_finite(schema["default"]):
        return None
    if schema["default"] is None and schema.get("type", "null") != "null":  # `x: int = None`
        return None
    return Default(value=schema["default"])


def _is_finite(value: Json) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def _bounded(base: Type, schema: JsonSchemaValue) -> Type:
    def limit(side: str, exclusive: str, step: int) -> int | float | None:
        found = [schema.get(side + ending) for ending in ("imum", "Length", "Items", "Properties")]
        if exclusive in schema:
            # A float's open end is left closed here; pydantic still refuses the end itself.
            found.append(schema[exclusive] + (step if base == INT else 0))
        return next((bound for bound in found if bound is not None and _is_finite(bound)), None)

    bounded = Bounded(
        base=base,
        min=limit("min", "exclusiveMinimum", 1),
        max=limit("max", "exclusiveMaximum", -1),
        pattern=_runnable_pattern(schema.get("pattern")),
        format=schema.get("format"),
    )
    return base if bounded == Bounded(base=base) else bounded


def _runnable_pattern(pattern: str | None) -> str | None:
    """One that only Python's engine can run, such as a look-ahead, is left to pydantic."""
    try:
        return pattern if pattern and compile_pattern(pattern) else None
    except ValueError:
        return None


def _choose_names(definitions: dict[str, JsonSchemaValue], types: Types) -> dict[str, str]:
    """For each definition, the entry of `types` that it already has, or else a free name."""
    provisional = _Reader({key: key for key in definitions})
    new = {key: provisional.type_of(schema) for key, schema in definitions.items()}

    def same(ours: Json, theirs: Json, assumed: set[tuple[str, str]]) -> bool:
        if isinstance(ours, Named) and isinstance(theirs, Named) and ours.name in new:
            if (ours.name, theirs.name) in assumed:
                return True
            assumed.add((ours.name, theirs.name))
            return same(new[ours.name], types.get(theirs.name), assumed)
        if type(ours) is not type(theirs):
            return False
        if isinstance(ours, tuple):
            ours, theirs = dict(enumerate(ours)), dict(enumerate(theirs))
        elif hasattr(ours, "__dict__"):
            ours, theirs = vars(ours), vars(theirs)
        if isinstance(ours, dict):
            return ours.keys() == theirs.keys() and all(
                same(ours[key], theirs[key], assumed) for key in ours
            )
        return bool(ours == theirs)

    names: dict[str, str] = {}
    for key, schema in definitions.items():
        names[key] = next(
            name
            for name in _candidates(schema.get("title", key))
            if name not in names.values()
            and (name not in types or same(Named(name=key), Named(name=name), set()))
        )
    return names


def _candidates(title: str) -> Iterator[str]:
    name = re.sub(r"\W+", "_", title).rstrip("_") or "Type"
    yield name
    yield from (f"{name}{number}" for number in itertools.count(2))
