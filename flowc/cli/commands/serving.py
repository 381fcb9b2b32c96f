"""The commands that go on until they are stopped."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar, Unpack

from click import FloatRange, IntRange, UsageError, argument, command, option

from flowc import extras
from flowc.cli.commands.options import model_option, store_option, temporal_option
from flowc.cli.shell import Common, open_shell
from flowc.engine.errors import Refused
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
@option(
    "--port",
    type=IntRange(0, 65535),
    default=8000,
    metavar="PORT",
    help="By default, 8000. With 0, any that is free.",
)
@option("--host", default="127.0.0.1", metavar="ADDRESS", help="By default, 127.0.0.1.")
@option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="A name that clients reach the server by. May be repeated.",
)
@option(
    "--webhook",
    envvar="FLOWC_WEBHOOK",
    show_envvar=True,
    metavar="URL",
    help="Announce each question there, signed with FLOWC_WEBHOOK_SECRET.",
)
@keeper_options
@model_option
@store_option
@temporal_option
def serve(
    folder: str | None,
    port: int,
    host: str,
    hosts: tuple[str, ...],
    webhook: str | None,
    max_runs: int,
    grace: float,
    stall_after: float,
    model: str | None,
    **common: Unpack[Common],
) -> None:
    """Serve the HTTP API and the dashboard, and keep a store's runs going."""
    from flowc.cli.actions import serving, working

    with open_shell(**common) as shell:
        keep = working.keeping(max_runs, grace, stall_after)
        serving.serve(shell, folder, host, port, hosts, webhook, model, keep)


@command()
@argument("folder", required=False, help="Flows to deploy first: a folder, or one file.")
@keeper_options
@option(
    "--queue",
    "queues",
    multiple=True,
    metavar="NAME",
    help="On Temporal, serve this queue of tools in place of `default`. May be repeated.",
)
@option(
    "--metrics-port",
    type=IntRange(1, 65535),
    metavar="PORT",
    help="Serve Prometheus metrics on this loopback port.",
)
@model_option
@store_option
@temporal_option
def worker(
    folder: str | None,
    max_runs: int,
    grace: float,
    stall_after: float,
    queues: tuple[str, ...],
    metrics_port: int | None,
    model: str | None,
    **common: Unpack[Common],
) -> None:
    """Recover, wake and schedule a store's runs, with no HTTP."""
    from flowc.cli.actions import working

    with open_shell(**common) as shell:
        keep = working.keeping(max_runs, grace, stall_after, queues)
        working.work(shell, folder, model, metrics_port, keep)


@command()
@argument(
    "targets",
    nargs=-1,
    metavar="[TARGET]...",
    help="Exported runs, or one .flow file. By default, the store.",
)
@option(
    "--port",
    type=IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="By default, any that is free.",
)
@option("--no-open", is_flag=True, help="Only print the address.")
@model_option
@store_option
@temporal_option
def ui(
    targets: tuple[str, ...], port: int, no_open: bool, model: str | None, **common: Unpack[Common]
) -> None:
    """Open the dashboard on a store, on exported runs, or on a file."""
    import threading
    import webbrowser

    with open_shell(**common) as shell:
        extras.require("server", "the dashboard", Refused)
        from flowc.dashboard.opening import opened
        from flowc.server.listening import announcement, listen

        def ready(url: str) -> None:
            shell.messages.say_lines([line] for line in announcement(url, None).splitlines())
            if not no_open:  # A browser in the terminal would not return until it was closed.
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

        with opened(
            [Path(target) for target in targets], partial(shell.engine, model=model)
        ) as app:
            listen(app, "127.0.0.1", port, ready)


@command()
@argument("file")
@option("--flow", "names", multiple=True, metavar="NAME", help="By default, all. May be repeated.")
@option(
    "--port",
    type=IntRange(0, 65535),
    metavar="PORT",
    help="Serve over HTTP, not stdio. With 0, on any port that is free.",
)
@option("--host", metavar="ADDRESS", help="By default, 127.0.0.1.")
@option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="A name that clients reach the server by. May be repeated.",
)
@model_option
@store_option
@temporal_option
def mcp(
    file: str,
    names: tuple[str, ...],
    port: int | None,
    host: str | None,
    hosts: tuple[str, ...],
    model: str | None,
    **common: Unpack[Common],
) -> None:
    """Serve a file's flows as MCP tools."""
    if port is None and (host or hosts):
        raise UsageError("--host and --allow-host need --port")
    from flowc.cli.actions import publishing

    with open_shell(**common) as shell:
        publishing.publish(shell, file, names, model, host or "127.0.0.1", port, hosts)


COMMANDS = (serve, worker, ui, mcp)
