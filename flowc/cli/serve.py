"""`flowc serve`."""

from click import IntRange, argument, command, option

from flowc.cli.options import model_option, store_option
from flowc.cli.shell import open_shell
from flowc.cli.worker import keeper_options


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
    store: str | None,
) -> None:
    """Serve the HTTP API and the dashboard, and keep a store's runs going."""
    from flowc.cli import serving

    with open_shell(False, store) as shell:
        limits = serving.Limits(max_runs=max_runs, grace=grace, stall_after=stall_after)
        serving.serve(shell, folder, host, port, hosts, webhook, model, limits)
