"""`flowc schedules`. Each command imports what does its work only when it is called."""

import click

from flowc.cli.options import json_option, model_option, store_option
from flowc.cli.shell import open_shell

_name_argument = click.argument("name", help="The schedule's name.")


@click.group(invoke_without_command=True)
@store_option
@json_option
@click.pass_context
def schedules(context: click.Context, store: str | None, as_json: bool) -> None:
    """List the deployed schedules, or pause, resume, trigger or delete one."""
    if context.invoked_subcommand is None:
        context.invoke(list_, store=store, as_json=as_json)


def _common(store: str | None, as_json: bool) -> tuple[bool, str | None]:
    """The options count on either side of the verb."""
    context = click.get_current_context()
    outer = context.parent.params if context.parent else {}
    if context.get_parameter_source("store") is not click.core.ParameterSource.COMMANDLINE:
        store = outer.get("store") or store
    return as_json or outer.get("as_json", False), store


@schedules.command("list")
@store_option
@json_option
def list_(store: str | None, as_json: bool) -> None:
    """List each schedule, with its next tick and what came of its last."""
    from flowc.cli import timetables

    with open_shell(*_common(store, as_json)) as shell:
        timetables.list_schedules(shell)


@schedules.command()
@_name_argument
@store_option
@json_option
def pause(name: str, store: str | None, as_json: bool) -> None:
    """Start no more runs until it is resumed. Deploying again leaves it paused."""
    from flowc.cli import timetables

    with open_shell(*_common(store, as_json)) as shell:
        timetables.pause(shell, name)


@schedules.command()
@_name_argument
@store_option
@json_option
def resume(name: str, store: str | None, as_json: bool) -> None:
    """Go on from the next tick. Those of the pause are not made up."""
    from flowc.cli import timetables

    with open_shell(*_common(store, as_json)) as shell:
        timetables.resume(shell, name)


@schedules.command()
@_name_argument
@model_option
@store_option
@json_option
def trigger(name: str, model: str | None, store: str | None, as_json: bool) -> None:
    """Run its flow now, in this process, as `flowc run` would."""
    from flowc.cli.advancing import advance
    from flowc.scheduling import ticking

    with open_shell(*_common(store, as_json)) as shell:
        advance(shell, lambda engine: ticking.trigger(engine, name, model))


@schedules.command()
@_name_argument
@store_option
@json_option
def delete(name: str, store: str | None, as_json: bool) -> None:
    """Remove it, until a file that declares it is deployed. Its runs stay."""
    from flowc.cli import timetables

    with open_shell(*_common(store, as_json)) as shell:
        timetables.delete(shell, name)
