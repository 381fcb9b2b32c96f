"""The commands that work on source files."""

import gc
import sys
from pathlib import Path

import click
from click import FloatRange, argument, command, option

from flowc import extras
from flowc.cli.commands.options import (
    file_argument,
    json_option,
    output_option,
    unused_store_option,
)
from flowc.cli.shell import open_shell
from flowc.engine.errors import Refused


@command()
@argument(
    "folder",
    default=".",
    type=click.Path(readable=False, path_type=Path),
    help="Made if it is missing. By default, the current one.",
)
@unused_store_option
@json_option
def init(folder: Path, as_json: bool) -> None:
    """Write a starter project, with tests that need no key."""
    from flowc.cli.actions import initialising

    with open_shell(as_json) as shell:
        initialising.init(shell, folder)


@command()
@argument("files", nargs=-1, required=True, metavar="FILE...", help=".flow files, or compiled IR.")
@unused_store_option
@json_option
def check(files: tuple[str, ...], as_json: bool) -> None:
    """Report the errors and warnings in each file."""
    from flowc.cli.actions import compiling

    with open_shell(as_json) as shell:
        sys.exit(compiling.check(shell, list(files)))


@command()
@argument(
    "paths",
    nargs=-1,
    metavar="[PATH]...",
    help="Files, folders to search, or - for standard input. By default, this folder.",
)
@option("--check", is_flag=True, help="Write nothing. Exit with 1 if a file would change.")
@option("--diff", is_flag=True, help="As --check, and print the changes.")
@unused_store_option
@json_option
def fmt(paths: tuple[str, ...], check: bool, diff: bool, as_json: bool) -> None:
    """Rewrite .flow files in the one style."""
    from flowc.cli.actions import formatting

    with open_shell(as_json) as shell:
        sys.exit(formatting.fmt(shell, paths or (".",), writes=not (check or diff), diff=diff))


@command("test")
@argument(
    "paths",
    nargs=-1,
    metavar="[PATH]...",
    help=".flow files, or folders to search. By default, this one.",
)
@option("-k", "keyword", metavar="TEXT", help="Only the tests with this in their name.")
@unused_store_option
@json_option
def run_tests(paths: tuple[str, ...], keyword: str | None, as_json: bool) -> None:
    """Run the test blocks in .flow files."""
    from flowc.cli.actions import testing

    with open_shell(as_json) as shell:
        sys.exit(testing.run_tests(shell, list(paths) or ["."], keyword))


@command()
@file_argument
@argument(
    "assignments",
    nargs=-1,
    metavar="[NAME=VALUE]...",
    help="Inputs, as for run. They turn formulas into numbers.",
)
@option("--flow", metavar="NAME", help="By default, main or the only one.")
@option(
    "--model",
    metavar="PROVIDER/NAME",
    help="For agents that name no model. By default, FLOWC_MODEL.",
)
@unused_store_option
@json_option
def explain(
    file: str, assignments: tuple[str, ...], flow: str | None, model: str | None, as_json: bool
) -> None:
    """Say what a flow can spend and reach, without running it."""
    from flowc.cli.actions.compiling import load_with_warnings
    from flowc.cli.actions.inputs import gather_inputs
    from flowc.explaining.text import lines_of

    with open_shell(as_json) as shell:
        loaded = load_with_warnings(shell, file, flow)
        report = loaded.explain(gather_inputs(loaded, [*assignments], []), model=model).to_json()
        if as_json:
            shell.results.write_json(report)
        else:
            shell.results.say_lines(lines_of(report))


@command()
@file_argument
@option(
    "--format",
    type=click.Choice(["text", "json", "mermaid", "dot", "svg"]),
    help="By default, what -o's suffix suggests, else text.",
)
@option(
    "--stage",
    metavar="NAME",
    help="lowered (the default for pictures), core (the default otherwise), or a rewrite "
    "between them, such as loop or agent. An unknown name lists them all.",
)
@option("--flow", metavar="NAME", help="Only this flow and what it calls.")
@output_option
@unused_store_option
@option("--json", "as_json", is_flag=True, help="The same as --format json.")
def compile(
    file: str,
    format: str | None,
    stage: str | None,
    flow: str | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Print a file's graph as text, as JSON or as a picture."""
    from flowc.cli.actions import compiling

    with open_shell(as_json) as shell:
        compiling.compile(shell, file, format=format, stage=stage, flow_name=flow, output=output)


@command()
@unused_store_option
@json_option
def schema(as_json: bool) -> None:
    """Print the JSON Schema of compiled IR."""
    from flowc.compiler.ir.module import Module

    with open_shell(as_json) as shell:
        shell.results.write_json(Module.model_json_schema())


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


COMMANDS = (init, check, fmt, run_tests, explain, compile, schema, lsp)
