"""The `flowc` command."""

import gc
import sys


def main() -> None:
    gc.disable()  # Until `open_shell`: what is imported before then is never garbage.
    try:
        from flowc.cli.app import app
        from flowc.cli.terminal.channels import reserve_standard_output

        reserve_standard_output()
        app(prog_name="flowc")
    except KeyboardInterrupt:  # Before the command is there to catch it.
        sys.exit(130)
