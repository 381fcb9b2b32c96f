"""The commands and their options.

Each imports what does its work only when it is called, so none pays for another's dependencies.
"""

import sys
from pathlib import Path
from typing import Literal

import click
from click import argument, option

from flowc.cli import (
    artifacts,
    chat,
    deploy,
    diff,
    explain,
    fmt,
    ingest,
    init,
    lsp,
    mcp,
    migrate,
    past,
    schedules,
    serve,
    ui,
    worker,
)
from flowc.cli.options import (
    file_argument,
    json_option,
    model_option,
    only_question_argument,
    output_option,
    run_argument,
    store_option,
    unused_store_option,
)
from flowc.cli.shell import Exit, open_shell

# Lets a value such as -5 through, which would otherwise be read as an option.
_TAKES_A_VALUE = {"ignore_unknown_options": True}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order of use, not the alphabet's.

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would exit with 1, which means that the run failed.
            sys.exit(Exit.INTERRUPTED)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 completed or stopped, 1 failed or cancelled, 2 refused, 3 waiting, "
    "130 interrupted.",
)
@click.version_option(package_name="flowc", message="flowc %(version)s", help="Print the version.")
def app() -> None:
    """Check, compile and durably run .flow workflows."""


@app.command()
@argument("files", nargs=-1, required=True, metavar="FILE...", help=".flow files, or compiled IR.")
@unused_store_option
@json_option
def check(files: tuple[str, ...], as_json: bool) -> None:
    """Report the errors and warnings in each file."""
    from flowc.cli import compiling

    with open_shell(as_json) as shell:
        sys.exit(compiling.check(shell, list(files)))


@app.command()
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
    from flowc.cli import compiling

    with open_shell(as_json) as shell:
        compiling.compile(shell, file, format=format, stage=stage, flow_name=flow, output=output)


@app.command()
@unused_store_option
@json_option
def schema(as_json: bool) -> None:
    """Print the JSON Schema of compiled IR."""
    from flowc.compiler.ir.module import Module

    with open_shell(as_json) as shell:
        shell.results.write_json(Module.model_json_schema())


@app.command("test")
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
    from flowc.cli import testing

    with open_shell(as_json) as shell:
        sys.exit(testing.run_tests(shell, list(paths) or ["."], keyword))


