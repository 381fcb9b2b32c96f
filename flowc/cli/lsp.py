"""`flowc lsp`."""

import gc

from click import FloatRange, command, option

from flowc import extras
from flowc.cli.shell import open_shell
from flowc.engine.errors import Refused


@command()
@option("--stdio", is_flag=True, expose_value=False, help="The only transport; editors pass it.")
@option(
    "--import-timeout",
    type=FloatRange(0, 3600, min_open=True),
    default=20,
    show_default=True,
    metavar="SECONDS",
    help="How long the import of one Python module may take.",
)
def lsp(import_timeout: float) -> None:
    """Serve an editor, over standard input and output."""
    if not extras.has("lsp"):
        with open_shell(as_json=False):
            extras.require("lsp", "the language server", Refused)
    from flowc.lsp.server import serve

    gc.enable()  # It is off while a command starts.
    serve(import_timeout)
