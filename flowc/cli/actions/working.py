"""What `deploy` and `worker` do."""

import asyncio
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from typing import TypeAlias

from flowc import serving
from flowc.cli.shell import Shell
from flowc.cli.wording.phrases import counted, moment
from flowc.runtime.engine import Engine
from flowc.serving import Keeper

Keeping: TypeAlias = Callable[[Engine], Keeper]


def deploy(shell: Shell, path: str) -> None:
    with shell.engine() as engine:
        deployed = serving.deploy(engine, path)
    if shell.as_json:
        shell.results.write_json([asdict(deployment) for deployment in deployed])
    else:
        rows = ([it.name, str(it.version), moment(it.deployed_at)] for it in deployed)
        shell.results.table(("FLOW", "VERSION", "SINCE"), rows)


def keeping(max_runs: int, grace: float, stall_after: float, queues: Sequence[str] = ()) -> Keeping:
    return partial(Keeper, max_runs=max_runs, grace=grace, stall_after=stall_after, queues=queues)


def set_up(shell: Shell, engine: Engine, folder: str | None) -> None:
    engine.list(1)  # A file that is no store is refused now, not complained of for ever.
    if folder:
        deployed = serving.deploy(engine, folder)
        names = ", ".join(f"{it.name} v{it.version}" for it in deployed)
        shell.messages.say(f"Deployed {counted(len(deployed), 'flow')}: {names}")


def work(
    shell: Shell, folder: str | None, model: str | None, metrics_port: int | None, keep: Keeping
) -> None:
    with ExitStack() as stack:
        engine = stack.enter_context(shell.engine(model=model))
        keeper = keep(engine)
        if metrics_port:
            from flowc.telemetry import Metrics

            stack.callback(Metrics(engine).serve(metrics_port))
        set_up(shell, engine, folder)
        asyncio.run(_until_told_to_stop(shell, engine, keeper))


async def _until_told_to_stop(shell: Shell, engine: Engine, keeper: Keeper) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    is_stopping = False

    def on_signal(number: int, _: object) -> None:
        """Not the loop's own kind of handler, which a tool that blocks the loop would hold up."""
        nonlocal is_stopping
        if is_stopping:
            os._exit(128 + number)
        is_stopping = True
        loop.call_soon_threadsafe(stop.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, on_signal)
    async with engine, keeper:
        where = f", with Temporal at {shell.temporal}" if engine._core.serves_temporal else ""
        shell.messages.say(f"Working on {engine._core.store}{where}.")
        await stop.wait()
        shell.messages.say("Letting the calls in flight finish. A second signal ends at once.")
