"""Commands that write a page."""

from pathlib import Path

import click

from pi_ledger.analysis.analysis import Analysis
from pi_ledger.cli.loading import check_output, load_named
from pi_ledger.cli.options import output_option, session_argument, sessions_option
from pi_ledger.files import write_private
from pi_ledger.sources.load import journal_folder
from pi_ledger.views.markdown import markdown_report
from pi_ledger.views.shown import fit_to_write


@click.command()
@session_argument
@output_option
@sessions_option
def report(name: str, output: Path | None, folder: Path | None) -> None:
    """Write a Markdown report."""
    check_output(output)
    session = fit_to_write(load_named(name, folder), content=True)
    path = output or journal_folder(session.id) / "report.md"
    write_private(path, markdown_report(Analysis(session)).encode())
    click.echo(f"Wrote {path}")
