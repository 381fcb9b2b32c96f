"""What `flowc copy` does and prints."""

from flowc import extras
from flowc.cli.shell import Shell
from flowc.engine.errors import Refused


def copy(shell: Shell, source: str, target: str) -> None:
    extras.require("postgres", "a PostgreSQL store", Refused)
    from flowc.copying.stores import copy_store

    counts = copy_store(source, target)
    if shell.as_json:
        shell.results.write_json(counts)
        return
    width = len(f"{max(counts.values()):,}")
    shell.results.say_lines(
        [f"{count:>{width},}  {kind.replace('_', ' ')}"] for kind, count in counts.items()
    )
    shell.messages.say("Copied. Use only the new store from now on, or runs will go on twice.")
