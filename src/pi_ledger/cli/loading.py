"""Loading the session that a command names."""

from pathlib import Path

from pi_ledger.cli.output import warn
from pi_ledger.errors import LedgerError
from pi_ledger.model.session import Session
from pi_ledger.sources.header import opening_of
from pi_ledger.sources.load import load, locate


def load_named(name: str, folder: Path | None, keep_text: bool = False) -> Session:
    session = load(locate(name, folder), keep_text, folder)
    warn(session.warnings)
    return session


def check_output(path: Path | None) -> None:
    if path and opening_of(path):
        raise LedgerError(f"{path} is a session; it will not be written over")
