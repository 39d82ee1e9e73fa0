"""Commands that look into one session."""

from pathlib import Path

import click

from pi_ledger.analysis.analysis import Analysis
from pi_ledger.analysis.findings import find
from pi_ledger.cli.options import json_option, session_argument, sessions_option
from pi_ledger.cli.output import print_json, show, warn
from pi_ledger.sources.load import load, locate
from pi_ledger.views.profile import profile_document, profile_json
from pi_ledger.views.setup import sources_document, tools_document


def analyse(name: str, folder: Path | None, keep_text: bool = False) -> Analysis:
    session = load(locate(name, folder), keep_text)
    warn(session.warnings)
    return Analysis(session)


@click.command()
@session_argument
@click.option("--top", type=click.IntRange(1), default=12, show_default=True, help="Rows in each table.")
@sessions_option
@json_option
def profile(name: str, top: int, folder: Path | None, as_json: bool) -> None:
    """Where the money went, cache misses, and what to change."""
    analysis = analyse(name, folder)
    if as_json:
        print_json(profile_json(analysis, find(analysis)))
    else:
        show(profile_document(analysis, find(analysis), top))


@click.command()
@session_argument
@sessions_option
@json_option
def sources(name: str, folder: Path | None, as_json: bool) -> None:
    """The system prompt's bytes, by block and file."""
    prompt = analyse(name, folder).prompt
    if as_json:
        print_json(prompt)
    else:
        show(sources_document(prompt))


@click.command()
@session_argument
@sessions_option
@json_option
def tools(name: str, folder: Path | None, as_json: bool) -> None:
    """Each tool's schema size, calls and cost."""
    analysis = analyse(name, folder)
    if as_json:
        print_json({"tools": analysis.tools, "inferredTokens": analysis.prompt.inferred_tokens})
    else:
        show(tools_document(analysis.tools, analysis.prompt))
