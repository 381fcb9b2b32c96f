"""Values as people type them: JSON, bare text, or `@path` for a file that holds either."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import parse, surrogate_in
from flowc.compiler.ir.semantics.json_schema import Schema
from flowc.compiler.ir.semantics.wording import clip
from flowc.compiler.ir.types import is_media_schema
from flowc.engine.errors import Refused
from flowc.engine.media import Media

_JSON_OPENERS = ("{", "[", '"')
_HOW_TO_QUOTE = """A string goes in double quotes, which a shell needs quoted too: '"like this"'"""


def value_of(word: str, schema: Schema, subject: str) -> Json:
    """Text where the schema wants nothing else, a file where it takes media, or else JSON."""
    if names_a_file(word) and any(map(is_media_schema, _choices_in(schema))):
        return _read_media(_file_named(word), subject)
    if names_a_file(word) and _lists_media(schema):
        return [_read_media(_file_named(word), subject)]
    return from_text(text_of(word, subject), schema, origin_of(word, subject))


def typed_value(word: str, schema: Schema, subject: str) -> Json:
    """As `value_of`, but a prompt needs ways to say what bare text cannot: nothing, and None."""
    if word == '""' or (word == "null" and "null" in _types_in(schema)):
        return parse(word)
    return value_of(word, schema, subject)


def from_text(text: str, schema: Schema, subject: str) -> Json:
    return text if wants_only_text(schema) else from_json(text, schema, subject)


def from_json(text: str, schema: Schema, subject: str) -> Json:
    """JSON, or bare text if the schema takes a string and this is no attempt at JSON."""
    try:
        return parse(text)
    except ValueError as error:
        opening = text.lstrip()[:1]
        if opening not in _JSON_OPENERS and "string" in _types_in(schema):
            return text
        if opening in _JSON_OPENERS or text.strip().removeprefix("-").isdigit():
            raise Refused(f"{subject}: {error}") from None
        advice = f"Expected {described(schema)}" if schema else _HOW_TO_QUOTE
        raise Refused(f"{subject}: {clip(text.strip(), 40)!r} is not JSON. {advice}") from None


def wants_only_text(schema: Schema) -> bool:
    return set(_types_in(schema)) - {"null"} == {"string"}


def _lists_media(schema: Schema) -> bool:
    return any(is_media_schema(choice.get("items")) for choice in _choices_in(schema))


def described(schema: Schema) -> str:
    """A schema in a few words, as a hint at what to type."""
    match schema:
        case _ if is_media_schema(schema) or is_media_schema(schema.get("items")):
            return "@PATH of an image or a PDF"
        case {"anyOf": choices}:
            return " | ".join(map(described, choices))
        case {"enum": values}:
            return " | ".join(map(str, values))
        case {"type": "array", "items": item}:
            return f"[{described(item)}, ...]"
        case {"properties": fields}:
            return "{" + ", ".join(f'"{k}": {described(v)}' for k, v in fields.items()) + "}"
        case {"type": "boolean"}:
            return "true | false"
        case {"type": "string"}:
            return "text"
        case _:
            return str(schema.get("type", "JSON"))


def names_a_file(word: str) -> bool:
    return word.startswith("@") and not word.startswith("@@")


def origin_of(word: str, subject: str) -> str:
    return f"{subject} ({word[1:]})" if names_a_file(word) else subject


def text_of(word: str, subject: str) -> str:
    if names_a_file(word):
        advice = f". For a leading @ in text, write @{word}"
        return read_text(_file_named(word), subject, if_absent=advice)
    if surrogate_in(word) is not None:
        encoding = sys.getfilesystemencoding()
        raise Refused(f"{subject} is not {encoding} text; save it as UTF-8 and pass it as @PATH")
    return word.removeprefix("@")


def read_text(file: Path | int, subject: str, if_absent: str = "") -> str:
    """Reads a path or a descriptor. A byte-order mark goes, and every line ends in `\\n`."""
    name = file if isinstance(file, Path) else "standard input"
    try:
        with open(file, encoding="utf-8-sig", closefd=isinstance(file, Path)) as stream:
            text = stream.read()
    except FileNotFoundError:
        raise Refused(f"{subject}: there is no file {name}{if_absent}") from None
    except OSError as error:
        raise Refused(f"{subject}: cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} has the byte 0x{error.object[error.start]:02X}"
    else:
        if "\0" not in text:
            return text
        cause = "it holds a NUL byte, as UTF-16 does"
    raise Refused(f"{subject}: {name} is not UTF-8 text: {cause}. Save it as UTF-8.")


def _read_media(file: Path, subject: str) -> Media:
    try:
        return Media.load(file)
    except FileNotFoundError:
        raise Refused(f"{subject}: there is no file {file}") from None
    except OSError as error:
        raise Refused(f"{subject}: cannot read {file}: {error.strerror}") from None
    except ValueError as error:
        raise Refused(f"{subject}: {error}") from None


def _file_named(word: str) -> Path:
    # A shell does not expand the ~ in name=@~/file. Unlike Path's, this cannot raise.
    return Path(os.path.expanduser(word[1:]))  # noqa: PTH111


def _choices_in(schema: Schema) -> list[Schema]:
    return list(schema.get("anyOf", [schema]))


def _types_in(schema: Schema) -> Iterator[str | None]:
    return (choice.get("type") for choice in _choices_in(schema))
