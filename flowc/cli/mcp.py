"""`flowc mcp`."""

from click import IntRange, UsageError, argument, command, option

from flowc.cli.options import model_option, store_option
from flowc.cli.shell import open_shell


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
def mcp(
    file: str,
    names: tuple[str, ...],
    port: int | None,
    host: str | None,
    hosts: tuple[str, ...],
    model: str | None,
    store: str | None,
) -> None:
    """Serve a file's flows as MCP tools."""
    if port is None and (host or hosts):
        raise UsageError("--host and --allow-host need --port")
    from flowc.cli import publishing

    with open_shell(False, store) as shell:
        publishing.publish(shell, file, names, model, host or "127.0.0.1", port, hosts)
