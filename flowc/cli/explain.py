"""`flowc explain`."""

from click import argument, command, option

from flowc.cli.options import file_argument, json_option, unused_store_option
from flowc.cli.shell import open_shell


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
    from flowc.cli.compiling import load_with_warnings
    from flowc.cli.inputs import gather_inputs
    from flowc.explaining.text import lines_of

    with open_shell(as_json) as shell:
        loaded = load_with_warnings(shell, file, flow)
        report = loaded.explain(gather_inputs(loaded, [*assignments], []), model=model).to_json()
        if as_json:
            shell.results.write_json(report)
        else:
            shell.results.say_lines(lines_of(report))
