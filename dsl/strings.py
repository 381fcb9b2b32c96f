"""Strings and templates: from an opening quote to the text and the slots inside.

A slot is parsed where it stands in the source, so its spans need no correction, and it ends where
its expression does, whatever quotes and braces that holds. Indentation is measured on the lines as
they were written, so an escaped `\\n` or `\\t` is never taken for layout.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from lark import Token

from flowc.dsl.codes import Code, Mistake
from flowc.dsl.escapes import read_escape
from flowc.dsl.parse_tree import Branch, extent, token_at

# Given the offset of a `{`, and whether lines may break: the expression, and where it stopped.
SlotReader: TypeAlias = Callable[[int, bool], tuple[Branch, int]]

LITERAL_BRACE = 'a `{` in a string opens a slot; for the character itself write `{{`, or use r"..."'

_ORDINARY = re.compile(r"""[^\\{}\n"']+|.""")
_INDENT = re.compile(r"[ \t]*")
_FORMAT = re.compile(r"""(?::((?:["'](?=[<>=^])|[^{}\n"'])*))?([{}]?)""")
_PASTED_JSON = re.compile(
    r"""\s | \\[nrt\n] | \}
    | (["']) (?:\\.|(?!\1)[^\\\n])*+ \1 \s* :
    | (\\["']) (?:(?!\2)\\.|[^\\\n])*+ \2 \s* :""",
    re.VERBOSE,
)
# Tells `"{", ".join(xs)}"` from `"{" + body + "}"`.
_STRING_IN_USE = re.compile(r"""(["'])(?:\\.|(?!\1)[^\\\n])*+\1(?:\.\w+\(| +(?:if|in|\*) )""")


@dataclass(slots=True)
class _Line:
    indent: str
    parts: list[str | Branch] = field(default_factory=list)
    ending: str = ""


class StringReader:
    """Reads one string. With no `read_slot`, braces are ordinary text."""

    def __init__(self, text: str, opener: Token, read_slot: SlotReader | None) -> None:
        prefix = opener.rstrip("\\\"'").lower()
        self._text = text
        self._opener = opener
        self._quote = opener[len(prefix) :]
        self._tripled = len(self._quote) == 3
        self._raw = "r" in prefix
        self._read_slot = None if prefix == "r" else read_slot
        self._at = extent(opener)[1]
        self._lines: list[_Line] = []
        self._literal_braces: list[str] = []  # the `{` and `{{` that are still open

    def read(self) -> tuple[list[str | Branch], int]:
        """The text and the slots, in order, and the offset past the closing quote."""
        self._start_line()
        while not self._text.startswith(self._quote, self._at):
            self._read_part()
        if self._tripled:
            _dedent(self._lines)
        parts = [part for line in self._lines for part in (line.indent, *line.parts, line.ending)]
        return parts, self._at + len(self._quote)

    def _read_part(self) -> None:
        match self._text[self._at : self._at + 1]:
            case "\n" if self._tripled:
                self._lines[-1].ending = "\n"
                self._at += 1
                self._start_line()
            case "\n" | "":
                raise self._unclosed()
            case "\\":
                self._read_backslash()
            case "{" if self._read_slot:
                self._read_opening_brace(self._read_slot)
            case "}" if self._read_slot:
                self._read_closing_brace()
            case _:
                self._keep(self._match(_ORDINARY)[0])

    def _start_line(self) -> None:
        indent = self._match(_INDENT)[0]
        self._lines.append(_Line(indent))
        self._at += len(indent)

    def _read_backslash(self) -> None:
        following = self._text[self._at + 1 : self._at + 2]
        if self._raw:
            escaped = following in ("\\", '"', "'") or (following == "\n" and not self._tripled)
            self._keep("\\" + following if escaped else "\\")
        elif following == "\n":
            self._add("", self._at + 2)
            self._start_line()
        else:
            self._add(*read_escape(self._text, self._at))

    def _read_opening_brace(self, read_slot: SlotReader) -> None:
        if self._text.startswith("{{", self._at):
            self._literal_braces.append("{{")
            self._add("{", self._at + 2)
        elif _PASTED_JSON.match(self._text, self._at + 1) or self._ends_string(self._at + 1):
            self._literal_braces.append("{")
            self._keep("{")
        else:
            slot = self._slot(read_slot)
            self._add(slot, slot.end)

    def _read_closing_brace(self) -> None:
        opened = self._literal_braces.pop() if self._literal_braces else "{{"
        doubled = opened == "{{" and self._text.startswith("}}", self._at)
        self._add("}", self._at + 1 + doubled)

    def _ends_string(self, at: int) -> bool:
        return self._text.startswith(self._quote, at) and not _STRING_IN_USE.match(self._text, at)

    def _slot(self, read_slot: SlotReader) -> Branch:
        start = self._at
        value, self._at = read_slot(start, self._tripled)
        tail = self._match(_FORMAT)
        if tail[2] == "{":
            advice = "write the format out, as in `{price:8.2f}`, or pad with `.rjust(width)`"
            message = "a format cannot hold a slot"
            raise Mistake(Code.BAD_SLOT, message, *tail.span(2), advice)
        if not tail[2]:
            raise unclosed_slot(start)
        opener = token_at("LBRACE", "{", start, start + 1)
        return Branch("slot", [opener, value, token_at("FORMAT", tail[1] or "", *tail.span())])

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str]:
        found = pattern.match(self._text, self._at)
        assert found, "these patterns match anywhere in a line"
        return found

    def _keep(self, written: str) -> None:
        self._add(written, self._at + len(written))

    def _add(self, part: str | Branch, end: int) -> None:
        self._lines[-1].parts.append(part)
        self._at = end

    def _unclosed(self) -> Mistake:
        advice = f"end it with `{self._quote}`"
        if not self._tripled:
            advice += "; a string of several lines takes tripled quotes"
        message = "this string is never closed"
        return Mistake(Code.UNCLOSED_STRING, message, *extent(self._opener), advice)


def unclosed_slot(start: int) -> Mistake:
    return Mistake(Code.BAD_SLOT, "this slot is never closed", start, start + 1, LITERAL_BRACE)


def _dedent(lines: list[_Line]) -> None:
    # Text that touches the opening quotes says nothing about the margin of the lines below.
    measured = lines if lines[0].indent else lines[1:]
    margin = os.path.commonprefix([line.indent for line in measured if line.parts])  # noqa: RUF071
    for line in lines:
        line.indent = line.indent.removeprefix(margin) if line.parts else ""
    if len(lines) > 1 and not lines[0].parts:
        del lines[0]
    if len(lines) > 1 and not lines[-1].parts:
        del lines[-1]
        lines[-1].ending = ""
