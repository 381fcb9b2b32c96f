"""A stored memory, as its host sees it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from os import PathLike
from typing import TYPE_CHECKING, TypeVar

from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.errors import Refused
from flowc.runtime.launching import as_json
from flowc.stdlib.memory.effects import stored_memories
from flowc.stdlib.memory.shelf import Remembered, Shelf

if TYPE_CHECKING:
    from flowc.flows import Flow
    from flowc.runtime.engine import Engine

T = TypeVar("T")


class StoredMemory:
    """One scope of a flow's long-term or entity memory, in an engine's store.

    Each method has an async twin whose name starts with `a`, and raises `Refused` if it cannot
    be carried out.
    """

    def __init__(
        self, engine: Engine, flow: Flow, name: str, scope: str | int | None = None
    ) -> None:
        if isinstance(flow, str | PathLike):
            raise TypeError(f"`StoredMemory` needs a Flow: pass flowc.load({str(flow)!r})")
        stored = stored_memories(flow.ir.graphs.values())
        if name not in stored:
            others = f"; they use: {', '.join(stored)}" if stored else ""
            raise Refused(f"the flow's agents use no long-term or entity memory {name}{others}")
        self._engine, self._memory, self._scope = engine, stored[name], as_json(scope, "the scope")

    async def aadd(self, *texts: str, entity: str | None = None) -> None:
        """Remember these texts. In an entity memory, they are facts about the `entity`."""
        if not all(isinstance(text, str) for text in (*texts, entity or "")):
            raise Refused('a memory holds text: write `add("one", "another")`')
        as_json([*texts, entity], "the text")
        await self._use(lambda shelf: shelf.remember(texts, entity))

    async def aitems(self) -> list[Remembered]:
        """All that it holds, from the least recently written to the most."""
        return await self._use(Shelf.items)

    async def aforget(self, *ids: str) -> None:
        """Forget the items with these ids."""
        if not all(isinstance(id, str) for id in ids):
            raise Refused("`forget` takes the ids of items: write `forget(item.id)`")
        as_json(list(ids), "the ids")
        await self._use(lambda shelf: shelf.forget(ids))

    async def aclear(self) -> None:
        """Forget everything in this scope."""
        await self._use(Shelf.clear)

    def add(self, *texts: str, entity: str | None = None) -> None:
        self._engine._core.background().run(self.aadd(*texts, entity=entity))

    def items(self) -> list[Remembered]:
        return self._engine._core.background().run(self.aitems())

    def forget(self, *ids: str) -> None:
        self._engine._core.background().run(self.aforget(*ids))

    def clear(self) -> None:
        self._engine._core.background().run(self.aclear())

    async def _use(self, action: Callable[[Shelf], Awaitable[T]]) -> T:
        resources = self._engine._core.worker().driver.resources
        try:
            return await action(Shelf(resources, self._memory, self._scope))
        except Fault as fault:
            raise Refused(str(fault)) from fault
