"""The arguments and options that several commands have."""

from pathlib import Path

import click
from click import argument, option

json_option = option("--json", "as_json", is_flag=True, help="Print JSON for a program to read.")
store_option = option(
    "--store",
    envvar="FLOWC_STORE",
    show_envvar=True,
    metavar="PATH_OR_URL",
    help="Where runs are kept: a file or a postgresql:// URL. By default, .flowc/runs.db.",
)
temporal_option = option(
    "--temporal",
    envvar="FLOWC_TEMPORAL",
    show_envvar=True,
    metavar="HOST:PORT",
    help="Have the workers of this Temporal make the calls. With none, this process does.",
)
unused_store_option = option("--store", hidden=True, expose_value=False)
model_option = option(
    "--model",
    metavar="PROVIDER/NAME",
    help="For agents that name no model. By default, the run's own, else FLOWC_MODEL.",
)
output_option = option(
    "--output",
    "-o",
    type=click.Path(readable=False, path_type=Path),
    metavar="PATH",
    help="Write to this file.",
)
file_argument = argument("file", help="A .flow file, or compiled IR.")
run_argument = argument("run", help="The run's id.")
only_question_argument = argument(
    "question", required=False, help="Its id. Not needed if only one is open."
)
