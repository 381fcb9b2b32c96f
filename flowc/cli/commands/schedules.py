"""`flowc schedules`."""

from typing import Unpack

import click

from flowc.cli.commands.options import json_option, model_option, store_option, temporal_option
from flowc.cli.shell import Common, open_shell

_name_argument = click.argument("name", help="The schedule's name.")


@click.group(invoke_without_command=True)
@store_option
@json_option
@click.pass_context
def schedules(context: click.Context, **common: Unpack[Common]) -> None:
    """List the deployed schedules, or pause, resume, trigger or delete one."""
    if context.invoked_subcommand is None:
        context.invoke(list_, **common)


def _either_side(common: Common) -> Common:
    """The options count on either side of the verb."""
    context = click.get_current_context()
    outer = context.parent.params if context.parent else {}
    if context.get_parameter_source("store") is not click.core.ParameterSource.COMMANDLINE:
        common["store"] = outer.get("store") or common["store"]
    common["as_json"] |= outer.get("as_json", False)
    return common


@schedules.command("list")
@store_option
@json_option
def list_(**common: Unpack[Common]) -> None:
    """List each schedule, with its next tick and what came of its last."""
    from flowc.cli.actions import timetables

    with open_shell(**_either_side(common)) as shell:
        timetables.list_schedules(shell)


@schedules.command()
@_name_argument
@store_option
@json_option
def pause(name: str, **common: Unpack[Common]) -> None:
    """Start no more runs until it is resumed. Deploying again leaves it paused."""
    from flowc.cli.actions import timetables

    with open_shell(**_either_side(common)) as shell:
        timetables.pause(shell, name)


@schedules.command()
@_name_argument
@store_option
@json_option
def resume(name: str, **common: Unpack[Common]) -> None:
    """Go on from the next tick. Those of the pause are not made up."""
    from flowc.cli.actions import timetables

    with open_shell(**_either_side(common)) as shell:
        timetables.resume(shell, name)


@schedules.command()
@_name_argument
@model_option
@store_option
@temporal_option
@json_option
def trigger(name: str, model: str | None, **common: Unpack[Common]) -> None:
    """Run its flow now, in this process, as `flowc run` would."""
    from flowc.cli.actions.advancing import advance
    from flowc.scheduling import ticking

    with open_shell(**_either_side(common)) as shell:
        advance(shell, lambda engine: ticking.trigger(engine, name, model))


@schedules.command()
@_name_argument
@store_option
@json_option
def delete(name: str, **common: Unpack[Common]) -> None:
    """Remove it, until a file that declares it is deployed. Its runs stay."""
    from flowc.cli.actions import timetables

    with open_shell(**_either_side(common)) as shell:
        timetables.delete(shell, name)
