"""The group that holds every command."""

import sys

import click

from flowc.cli.commands import authoring, operating, past, running, serving
from flowc.cli.commands.schedules import schedules
from flowc.cli.shell import Exit

_SECTIONS = {
    "Write flows": authoring.COMMANDS,
    "Run them": running.COMMANDS,
    "Look back": past.COMMANDS,
    "Look after a store": (*operating.COMMANDS, schedules),
    "Serve": serving.COMMANDS,
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{it.name:{width}}", it.get_short_help_str(100)) for it in commands]
                )

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would exit with 1, which means that the run failed.
            sys.exit(Exit.INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 completed or stopped, 1 failed or cancelled, 2 refused, 3 waiting, "
    "130 interrupted.",
)
@click.version_option(package_name="flowc", message="flowc %(version)s", help="Print the version.")
def app() -> None:
    """Check, compile and durably run .flow workflows."""
