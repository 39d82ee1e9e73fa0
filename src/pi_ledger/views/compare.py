"""Signed differences between two sessions."""

import re
from collections.abc import Callable

from pi_ledger.analysis.metrics import Delta
from pi_ledger.model.units import ABSENT, dollars, duration, percent, ratio, size
from pi_ledger.views.document import Column, Document, Line, Table


def _format_of(metric: str) -> Callable[[float], str]:
    if metric.endswith("Ms"):
        return lambda value: duration(value / 1000)
    special: dict[str, Callable[[float], str]] = {"cost": dollars, "cacheHitRate": percent}
    return size if metric.endswith("Bytes") else special.get(metric, lambda value: f"{round(value, 1):,}")


def compare_document(rows: list[Delta]) -> Document:
    table = []
    for row in rows:
        show = _format_of(row.metric)
        label = re.sub(r"[A-Z]", lambda capital: f" {capital[0].lower()}", row.metric.removesuffix("Ms"))
        old, new = (ABSENT if value is None else show(value) for value in (row.baseline, row.candidate))
        sign = "+" if (row.delta or 0) > 0 else ""
        share = ratio(row.delta, abs(row.baseline or 0)) if row.delta else None
        change = ABSENT if row.delta is None else sign + show(row.delta)
        table.append((label, old, new, change, "" if share is None else sign + percent(share)))
    columns = (
        Column("", "name"),
        Column("baseline", spare=1),
        Column("candidate"),
        Column("change"),
        Column("", spare=2),
    )
    return [
        Table(columns, table),
        Line("Change is candidate − baseline. Whether the task succeeded is not recorded.", "quiet"),
    ]
