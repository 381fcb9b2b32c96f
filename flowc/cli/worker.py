"""`flowc worker`, and the options that it shares with `flowc serve`."""

from collections.abc import Callable
from typing import TypeVar

from click import FloatRange, IntRange, argument, command, option

from flowc.cli.options import model_option, store_option
from flowc.cli.shell import open_shell
from flowc.serving import GRACE_SECONDS, MAX_RUNS, STALL_SECONDS

F = TypeVar("F", bound=Callable[..., object])

_max_runs_option = option(
    "--max-runs",
    type=IntRange(min=1),
    default=MAX_RUNS,
    metavar="N",
    help=f"How many runs to take up at once. By default, {MAX_RUNS}.",
)
_grace_option = option(
    "--grace",
    type=FloatRange(min=0),
    default=GRACE_SECONDS,
    metavar="SECONDS",
    help=f"How long calls in flight may take after SIGTERM. By default, {GRACE_SECONDS:g}.",
)
_stall_option = option(
    "--stall-after",
    type=FloatRange(min=0, min_open=True),
    default=STALL_SECONDS,
    metavar="SECONDS",
    help=f"Flag a run whose calls are silent this long. By default, {STALL_SECONDS:g}.",
)


def keeper_options(function: F) -> F:
    return _max_runs_option(_grace_option(_stall_option(function)))


@command()
@argument("folder", required=False, help="Flows to deploy first: a folder, or one file.")
@keeper_options
@option(
    "--metrics-port",
    type=IntRange(1, 65535),
    metavar="PORT",
    help="Serve Prometheus metrics on this loopback port.",
)
@model_option
@store_option
def worker(
    folder: str | None,
    max_runs: int,
    grace: float,
    stall_after: float,
    metrics_port: int | None,
    model: str | None,
    store: str | None,
) -> None:
    """Recover, wake and schedule a store's runs, with no HTTP."""
    from flowc.cli import working

    with open_shell(False, store) as shell:
        working.work(shell, folder, model, metrics_port, max_runs, grace, stall_after)
