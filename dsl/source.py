"""Source text, and places in it."""

import codecs
import re
from bisect import bisect_right
from dataclasses import field
from pathlib import Path

from flowc.dsl.codes import Code, Mistake
from flowc.dsl.diagnostics import CompileError, Diagnostic
from flowc.dsl.nodes import frozen

MAX_CHARACTERS = 2_000_000
MAX_BYTES = 4 * MAX_CHARACTERS + len(codecs.BOM_UTF8)

_SAVE_AS_UTF8 = "save the file as UTF-8"
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")


@frozen
class Source:
    """A program's text, with no byte-order mark and with `\\n` line ends."""

    name: str
    text: str = field(repr=False)


@frozen
class Span:
    """A stretch of a source. Lines and columns count from 1; the end is exclusive."""

    source: Source
    line: int
    column: int
    end_line: int
    end_column: int


class Locator:
    """Turns offsets into lines and columns."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._line_starts = [0, *(newline.end() for newline in re.finditer("\n", source.text))]

    def span(self, start: int, end: int) -> Span:
        return Span(self._source, *self._place(start), *self._place(end))

    def _place(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1


def source_of(text: str, name: str) -> Source:
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def read_source(path: Path, name: str) -> Source:
    """Raises `CompileError` unless the file is UTF-8 text within the size limit."""
    with path.open("rb") as file:
        return decode_source(file.read(MAX_BYTES + 1), name)


def decode_source(data: bytes, name: str) -> Source:
    """Raises `CompileError` unless `data` is UTF-8 text within the size limit."""
    if len(data) > MAX_BYTES:
        raise refusal(Source(name, ""), _too_large())
    try:
        source = source_of(data.decode("utf-8"), name)
    except UnicodeDecodeError as error:
        raise _undecodable(data, error.start, name) from None
    require_text(source)
    return source


def require_text(source: Source) -> None:
    """Refuses a source that is too large, or that holds what no text file does."""
    if len(source.text) > MAX_CHARACTERS:
        raise refusal(Source(source.name, ""), _too_large())
    if found := _NOT_TEXT.search(source.text):
        cause = "a NUL byte, as UTF-16 does" if found[0] == "\0" else "a lone surrogate"
        message = f"this is not UTF-8 text: it holds {cause}"
        raise refusal(source, Mistake(Code.NOT_UTF8, message, *found.span(), _SAVE_AS_UTF8))


def refusal(source: Source, mistake: Mistake) -> CompileError:
    span = Locator(source).span(mistake.start, mistake.end)
    return CompileError([Diagnostic(mistake.code.value, mistake.message, span, mistake.help)])


def _too_large() -> Mistake:
    message = f"the source is too large: the limit is {MAX_CHARACTERS:,} characters"
    advice = 'split it, and join the parts with `from "part.flow" import name`'
    return Mistake(Code.TOO_LARGE, message, 0, 0, advice)


def _undecodable(data: bytes, at: int, name: str) -> CompileError:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        cause, shown = "it starts with a UTF-16 byte-order mark", Source(name, "")
    else:
        cause = f"the byte 0x{data[at]:02X} is not valid here"
        shown = source_of(data.decode("utf-8", "replace"), name)
    start = len(source_of(data[:at].decode("utf-8"), name).text)
    message = f"this is not UTF-8 text: {cause}"
    return refusal(shown, Mistake(Code.NOT_UTF8, message, start, start + 1, _SAVE_AS_UTF8))
