"""Tells an MCP server that a run no longer wants what it called for."""

from functools import partial

from flowc.binding import secrets, tools
from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import WITHDRAW_EFFECT
from flowc.compiler.ir.node import Json
from flowc.engine.effects import Invocation


def bind(binding: Binding) -> None:
    if WITHDRAW_EFFECT in binding.functions:
        binding.handlers[WITHDRAW_EFFECT] = partial(_withdraw, binding)


async def _withdraw(binding: Binding, arguments: dict[str, Json], invocation: Invocation) -> None:
    """A server that cannot be told does not stand in the way of the cancellation."""
    from flowc.stdlib.tools.mcp_calls import Calls
    from flowc.stdlib.tools.secrets import Keeper

    module, name, key = binding.program.module, arguments["tool"], arguments["key"]
    mcp, calls = module.tools[name].mcp, invocation.resources.get(Calls)
    assert mcp
    if key and not key.startswith(f"{invocation.run_id}/"):  # Of the run that this is a fork of.
        key = None
    if (key := calls.take_unfinished(invocation) or key) is None:
        return

    async def tell(_: dict[str, Json], lent: Invocation) -> None:
        await calls.cancel(mcp, tools._folder_of(binding.launch), key, lent.credentials)

    keeper = Keeper(module, secrets._vaults_of(binding.loans.get("credentials")), {})
    try:
        await keeper.guarded(name, tell)(arguments, invocation)
    except Exception as error:
        invocation.warn(f"the call of {name} may go on, as it could not be cancelled: {error}")
