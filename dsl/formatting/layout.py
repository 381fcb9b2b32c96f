"""Text with places where it may break, and fitting it to a width.

This is Wadler's "prettier printer": a group is set on one line if it fits, and otherwise each of
its own breaks starts a new line.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeAlias

WIDTH = 100
INDENT = "  "


@dataclass(frozen=True, slots=True)
class Break:
    flat: str
    """What stands here if the line goes on."""


@dataclass(frozen=True, slots=True)
class IfBroken:
    text: str


@dataclass(frozen=True, slots=True)
class Aside:
    """Text that counts for no width, and that breaks every group around it."""

    text: str


class _Nest:
    def __init__(self, *parts: Layout) -> None:
        self.parts = parts
        self.must_break: bool = _must_break(parts)


class Indented(_Nest):
    """Parts whose new lines start one level further in."""


class Group(_Nest):
    """Parts whose breaks are taken all together, or not at all."""


Layout: TypeAlias = "str | Break | IfBroken | Aside | Indented | Group | list[Layout]"

SPACE, JOINT, FORCE = Break(" "), Break(""), Aside("")


class _Task(NamedTuple):
    layout: Layout
    depth: int
    is_broken: bool


def rendered(layout: Layout) -> str:
    written: list[str] = []
    column = 0
    tasks = [_Task(layout, 0, True)]
    while tasks:
        task = tasks.pop()
        if isinstance(task.layout, Group) and task.is_broken and not task.layout.must_break:
            flat = task._replace(is_broken=False)
            task = flat if _fits(flat, tasks, column) else task
        if isinstance(task.layout, Break) and task.is_broken:
            if written and written[-1].isspace():  # A blank line has no indentation.
                written[-1] = "\n"
            written.append("\n" + INDENT * task.depth)
            column = len(INDENT) * task.depth
        elif text := _expand(task, tasks):
            written.append(text)
            column = _column_after(text, column)
    return "".join(written)


def _fits(flat: _Task, rest: list[_Task], column: int) -> bool:
    """Whether the group fits, with whatever follows it before the line can next break."""
    for first in chain([flat], reversed(rest)):
        tasks = [first]
        while tasks:
            task = tasks.pop()
            if isinstance(task.layout, Aside) or (
                isinstance(task.layout, Break) and task.is_broken
            ):
                return True
            text = _expand(task, tasks)
            if column + len(text.partition("\n")[0]) > WIDTH:
                return False
            column = _column_after(text, column)
    return True


def _expand(task: _Task, tasks: list[_Task]) -> str:
    """The task's text. If it has parts instead, they become tasks."""
    layout, depth, is_broken = task
    match layout:
        case str(text) | Aside(text) | Break(text):
            return text
        case IfBroken(text):
            return text if is_broken else ""
        case list():
            tasks += (_Task(part, depth, is_broken) for part in reversed(layout))
        case Group():
            tasks += (_Task(part, depth, is_broken) for part in reversed(layout.parts))
        case Indented():
            tasks += (_Task(part, depth + 1, is_broken) for part in reversed(layout.parts))
    return ""


def _column_after(text: str, column: int) -> int:
    _, newline, last_line = text.rpartition("\n")
    return len(last_line) + (0 if newline else column)


def _must_break(parts: Iterable[Layout]) -> bool:
    return any(
        _must_break(part)
        if isinstance(part, list)
        else isinstance(part, Aside) or (isinstance(part, _Nest) and part.must_break)
        for part in parts
    )
