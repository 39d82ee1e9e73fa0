"""Data out, and comparisons."""

from collections.abc import Iterator
from pathlib import Path

import click

from pi_ledger.analysis.metrics import deltas
from pi_ledger.cli.loading import check_output, load_named
from pi_ledger.cli.options import json_option, output_option, sessions_argument, sessions_option
from pi_ledger.cli.output import print_json, progress, show
from pi_ledger.files import write_private
from pi_ledger.model.session import Session
from pi_ledger.sources.load import locate_all
from pi_ledger.views.compare import compare_document
from pi_ledger.views.export import export_csv, export_json
from pi_ledger.views.measured import only_metrics_of
from pi_ledger.views.shown import fit_to_write


def _sessions(names: tuple[str, ...], folder: Path | None, content: bool) -> Iterator[Session]:
    """One at a time, so that a whole history needs the memory of one session."""
    paths = locate_all(names, folder)
    with progress("Exporting") as report:
        for done, path in enumerate(paths):
            report(done, len(paths))
            yield fit_to_write(load_named(str(path), folder, keep_text=content), content)


@click.command()
@sessions_argument
@click.option(
    "--format", "kind", type=click.Choice(["json", "csv"], case_sensitive=False), default="json", show_default=True
)
@output_option
@click.option("--content", is_flag=True, help="Include prompts, replies, paths and commands, redacted.")
@sessions_option
@json_option
def export(
    names: tuple[str, ...], kind: str, output: Path | None, content: bool, folder: Path | None, as_json: bool
) -> None:
    """Write sessions as data. SESSION may also be `all`."""
    check_output(output)
    data = (export_json if kind == "json" else export_csv)(_sessions(names, folder, content), content)
    if output is None:
        click.echo(data, nl=False)
        return
    write_private(output, data)
    if as_json:
        print_json({"paths": [str(output)]})
    else:
        click.echo(f"Wrote {output}")


@click.command()
@click.argument("baseline", metavar="A", type=click.Path(readable=False))
@click.argument("candidate", metavar="B", type=click.Path(readable=False))
@sessions_option
@json_option
def compare(baseline: str, candidate: str, folder: Path | None, as_json: bool) -> None:
    """Signed differences, B − A. Each is a session or a JSON export."""
    rows = deltas(only_metrics_of(baseline, folder), only_metrics_of(candidate, folder))
    if as_json:
        print_json(
            {side: {row.metric: getattr(row, side) for row in rows} for side in ("baseline", "candidate", "delta")}
        )
    else:
        show(compare_document(rows))
