"""The commands that advance a run."""

import sys
from typing import Literal, Unpack

import click
from click import argument, command, option

from flowc.cli.commands.options import (
    file_argument,
    json_option,
    model_option,
    only_question_argument,
    run_argument,
    store_option,
    temporal_option,
)
from flowc.cli.shell import Common, open_shell

# Lets a value such as -5 through, which would otherwise be read as an option.
_TAKES_A_VALUE = {"ignore_unknown_options": True}


@command()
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
@temporal_option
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
    **common: Unpack[Common],
) -> None:
    """Run a flow until it finishes or has to wait."""
    from flowc.cli.actions.advancing import advance
    from flowc.cli.actions.compiling import load_with_warnings
    from flowc.cli.actions.inputs import gather_inputs

    with open_shell(**common) as shell:
        loaded = load_with_warnings(shell, file, flow)
        inputs = gather_inputs(loaded, list(assignments), list(objects))
        advance(
            shell,
            lambda engine: engine.run(
                loaded, inputs, id=id, model=model, scopes=scopes, review=review
            ),
        )


@command()
@run_argument
@option("--force", is_flag=True, help="Even if a catch, finally or undo has reacted to the error.")
@option("--max-cost", type=float, metavar="DOLLARS", help="A new total for a spent budget.")
@option("--max-total-tokens", type=int, metavar="N", help="A new total for a spent budget.")
@model_option
@store_option
@temporal_option
@json_option
def resume(
    run: str,
    force: bool,
    max_cost: float | None,
    max_total_tokens: int | None,
    model: str | None,
    **common: Unpack[Common],
) -> None:
    """Go on after a crash, or from the step that failed."""
    from flowc.cli.actions import advancing

    with open_shell(**common) as shell:
        advancing.resume(shell, run, force, max_cost, max_total_tokens, model)


@command(context_settings=_TAKES_A_VALUE)
@run_argument
@argument("question", help="The question's id.")
@argument("value", metavar="JSON", help="Or @PATH, or bare text where a string is wanted.")
@store_option
@temporal_option
@json_option
def answer(run: str, question: str, value: str, **common: Unpack[Common]) -> None:
    """Answer a question, and go on."""
    from flowc.cli.actions import replies
    from flowc.cli.actions.advancing import deliver

    with open_shell(**common) as shell:
        deliver(shell, run, lambda engine: replies.answer(engine, run, question, value))


@command()
@run_argument
@only_question_argument
@store_option
@temporal_option
@json_option
def approve(run: str, question: str | None, **common: Unpack[Common]) -> None:
    """Answer yes, and go on."""
    from flowc.cli.actions import replies
    from flowc.cli.actions.advancing import deliver

    with open_shell(**common) as shell:
        deliver(shell, run, lambda engine: replies.approve(shell, engine, run, question))


@command()
@run_argument
@only_question_argument
@option("--reason", metavar="TEXT", help="Reaches the error or the model.")
@store_option
@temporal_option
@json_option
def reject(run: str, question: str | None, reason: str | None, **common: Unpack[Common]) -> None:
    """Answer no, and go on."""
    from flowc.cli.actions import replies
    from flowc.cli.actions.advancing import deliver

    with open_shell(**common) as shell:
        deliver(shell, run, lambda engine: replies.reject(shell, engine, run, question, reason))


@command(context_settings=_TAKES_A_VALUE)
@run_argument
@argument("name", help="The name given to `wait`.")
@argument(
    "value",
    default="null",
    metavar="[JSON]",
    help="Or @PATH, or bare text where a string is awaited.",
)
@store_option
@temporal_option
@json_option
def signal(run: str, name: str, value: str, **common: Unpack[Common]) -> None:
    """Send a signal, and go on."""
    from flowc.cli.actions import replies
    from flowc.cli.actions.advancing import deliver

    with open_shell(**common) as shell:
        deliver(shell, run, lambda engine: replies.signal(engine, run, name, value))


@command()
@run_argument
@store_option
@temporal_option
@json_option
def cancel(run: str, **common: Unpack[Common]) -> None:
    """Cancel a run, and wait for it to clean up."""
    from flowc.cli.actions import replies
    from flowc.cli.actions.advancing import deliver

    with open_shell(**common) as shell:
        deliver(shell, run, lambda engine: replies.cancel(engine, run))


@command()
@argument("file", help="A .flow file that declares an agent.")
@option("--agent", metavar="NAME", help="Not needed if the file has only one.")
@option("--session", metavar="KEY", help="Go on with this conversation. By default, a new one.")
@option("--model", metavar="PROVIDER/NAME", help="If the agent names none. Else FLOWC_MODEL.")
@store_option
@temporal_option
def chat(
    file: str, agent: str | None, session: str | None, model: str | None, **common: Unpack[Common]
) -> None:
    """Talk to an agent, a line at a time."""
    from flowc.cli.actions import chatting

    with open_shell(**common) as shell:
        sys.exit(chatting.chat(shell, file, agent, session, model))


COMMANDS = (run, resume, answer, approve, reject, signal, cancel, chat)
