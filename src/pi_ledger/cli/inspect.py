"""Commands that look into one session."""

from pathlib import Path

import click

from pi_ledger.analysis.analysis import Analysis
from pi_ledger.analysis.findings import find
from pi_ledger.capture.scrub import mask_secrets
from pi_ledger.capture.settings import Audit
from pi_ledger.cli.loading import load_named
from pi_ledger.cli.options import json_option, session_argument, sessions_option
from pi_ledger.cli.output import print_json, show
from pi_ledger.views.profile import profile_document, profile_json
from pi_ledger.views.request import request_document, request_json
from pi_ledger.views.setup import sources_document, tools_document


def analyse(name: str, folder: Path | None) -> Analysis:
    return Analysis(mask_secrets(load_named(name, folder), Audit().redactor()))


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


@click.command()
@session_argument
@click.argument("number", metavar="N", type=int)
@click.option("--diff", "as_diff", is_flag=True, help="Show what changed since the request before.")
@sessions_option
@json_option
def request(name: str, number: int, as_diff: bool, folder: Path | None, as_json: bool) -> None:
    """Request N, counted from 1. With --json: its payload, where captured."""
    session = load_named(name, folder, keep_text=as_diff)
    if as_diff or not as_json:
        mask_secrets(session, Audit().redactor())
    if as_json:
        print_json(request_json(session, number, as_diff))
    else:
        show(request_document(Analysis(session), number, as_diff))
