"""Spend that two files both hold: forked history, copied files, and sub-agents that have a record of their own."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from math import inf

from pi_ledger.sources.scan import Claim, Summary

CLOCK_SLACK = 2.0


def _borrowers(summaries: dict[bytes, Summary]) -> list[bytes]:
    """Files that may hold copies, oldest first: forks, and second files of one session.

    Unrelated sessions are never compared, however alike their bills look.
    """
    seen: set[str] = set()
    found = []
    for key, summary in sorted(summaries.items(), key=lambda pair: (pair[1].started, pair[1].last, pair[0])):
        if summary.parent or summary.id in seen:
            found.append(key)
        seen.add(summary.id)
    return found


def _near(files: list[Summary]) -> Callable[[Summary], bool]:
    since = min((summary.first for summary in files), default=inf)
    until = max((summary.last for summary in files), default=-inf)
    ids = {summary.id for summary in files}
    return lambda summary: (summary.last >= since and summary.first <= until) or summary.id in ids


def find_copies(
    summaries: dict[bytes, Summary], changed: list[Summary], keys_of: Callable[[bytes], Sequence[int]]
) -> dict[bytes, bytes]:
    """For each file that the changes can have touched, the numbers of the bills that an older file counts.

    A copy keeps its time, so only files whose times overlap need a look.
    """
    borrowers = dict.fromkeys(_borrowers(summaries))
    near_change = _near(changed)
    copies = {key: b"" for key, summary in summaries.items() if near_change(summary)}
    touched = [key for key in copies if key in borrowers]
    near_touched = _near([summaries[key] for key in touched])
    unowned: set[int] = set()
    for key in touched:
        unowned.update(keys_of(key))
    for key in (*(key for key in summaries if key not in borrowers), *borrowers):
        if unowned or key in borrowers:
            keys = keys_of(key) if near_touched(summaries[key]) else ()
            if key in borrowers and key in copies and not unowned.issuperset(keys):
                copies[key] = array("I", (index for index, bill in enumerate(keys) if bill not in unowned)).tobytes()
            unowned.difference_update(keys)
    return copies


class Children:
    """Finds the files of the sub-agents that a tool result reported."""

    def __init__(self, summaries: dict[bytes, Summary]) -> None:
        self._by_start = sorted((s for s in summaries.values() if any(s.tokens)), key=lambda s: s.first)
        self._starts = [summary.first for summary in self._by_start]
        self._by_mark = {summary.mark: summary for summary in self._by_start}
        self._by_parent: dict[bytes | str, list[Summary]] = defaultdict(list)
        for summary in self._by_start:
            self._by_parent[summary.parent_id or summary.parent].append(summary)

    def settle(self, parent: Summary) -> tuple[list[int], bool]:
        """The parent's bills that a child's own file counts, and whether some child's usage is nowhere."""
        bills, partial, taken = [], False, {parent.id}
        for claim in sorted(parent.claims, key=lambda claim: (claim.bill < 0, not claim.mark)):
            found = self._own_records(parent, claim, taken)
            taken.update(child.id for child in found)
            if found and claim.bill >= 0:
                bills.append(claim.bill)
            partial |= claim.bill < 0 and not found
        return bills, partial

    def _own_records(self, parent: Summary, claim: Claim, taken: set[str]) -> list[Summary]:
        marked = self._by_mark.get(claim.mark) if claim.mark else None
        if marked and marked.id not in taken and marked.mark != parent.mark:
            return [marked]
        window = slice(
            bisect_left(self._starts, claim.since - CLOCK_SLACK), bisect_right(self._starts, claim.until + CLOCK_SLACK)
        )
        during = [s for s in self._by_start[window] if s.id not in taken and s.last <= claim.until + CLOCK_SLACK]
        linked = (*self._by_parent[parent.name], *self._by_parent[parent.id])
        named = [s for s in linked if s.id not in taken and s.mark != parent.mark]
        both = [s for s in during if s in named]
        if claim.bill < 0:
            return (both or during or named)[:1]
        for group in (*([child] for child in (*named, *during)), both, named, during):
            if group and tuple(map(sum, zip(*(child.tokens for child in group), strict=True))) == claim.tokens:
                return group if any(claim.tokens) else []
        return []