@app.command()
@file_argument
@argument(
    "assignments",
    nargs=-1,
    metavar="[NAME=VALUE]...",
    help="Inputs: text for a str parameter, else JSON. NAME=@PATH reads a UTF-8 file; "
    "write @@ for a leading @.",
)
@option(
    "--input",
    "objects",
    multiple=True,
    metavar="JSON",
    help="Inputs as one object: JSON, @PATH, or - (stdin).",
)
@option("--flow", metavar="NAME", help="The flow to run. By default, main or the only one.")
@model_option
@option("--id", metavar="ID", help="The same id with the same inputs is the same run.")
@option(
    "--scope",
    "scopes",
    multiple=True,
    metavar="NAME",
    help="Grant the run this scope. Repeat it for more.",
)
@option(
    "--review",
    type=click.Choice(["never", "each", "last"]),
    help="Have a person review each agent's answer, or only the last.",
)
@store_option
@json_option
def run(
    file: str,
    assignments: tuple[str, ...],
    objects: tuple[str, ...],
    flow: str | None,
    model: str | None,
    id: str | None,
    scopes: tuple[str, ...],
    review: Literal["never", "each", "last"] | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Run a flow until it finishes or has to wait."""
    from flowc.cli.advancing import advance
    from flowc.cli.compiling import load_with_warnings
    from flowc.cli.inputs import gather_inputs

    with open_shell(as_json, store) as shell:
        loaded = load_with_warnings(shell, file, flow)
        inputs = gather_inputs(loaded, list(assignments), list(objects))
        advance(
            shell,
            lambda engine: engine.run(
                loaded, inputs, id=id, model=model, scopes=scopes, review=review
            ),
        )


@app.command()
@run_argument
@option("--force", is_flag=True, help="Even if a catch, finally or undo has reacted to the error.")
@option("--max-cost", type=float, metavar="DOLLARS", help="A new total for a spent budget.")
@option("--max-total-tokens", type=int, metavar="N", help="A new total for a spent budget.")
@model_option
@store_option
@json_option
def resume(
    run: str,
    force: bool,
    max_cost: float | None,
    max_total_tokens: int | None,
    model: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Go on after a crash, or from the step that failed."""
    from flowc.cli import advancing

    with open_shell(as_json, store) as shell:
        advancing.resume(shell, run, force, max_cost, max_total_tokens, model)


@app.command(context_settings=_TAKES_A_VALUE)
@run_argument
@argument("question", help="The question's id.")
@argument("value", metavar="JSON", help="Or @PATH, or bare text where a string is wanted.")
@store_option
@json_option
def answer(run: str, question: str, value: str, store: str | None, as_json: bool) -> None:
    """Answer a question, and go on."""
    from flowc.cli import replies
    from flowc.cli.advancing import deliver

    with open_shell(as_json, store) as shell:
        deliver(shell, run, lambda engine: replies.answer(engine, run, question, value))


@app.command()
@run_argument
@only_question_argument
@store_option
@json_option
def approve(run: str, question: str | None, store: str | None, as_json: bool) -> None:
    """Answer yes, and go on."""
    from flowc.cli import replies
    from flowc.cli.advancing import deliver

    with open_shell(as_json, store) as shell:
        deliver(shell, run, lambda engine: replies.approve(shell, engine, run, question))


@app.command()
@run_argument
@only_question_argument
@option("--reason", metavar="TEXT", help="Reaches the error or the model.")
@store_option
@json_option
def reject(
    run: str, question: str | None, reason: str | None, store: str | None, as_json: bool
) -> None:
    """Answer no, and go on."""
    from flowc.cli import replies
    from flowc.cli.advancing import deliver

    with open_shell(as_json, store) as shell:
        deliver(shell, run, lambda engine: replies.reject(shell, engine, run, question, reason))


@app.command(context_settings=_TAKES_A_VALUE)
@run_argument
@argument("name", help="The name given to `wait`.")
@argument(
    "value",
    default="null",
    metavar="[JSON]",
    help="Or @PATH, or bare text where a string is awaited.",
)
@store_option
@json_option
def signal(run: str, name: str, value: str, store: str | None, as_json: bool) -> None:
    """Send a signal, and go on."""
    from flowc.cli import replies
    from flowc.cli.advancing import deliver

    with open_shell(as_json, store) as shell:
        deliver(shell, run, lambda engine: replies.signal(engine, run, name, value))


@app.command()
@run_argument
@store_option
@json_option
def cancel(run: str, store: str | None, as_json: bool) -> None:
    """Cancel a run, and wait for it to clean up."""
    from flowc.cli import replies
    from flowc.cli.advancing import deliver

    with open_shell(as_json, store) as shell:
        deliver(shell, run, lambda engine: replies.cancel(engine, run))


@app.command()
@option(
    "--limit",
    type=click.IntRange(1, 10**9),
    default=20,
    show_default=True,
    metavar="N",
    help="How many to list.",
)
@store_option
@json_option
def runs(limit: int, store: str | None, as_json: bool) -> None:
    """List runs, the newest first."""
    from flowc.cli import browsing

    with open_shell(as_json, store) as shell:
        browsing.list_runs(shell, limit)


@app.command()
@run_argument
@store_option
@json_option
def show(run: str, store: str | None, as_json: bool) -> None:
    """Show a run's timeline, values, questions and usage."""
    from flowc.cli import browsing

    with open_shell(as_json, store) as shell:
        browsing.show_run(shell, run)


for command in (
    artifacts.artifacts,
    past.export,
    past.replay,
    past.fork,
    past.prune,
    chat.chat,
    ingest.ingest,
    init.init,
    fmt.fmt,
    explain.explain,
    diff.diff,
    migrate.migrate,
    lsp.lsp,
    serve.serve,
    deploy.deploy,
    worker.worker,
    schedules.schedules,
    ui.ui,
    mcp.mcp,
):
    app.add_command(command)
