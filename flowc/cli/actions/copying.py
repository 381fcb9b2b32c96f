"""What `flowc copy` does and prints."""

from typing import Final

from flowc import extras
from flowc.cli.shell import Shell
from flowc.engine.errors import Refused
from flowc.engine.stores.places import without_password

_NOUNS: Final = {
    "media": ("media file", "media files"),
    "indexes": ("index", "indexes"),
    "memories": ("memory", "memories"),
}


def copy(shell: Shell, source: str, target: str) -> None:
    extras.require("postgres", "a PostgreSQL store", Refused)
    from flowc.copying.stores import copy_store

    counts = copy_store(source, target)
    if shell.as_json:
        shell.results.write_json(counts)
        return
    found = [_counted(count, kind) for kind, count in counts.items() if count]
    shell.results.say(f"Copied {', '.join(found) or 'an empty store'}.")
    shell.messages.say(
        "From now on use only the copy, or runs will go on twice: set FLOWC_STORE to "
        f"{without_password(target)}"
    )


def _counted(count: int, kind: str) -> str:
    one, many = _NOUNS.get(kind, (kind.removesuffix("s"), kind))
    return f"{count:,} {one if count == 1 else many}"
