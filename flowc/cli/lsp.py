"""`flowc lsp`."""

import gc
from importlib.util import find_spec

from click import FloatRange, command, option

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
    if not find_spec("pygls"):
        with open_shell(as_json=False):
            raise Refused("the language server needs pygls: pip install 'flowc[lsp]'")
    from flowc.lsp.server import serve

    gc.enable()  # It is off while a command starts.
    serve(import_timeout)
