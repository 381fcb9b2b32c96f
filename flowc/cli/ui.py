"""`flowc ui`."""

from pathlib import Path

from click import IntRange, argument, command, option

from flowc import extras
from flowc.cli.options import model_option, store_option
from flowc.cli.shell import open_shell
from flowc.engine.errors import Refused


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
def ui(
    targets: tuple[str, ...], port: int, no_open: bool, model: str | None, store: str | None
) -> None:
    """Open the dashboard on a store, on exported runs, or on a file."""
    import threading
    import webbrowser

    with open_shell(False, store) as shell:
        extras.require("server", "the dashboard", Refused)
        from flowc.dashboard.opening import opened
        from flowc.server.listening import announcement, listen

        def ready(url: str) -> None:
            shell.messages.say_lines([line] for line in announcement(url, None).splitlines())
            if not no_open:  # A browser in the terminal would not return until it was closed.
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

        with opened([Path(target) for target in targets], shell.store, model) as app:
            listen(app, "127.0.0.1", port, ready)
