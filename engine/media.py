"""Images and PDFs. A run's values hold references to them, and its store holds their bytes."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.json_schema import json_schema
from flowc.compiler.ir.types import MEDIA, MEDIA_TYPES

MAX_BYTES: Final = 20_000_000
MAX_NAME_LENGTH: Final = 255
_PDF: Final = "application/pdf"
_IMAGES: Final = ("png", "apng", "jpeg", "gif", "webp", "heic", "avif", "tiff")
_RECOGNISED: Final = frozenset({_PDF, *(f"image/{kind}" for kind in _IMAGES)})


class Media:
    """An image or a PDF. Raises `ValueError` for anything else, or for more than 20 MB.

    The content decides its type. `type` is for an image that cannot be told so, such as an SVG.
    """

    __slots__ = ("_data", "_id", "_name", "_type")

    def __init__(self, data: bytes, *, type: str | None = None, name: str | None = None) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"Media takes bytes, not {data!r:.60}; for a file, use Media.load")
        if name is not None and not (isinstance(name, str) and len(name) <= MAX_NAME_LENGTH):
            raise ValueError(f"a name is text of up to {MAX_NAME_LENGTH} characters: {name!r:.60}")
        self._data = bytes(data)
        self._name = name.encode(errors="replace").decode() if name else None
        self._type = _type_of(self._data, type, self._name or "the data")
        self._id = f"media:{hashlib.sha256(self._data).hexdigest()}"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Media:
        with Path(path).open("rb") as file:
            return cls(file.read(MAX_BYTES + 1), name=Path(path).name)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self._data)

    @property
    def data(self) -> bytes:
        return self._data

    @property
    def type(self) -> str:
        """Such as `image/png`."""
        return self._type

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def id(self) -> str:
        """`media:` and the SHA-256 of its bytes."""
        return self._id

    def to_json(self) -> dict[str, Json]:
        """The reference by which a flow knows it."""
        return {"id": self._id, "type": self._type, "name": self._name, "size": len(self._data)}

    def __repr__(self) -> str:
        return f"Media(<{len(self._data)} bytes>, type={self._type!r}, name={self._name!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Media) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self._id)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        from pydantic_core import core_schema

        written = core_schema.plain_serializer_function_ser_schema(enclose, when_used="json")
        return core_schema.no_info_plain_validator_function(_resolve, serialization=written)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: object) -> dict[str, Json]:
        return json_schema(MEDIA, MEDIA_TYPES)


def _type_of(data: bytes, stated: str | None, subject: str) -> str:
    import filetype  # type: ignore[import-untyped]

    if not data:
        raise ValueError(f"{subject} is empty")
    if len(data) > MAX_BYTES:
        raise ValueError(f"{subject} is larger than {MAX_BYTES // 10**6} MB, the limit for media")
    found: str | None = filetype.guess_mime(data)
    if found and found in _RECOGNISED:
        return found
    if stated and (stated == _PDF or stated.startswith("image/")):
        return stated
    what = f"is {kind}, not" if (kind := stated or found) else "does not begin like"
    raise ValueError(f"{subject} {what} a PDF or an image (PNG, JPEG, GIF, WebP, HEIC, AVIF, TIFF)")


# Pydantic converts values at any depth, so what its hooks need reaches them through the context.

_enclosed: ContextVar[list[Media] | None] = ContextVar("enclosed", default=None)
_source: ContextVar[Callable[[Json], Media] | None] = ContextVar("source", default=None)


@contextmanager
def enclosing(media: list[Media] | None) -> Iterator[None]:
    """Within it, each `Media` that is written as a reference is added to the list."""
    token = _enclosed.set(media)
    try:
        yield
    finally:
        _enclosed.reset(token)


@contextmanager
def resolving(source: Callable[[Json], Media]) -> Iterator[None]:
    """Within it, pydantic reads a reference as what `source` finds for it."""
    token = _source.set(source)
    try:
        yield
    finally:
        _source.reset(token)


def enclose(value: object) -> dict[str, Json]:
    if not isinstance(value, Media):
        from pydantic_core import PydanticSerializationUnexpectedValue

        raise PydanticSerializationUnexpectedValue("expected flowc.Media")
    if (media := _enclosed.get()) is not None:
        media.append(value)
    return value.to_json()


def _resolve(value: object) -> Media:
    if isinstance(value, Media):
        return value
    if (source := _source.get()) and isinstance(value, dict) and {"id", "name"} <= value.keys():
        return source(value)
    raise ValueError("expected flowc.Media")
