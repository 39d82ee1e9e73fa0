"""The metrics of whatever a user offers for comparison: a session or an export."""

from pathlib import Path

from pi_ledger.analysis.metrics import Metrics, measure
from pi_ledger.errors import LedgerError
from pi_ledger.sources.header import opening_of
from pi_ledger.sources.load import load, locate
from pi_ledger.views.export import read_export


def metrics_of(name: str, folder: Path | None = None) -> list[Metrics]:
    path = locate(name, folder)
    return [measure(load(path, False, folder))] if opening_of(path) else read_export(path)


def only_metrics_of(name: str, folder: Path | None = None) -> Metrics:
    found = metrics_of(name, folder)
    if len(found) != 1:
        raise LedgerError(f"{name} holds {len(found)} sessions; a comparison takes one")
    return found[0]
