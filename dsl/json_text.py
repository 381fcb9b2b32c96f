"""JSON as literals, lists and dicts of the syntax tree, so that a mistake in it has a place."""

import json
import math
import re
from collections.abc import Iterator

from flowc.dsl import syntax as s
from flowc.dsl.codes import Code, Mistake
from flowc.dsl.numerals import INTEGERS
from flowc.dsl.source import Locator, Source, refusal

MAX_DEPTH = 32

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]|[^][{}",:\s]+')
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LONGEST_INTEGER = len(str(INTEGERS.start))
_TOO_DEEP = f"this JSON nests more than {MAX_DEPTH} deep"


def parse_json(source: Source) -> s.Expr:
    """Raises `CompileError`, with one diagnostic, unless `source` is one JSON value."""
    try:
        _require_well_formed(source.text)
        tokens = _TOKEN.finditer(source.text)
        return _value(next(tokens), tokens, Locator(source), 0)
    except Mistake as mistake:
        raise refusal(source, mistake) from None


def _require_well_formed(text: str) -> None:
    if not text.strip():
        raise Mistake(Code.UNEXPECTED, "this is not JSON: the file is empty", 0, 0)
    try:
        json.loads(text, parse_int=str)
    except RecursionError:
        raise Mistake(Code.TOO_DEEP, _TOO_DEEP, 0, 0) from None
    except json.JSONDecodeError as error:
        at = error.pos
        if "trailing comma" in error.msg:  # Python 3.13 points at it, and earlier ones past it.
            at = len(text) - len(text[at + 1 :].lstrip())
        before, after = text[:at].rstrip(), text[at:]
        cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
        if after.startswith(("//", "/*", "#")):
            cause = "JSON has no comments"
        elif before.endswith(",") and after.startswith(("]", "}")):
            cause = "a trailing comma is not allowed"
        elif after.startswith("\n"):
            cause = "a string ends on its own line; write `\\n` for a line break"
        message = f"this is not JSON: {cause}"
        raise Mistake(Code.UNEXPECTED, message, at, at + 1) from None


def _value(
    first: re.Match[str], rest: Iterator[re.Match[str]], locator: Locator, depth: int
) -> s.Expr:
    if first[0] not in ("[", "{"):
        return s.Literal(_scalar(first), span=locator.span(*first.span()))
    if depth == MAX_DEPTH:
        raise Mistake(Code.TOO_DEEP, _TOO_DEEP, *first.span())
    parts: list[s.Expr] = []
    keys: set[s.Expr] = set()
    while (token := next(rest))[0] not in ("]", "}"):
        parts.append(part := _value(token, rest, locator, depth + 1))
        if first[0] == "{" and len(parts) % 2:
            if part in keys:
                raise Mistake(Code.UNEXPECTED, f"the key {token[0]} is given twice", *token.span())
            keys.add(part)
    span = locator.span(first.start(), token.end())
    if first[0] == "[":
        return s.ListDisplay(tuple(parts), span=span)
    return s.DictDisplay(tuple(zip(parts[::2], parts[1::2], strict=True)), span=span)


def _scalar(token: re.Match[str]) -> bool | int | float | str | None:
    is_huge = token[0].lstrip("-").isdigit() and len(token[0]) > _LONGEST_INTEGER
    value: bool | int | float | str | None = math.inf if is_huge else json.loads(token[0])
    match value:
        case str() if _SURROGATE.search(value):
            message = "this string holds a lone surrogate, which is only half a character"
            raise Mistake(Code.BAD_ESCAPE, message, *token.span())
        case int() | float() if not math.isfinite(value) or (
            isinstance(value, int) and value not in INTEGERS
        ):
            message = "a number must be a 64-bit integer or a finite float"
            raise Mistake(Code.OUT_OF_RANGE, message, *token.span())
    return value
