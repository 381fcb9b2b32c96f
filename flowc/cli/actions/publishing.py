"""What `flowc mcp` does."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flowc import extras
from flowc.cli.shell import Shell
from flowc.engine.errors import Refused
from flowc.flows import load


def publish(
    shell: Shell,
    file: str,
    names: Sequence[str],
    model: str | None,
    host: str,
    port: int | None,
    hosts: Sequence[str],
) -> None:
    extras.require("mcp", "MCP", Refused)
    whole = load(file)
    shell.diagnose(whole.warnings)
    chosen = [replace(whole, _chosen=name) for name in names or whole.ir.flows] or [whole]
    flows = {flow.name: flow for flow in chosen}  # Refuses a name that the file lacks.

    from flowc.publishing.server import server_of
    from flowc.publishing.transports import over_http, over_stdio

    with shell.engine(model=model) as engine:
        server = server_of(Path(file).stem, engine, flows.values())
        if port is None:
            over_stdio(server, engine, shell.results.stream)
        else:
            over_http(server, engine, host, port, hosts, shell.messages.say)
