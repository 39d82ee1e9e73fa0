"""Checks that entries form a tree, that time runs forwards and that usage is possible."""

from datetime import datetime, timedelta

from pi_ledger.sources.entries import BilledEntry

CLOCK_SLACK = timedelta(seconds=5)


class OrderCheck:
    def __init__(self) -> None:
        self._seen: set[str | None] = {None}
        self._latest: datetime | None = None

    def faults(self, entry: BilledEntry) -> list[str]:
        found = []
        # Pi writes a parent before its children, so one that is unseen is missing or part of a cycle.
        if entry.parent_id not in self._seen:
            found.append("parentId names no earlier entry; read as following the line before")
        self._seen.add(entry.id)
        if entry.timestamp:
            if self._latest and self._latest - entry.timestamp > CLOCK_SLACK:
                found.append("time runs backwards")
            self._latest = entry.timestamp
        usage = entry.message.usage if entry.message else entry.usage
        if usage and usage.impossible:
            found.append("usage holds a negative figure; counted as stored")
        return found
