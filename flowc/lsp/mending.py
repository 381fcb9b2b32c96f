"""Parses a half-written file, by blanking what does not parse. Whatever is kept stays in place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Final

from flowc.compiler.checker.codes import Code
from flowc.dsl import codes, syntax
from flowc.dsl.diagnostics import CompileError, Diagnostic
from flowc.dsl.parser import parse
from flowc.dsl.source import Source

_MOST_REPAIRS: Final = 12
"""Of one declaration. Past this it is blanked whole."""
_LINES_BACK: Final = 4
"""A mistake may be noticed only some lines after it is made."""

_TRIPLED = r"""(?P<tripled>"{3}|'{3})(?s:\\.|(?!(?P=tripled)).)*+(?P=tripled)"""
_TEXT = re.compile(rf"""\#.*|{_TRIPLED}|(?P<quote>["'])(?:\\.|(?!(?P=quote)).)*+(?P=quote)?""")
_DECLARATION = re.compile(
    r"""^(?=(?:flow|tool|type|from|test)[ ]+[\w"']
    |(?!(?:if|elif|match|case|loop|machine|state|catch|return)\b)\w+[ ]+\w+[ ]*\{)""",
    re.MULTILINE | re.VERBOSE,
)
_LACKS_OPERAND = re.compile(
    r"[\s}]*(?=(?:if|elif|for|match|case)\b)"
    r".*(?:[-=<>+*/%|&]|\b(?:in|and|or|not|is|if|elif|match|case)) *\{\s*"
)
_HEADERS: Final = {
    "flow": "flow _() {",
    "test": 'test "" {',
    "type": "type _ {",
    "state": "state _ {",
    "case": "case _ {",
    "match": "match _ {",
    "machine": "machine {",
    "loop": "loop {",
    "for": "for _ in _ {",
}
_OF_A_LOST_NAME: Final = {
    code.number
    for code in (
        Code.UNKNOWN_NAME,
        Code.UNKNOWN_TYPE,
        Code.UNKNOWN_FIELD,
        Code.UNKNOWN_STATE,
        Code.NOT_IMPORTABLE,
        Code.WRONG_ARGUMENT,
        Code.UNSET,
        Code.UNUSED,
        Code.UNREACHABLE_STATE,
    )
}
_OF_A_LOST_LINE: Final = {
    code.number
    for code in (
        Code.MISSING_RETURN,
        Code.MISSING_YIELD,
        Code.MISSING_OPTION,
        Code.MISPLACED_JUMP,
        Code.MATCH_GAP,
        Code.STATE_FALLS_OFF,
        Code.EMPTY,
        Code.CONSTANT_CONDITION,
        Code.UNSENT,
    )
}


@dataclass(frozen=True)
class Mended:
    file: syntax.File
    mistakes: tuple[Diagnostic, ...] = ()
    lost_lines: frozenset[int] = frozenset()
    lost_words: frozenset[str] = frozenset()
    damaged: tuple[range, ...] = ()
    """The lines of each declaration that had a mistake."""

    def explains(self, diagnostic: Diagnostic) -> bool:
        """Whether the checker may say this only because of what was blanked."""
        span = diagnostic.span
        if diagnostic.code in _OF_A_LOST_NAME and self.lost_words:
            line = span.source.text.split("\n")[span.line - 1]
            if line[span.column - 1 : span.end_column - 1] in self.lost_words:
                return True
        if span.source.name != self.file.source.name:
            return False
        is_damaged = any(span.line in lines for lines in self.damaged)
        return span.line in self.lost_lines or (is_damaged and diagnostic.code in _OF_A_LOST_LINE)


def mend(source: Source) -> Mended:
    try:
        return Mended(parse(source))
    except CompileError as error:
        first = error.diagnostics[0]
    nothing = Mended(syntax.File((), (), source), (first,))
    if first.code in (codes.Code.NOT_UTF8, codes.Code.TOO_LARGE):
        return nothing
    parts, mistakes, damaged = [], list[Diagnostic](), []
    for above, written in declarations_in(source.text):
        text, found = mended_text(written)
        parts.append(text)
        mistakes += (_moved(mistake, source, above) for mistake in found)
        if found:
            damaged.append(range(above + 1, above + written.rstrip().count("\n") + 2))
    text = "".join(parts)
    pairs = enumerate(zip(source.text.split("\n"), text.split("\n"), strict=True), 1)
    lost = {number: old for number, (old, new) in pairs if not new.startswith(_code(old))}
    words = frozenset(re.findall(r"\w+", "\n".join(lost.values())))
    try:
        file = parse(Source(source.name, text))
    except CompileError:
        return nothing
    return Mended(file, tuple(mistakes) or (first,), frozenset(lost), words, tuple(damaged))


def declarations_in(text: str) -> Iterator[tuple[int, str]]:
    """Stretches that can be parsed apart, each with the number of lines above it."""
    starts = {found.start() for found in _DECLARATION.finditer(masked(text))}
    above = 0
    for start, end in pairwise([*sorted({0, *starts}), len(text)]):
        yield above, text[start:end]
        above += text.count("\n", start, end)


def masked(text: str) -> str:
    """Comments become spaces, and strings become quotes, so that no bracket in them counts."""

    def mask(found: re.Match[str]) -> str:
        return re.sub(".", " " if found[0].startswith("#") else '"', found[0])

    return _TEXT.sub(mask, text)


def mistake_in(text: str) -> Diagnostic | None:
    try:
        parse(Source("", text))
    except CompileError as error:
        return error.diagnostics[0]
    return None


@lru_cache(maxsize=4096)
def mended_text(text: str) -> tuple[str, tuple[Diagnostic, ...]]:
    """One declaration, with as many lines as before, and the mistakes that it had."""
    found: list[Diagnostic] = []
    original, mistake = text.split("\n"), mistake_in(text)
    for _ in range(_MOST_REPAIRS):
        if not mistake:
            break
        lines, at = text.split("\n"), mistake.span.line - 1
        if not found or lines[at] == original[at]:
            found.append(mistake)
        attempts = ("\n".join(each) for each in _repairs(lines, mistake))
        outcomes = ((attempt, mistake_in(attempt)) for attempt in attempts if attempt != text)
        better = (it for it in outcomes if not it[1] or _is_past(it[1], mistake))
        if not (best := next(better, None)):
            break
        text, mistake = best
    return "\n" * text.count("\n") if mistake else text, tuple(found)


def _is_past(later: Diagnostic, earlier: Diagnostic) -> bool:
    # An unclosed bracket is reported where it opens, once all that it holds has been read.
    def progress(mistake: Diagnostic) -> tuple[bool, int]:
        return mistake.code == codes.Code.UNCLOSED_BRACKET, mistake.span.line

    if earlier.code == codes.Code.UNCLOSED_BRACKET:
        return later.span.line != earlier.span.line
    return progress(later) > progress(earlier)


def _repairs(lines: list[str], mistake: Diagnostic) -> Iterator[list[str]]:
    """Versions of the lines that may be rid of the mistake, the least lossy first."""
    code, at = masked("\n".join(lines)).split("\n"), mistake.span.line - 1
    for number in range(at, -1, -1):
        if _LACKS_OPERAND.fullmatch(code[number]):  # Its block has been read as a dict.
            yield from _without(lines, code, number)
    if mistake.code == codes.Code.UNCLOSED_BRACKET and code[at].rstrip().endswith("{"):
        last = _last_inside(code, at)
        yield [*lines[:last], lines[last][: len(code[last].rstrip())] + "}", *lines[last + 1 :]]
    written = [number for number in range(at, -1, -1) if code[number].strip()]
    for number in written[:_LINES_BACK]:
        yield from _without(lines, code, number)
    margin = _indent(code[at])
    for number in written[1:]:
        if _indent(code[number]) < margin:
            margin = _indent(code[number])
            yield from _without(lines, code, number)


def _without(lines: list[str], code: list[str], at: int) -> Iterator[list[str]]:
    def instead(text: str, until: int = at) -> list[str]:
        blanks = [""] * (until - at)
        return [*lines[:at], lines[at][: _indent(code[at])] + text, *blanks, *lines[until + 1 :]]

    line, last = code[at].strip(), _last_inside(code, at)
    if line.endswith("{"):  # A stand-in for a header saves its block.
        if line.startswith("}"):
            yield from (instead(f"}} {clause} {{") for clause in ("elif _", "catch"))
        elif _indent(code[at]) or line.split()[0] in _HEADERS:
            yield instead(_HEADERS.get(line.split()[0], "if _ {"))
    elif line.startswith("}") and line != "}":
        yield instead("}")
    if last == at and not line.endswith("{"):
        yield instead("")
        return
    after = next((n for n in range(last + 1, len(code)) if code[n].strip()), None)
    if after and _indent(code[after]) == _indent(code[at]) and code[after].lstrip()[0] in ")]}":
        yield instead("", after)
    yield instead("", last)


def _last_inside(code: list[str], at: int) -> int:
    """The last of the lines that hang from this one, going by their indentation."""
    last = at
    for number in range(at + 1, len(code)):
        if code[number].strip():
            if _indent(code[number]) <= _indent(code[at]) and not _continues(code, last, number):
                break
            last = number
    return last


def _continues(code: list[str], last: int, number: int) -> bool:
    """Whether a string of several lines runs on into this one."""
    return code[number].startswith('"') and code[last].endswith('"')


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _code(line: str) -> str:
    return line[: len(masked(line).rstrip())]


def _moved(mistake: Diagnostic, source: Source, down: int) -> Diagnostic:
    span = mistake.span
    moved = replace(span, source=source, line=span.line + down, end_line=span.end_line + down)
    return replace(mistake, span=moved)
