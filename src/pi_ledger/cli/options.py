"""Options that several commands share."""

from pathlib import Path

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on stdout.")
sessions_option = click.option(
    "--sessions",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Folder of session files, at any depth.  [default: where Pi keeps them]",
)
session_argument = click.argument("name", metavar="SESSION", type=click.Path(readable=False))
sessions_argument = click.argument(
    "names", metavar="SESSION...", nargs=-1, required=True, type=click.Path(readable=False)
)
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False, readable=False),
    metavar="FILE",
    help="Where to write it.",
)
