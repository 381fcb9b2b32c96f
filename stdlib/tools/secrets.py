"""Hands one run's secrets to its tools, and keeps them out of whatever any tool gives back."""

import asyncio
import logging
import os
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import plain
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.redaction import DISTINCTIVE, Redactor
from flowc.engine.effects import Failure, Handler, Invocation, NotProvided
from flowc.stdlib.tools.failures import fault_of
from flowc.stdlib.tools.python import in_thread

logger = logging.getLogger("flowc")


class Keeper:
    """`vaults` are asked in order, for declared names only, and then the environment."""

    def __init__(
        self, module: Module, vaults: Sequence[Mapping[str, str]], private: Mapping[str, Any]
    ) -> None:
        self._module, self._vaults, self._private = module, vaults, private
        self._redactor = Redactor()
        self._learning, self._has_learnt = asyncio.Lock(), False

    def guarded(self, tool: str, handler: Handler) -> Handler:
        async def handle(arguments: dict[str, Json], invocation: Invocation) -> Json:
            try:
                lent = self._lend(invocation, await self._credentials_for(tool, invocation))
                with self._redactor.guarding_logs():
                    result = await handler(arguments, lent)
                invocation.result_is_plain = True
                return self._clean_result(tool, result if lent.result_is_plain else plain(result))
            except Failure as failure:
                fault: Exception = Failure(self._redactor.value(failure.error))
            except Exception as error:
                fault = self._clean_error(error)
            raise fault  # Out here, it has no link to the exception that it stands for.

        return handle

    async def _credentials_for(self, tool: str, invocation: Invocation) -> dict[str, str]:
        """They are read for each call, so that a vault can rotate them."""
        await self._learn_all()
        names = self._module.tools[tool].credentials
        found = await self._find(names)
        if missing := [name for name in names if name not in found]:
            message = (
                f"the tool {tool} needs the credential {missing[0]}: set that environment variable,"
                f' or pass credentials={{"{missing[0]}": ...}} from Python'
            )
            if invocation.agent:  # Otherwise only the model would hear of it.
                invocation.warn(message)
            raise NotProvided(message)
        return found

    async def _learn_all(self) -> None:
        """A tool can come upon another's secret, as in a file, before that other has run."""
        async with self._learning:
            if self._has_learnt:
                return
            self._redactor.add(s for s in _strings_in(self._private) if len(s) >= DISTINCTIVE)
            for name in {name for tool in self._module.tools.values() for name in tool.credentials}:
                with suppress(Exception):  # It is raised again for the tool that needs this one.
                    await self._find([name])
            self._has_learnt = True

    async def _find(self, names: Sequence[str]) -> dict[str, str]:
        may_block = names and any(type(vault) is not dict for vault in self._vaults)
        found: dict[str, str] = (
            await in_thread(partial(self._read, names)) if may_block else self._read(names)
        )
        self._redactor.add(found.values())
        return found

    def _read(self, names: Iterable[str]) -> dict[str, str]:
        found = {}
        for name in names:
            values = (vault.get(name) for vault in (*self._vaults, os.environ))
            value: object = next((value for value in values if value is not None), "")
            if not isinstance(value, str):
                raise TypeError(f"the credential {name} must be a str, not {type(value).__name__}")
            if value:
                found[name] = value
        return found

    def _lend(self, invocation: Invocation, credentials: Mapping[str, str]) -> Invocation:
        hide = self._redactor
        return Invocation(
            invocation.run_id,
            invocation.idempotency_key,
            stream=lambda text: invocation.stream(hide.text(text)),
            spent=invocation.spent,
            progress=lambda value: invocation.progress(hide.value(plain(value))),
            warn=lambda message: invocation.warn(hide.text(message)),
            agent=invocation.agent,
            resources=invocation.resources,
            credentials=credentials,
            private=self._private,
            read_cells=invocation.read_cells,
        )

    def _clean_result(self, tool: str, result: Json) -> Json:
        if (clean := self._redactor.value(result)) == result:
            return result
        subject = f"the result of `{tool}`, with its secrets hidden"
        return build_check(self._module.tools[tool].returns, self._module.types, subject)(clean)

    def _clean_error(self, error: Exception) -> Fault:
        fault, hide = fault_of(error), self._redactor.text
        clean = Fault(
            hide(fault.kind),
            hide(str(fault)),
            transient=fault.transient,
            retry_after=fault.retry_after,
        )
        if logger.isEnabledFor(logging.DEBUG):
            clean.add_note(hide("".join(traceback.format_exception(error))))
        return clean


def _strings_in(private: Mapping[str, Any]) -> Iterator[str]:
    """Other objects, such as a connection, are not looked into."""
    pending, seen = list(private.values()), set()
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, dict | list | tuple | set | frozenset) and id(value) not in seen:
            seen.add(id(value))
            pending += value.values() if isinstance(value, dict) else value
