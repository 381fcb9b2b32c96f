"""What the checker learns on its way and then throws away, kept for an editor that asks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flowc.compiler.checker.context import Compilation
    from flowc.compiler.checker.symbols import Namespace
    from flowc.compiler.ir.types import Type
    from flowc.dsl.syntax import Name

RECORDER: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


class Recorder:
    """Its tables go by the identity of a name in the tree.

    A loop's body is checked until its types settle, so the last word on a name is the true one.
    """

    def __init__(self) -> None:
        self.compilation: Compilation | None = None
        self.namespaces: list[Namespace] = []
        """The entry file's comes last."""
        self.variables: dict[int, Type] = {}
        self.fields: dict[int, tuple[Type, Type]] = {}
        """The type of the owner, and that of the field."""
        self.settings: dict[int, Type] = {}
        self.choices: dict[int, dict[str, tuple[str, Type | None]]] = {}
        """For a name that is unknown: the words that could stand there, each with its kind."""

    def offer(self, name: Name, kind: str, words: Iterable[str]) -> None:
        types = words if isinstance(words, Mapping) else {}
        offered = {word: (kind, types.get(word)) for word in words}
        self.choices.setdefault(id(name), {}).update(offered)


@contextmanager
def recording() -> Iterator[Recorder]:
    """Records the first program that is checked inside. Its Python may compile others."""
    recorder = Recorder()
    token = RECORDER.set(recorder)
    try:
        yield recorder
    finally:
        RECORDER.reset(token)
