"""Turns a diagnostic's advice into an edit, where the advice leaves nothing to decide."""

import re
from typing import Final, NamedTuple

from flowc.compiler.checker.codes import Code
from flowc.dsl.brackets import past_closer
from flowc.lsp.messages import Problem

_MEANT = re.compile(r"did you mean `([^`]+)`\?")
_WRITE = re.compile(r"write `(\w+|[=!]=|\.\w+\(\))`")
_SPELLINGS: Final = {
    **dict.fromkeys(["def", "fn", "func", "function", "workflow"], "flow"),
    **dict.fromkeys(["class", "struct", "interface"], "type"),
    **dict.fromkeys(["raise", "throw"], "fail"),
    **dict.fromkeys(["except", "rescue"], "catch"),
    **dict.fromkeys(["let", "var", "const", "val", "await", "async"], ""),
    "foreach": "for",
    "switch": "match",
    "default": "case _",
    "List": "list",
    "Dict": "dict",
    "//": "#",
    "++": " += 1",
    "--": " -= 1",
}
_FOREIGN: Final = ("E0015", Code.UNKNOWN_TYPE.number)
_RECEIVER = re.compile(r"(?<![\w.)\]])([^\W\d][\w.]*)\.$")


class Fix(NamedTuple):
    """Replaces some columns of the problem's line."""

    title: str
    start: int
    end: int
    text: str


def fix_for(problem: Problem, line: str) -> Fix | None:
    place = problem.place
    if problem.cause or place.start.line != place.end.line:
        return None
    start, end, help = place.start.column, place.end.column, problem.help or ""
    written = line[start:end]

    def change(text: str, start: int = start, end: int = end) -> Fix:
        title = f"Write `{text.strip()}`" if text else f"Remove `{written}`"
        return Fix(title, start, end, text)

    if meant := _MEANT.search(help) or _MEANT.search(problem.message):
        word = written.strip("\"'").rpartition("/")[2]
        is_the_culprit = re.search(rf"""[`"'/]{re.escape(word)}[`"']""", problem.message)
        if not word or not is_the_culprit or problem.message.startswith(f"`{word}` has no"):
            return None
        at = start + written.rindex(word)
        return change(meant[1], at, at + len(word))
    if problem.code == Code.SPACED_SLOT.number and re.fullmatch(r"\{.*\}", written):
        return change(f"{{{written[1:-1].strip()}}}")
    if exact := _WRITE.fullmatch(help):
        text = exact[1].strip(".()")
        if text.isidentifier() and not written[:1].isalpha():  # `a&&b` needs its spaces.
            text = " " * bool(re.match(r"[\w)\]\"']", line[start - 1 : start])) + text
            text += " " * (line[end : end + 1] != " ")
        return change(text)
    if problem.code in _FOREIGN and written in _SPELLINGS and help:
        text = _SPELLINGS[written]
        return change(text, end=end if text else len(line) - len(line[end:].lstrip()))
    if written == ":" and "`=`" in problem.message:
        return change(" =" if "property" in problem.message else "=")
    if receiver := _RECEIVER.search(line[:start]):
        if help == "write `len(x)`":
            past = end + 2 * line.startswith("()", end)
            return change(f"len({receiver[1]})", receiver.start(), past)
        is_statement = not line[: receiver.start()].strip() and "." not in receiver[1]
        if is_statement and "`xs += " in help and line.startswith("(", end):
            past = past_closer(line, end)
            if line[past - 1] == ")":
                added = line[end + 1 : past - 1]
                return change(
                    f" += [{added}]" if "[x]" in help else f" += {added}", start - 1, past
                )
    return None
