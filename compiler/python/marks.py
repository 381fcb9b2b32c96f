"""`Untrusted[str]`: what `with untrusted=True` says of a parameter or a field, in Python."""

from typing import Annotated, Any, Final, TypeAlias, TypeVar, get_args

T = TypeVar("T")

_KEY: Final = "x-untrusted"


class _Mark:
    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return {**handler(schema), _KEY: True}


_MARK: Final = _Mark()
Untrusted: TypeAlias = Annotated[T, _MARK]
"""A flow's input, or a field of a record, that a stranger may have written."""


def is_untrusted(annotation: object) -> bool:
    """Whether any part of it is marked, as in `list[Untrusted[str]]`."""
    return annotation is _MARK or any(map(is_untrusted, get_args(annotation)))


def is_marked(schema: object) -> bool:
    """The same, of the annotation's JSON Schema."""
    if isinstance(schema, dict):
        return schema.get(_KEY) is True or any(map(is_marked, schema.values()))
    return isinstance(schema, list) and any(map(is_marked, schema))
