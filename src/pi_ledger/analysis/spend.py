"""Spend over history, grouped by time, project, model or session."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import cache

from pi_ledger.errors import LedgerError
from pi_ledger.model.usage import Totals
from pi_ledger.sources.dates import parse_day, parse_zone
from pi_ledger.sources.history import History
from pi_ledger.sources.scan import BUCKET_SECONDS, Bucket, Summary

GROUPINGS = ("day", "week", "month", "project", "model", "session")
TIME_GROUPINGS = GROUPINGS[:3]


@dataclass(frozen=True, slots=True)
class Period:
    """Whole days, both ends included. No zone means the machine's own."""

    since: date | None = None
    until: date | None = None
    zone: tzinfo | None = None


def parse_period(since: str | None, until: str | None, timezone: str | None) -> Period:
    zone = parse_zone(timezone)
    period = Period(
        parse_day(since, zone) if since else None, parse_day(until, zone, end=True) if until else None, zone
    )
    if period.since and period.until and period.since > period.until:
        raise LedgerError(f"--since {period.since} is after --until {period.until}")
    return period


@dataclass(slots=True)
class Spend:
    by: str
    rows: dict[str, Totals]
    totals: Totals
    unpriced: list[str]
    warnings: list[str]

    def as_json(self) -> dict[str, object]:
        return {
            "by": self.by,
            "rows": [
                {"key": key, **totals.as_json(), "cacheHitRate": totals.cache_hit_rate}
                for key, totals in self.rows.items()
            ],
            "totals": self.totals,
            "cacheHitRate": self.totals.cache_hit_rate,
            "unpriced": self.unpriced,
            "warnings": self.warnings,
        }


def day_namer(period: Period, by: str = "day") -> Callable[[int], str | None]:
    """Names the day, week (by its Monday) or month of a bucket; None outside the period."""

    @cache
    def name(quarter: int) -> str | None:
        try:
            day = datetime.fromtimestamp(quarter * BUCKET_SECONDS, period.zone).date()
        except (ValueError, OverflowError, OSError):
            day = date(1970, 1, 1)
        if not (period.since or day) <= day <= (period.until or day):
            return None
        return str(day - timedelta(day.weekday() if by == "week" else 0))[: 7 if by == "month" else 10]

    return name


def spend(history: History, by: str = "day", period: Period = Period()) -> Spend:
    when = day_namer(period, by)
    projects = history.projects() if by == "project" else {}

    def owner(summary: Summary) -> str:
        return summary.id if by == "session" else projects.get(summary.project, "")

    groups: dict[str, list[Bucket]] = defaultdict(list)
    timed = by in TIME_GROUPINGS
    for _, summary in sorted(history.sessions.items()):  # one order of addition, so one sum to the last digit
        key = owner(summary)
        for bucket in summary.buckets:
            moment = when(bucket[0])
            if moment:
                groups[moment if timed else key or bucket[1]].append(bucket)
    rows, unpriced = {}, set()
    for key, buckets in groups.items():
        _, _, requests, fresh, output, read, written, costs, flags = zip(*buckets, strict=True)
        rows[key] = Totals(sum(requests), sum(fresh), sum(output), sum(read), sum(written), sum(costs))
        if any(flags):
            unpriced |= {bucket[1] for bucket in buckets if bucket[8]}
    ordered = dict(sorted(rows.items(), key=lambda row: (0 if timed else -row[1].cost, row[0])))
    return Spend(by, ordered, Totals.sum(ordered.values()), sorted(unpriced), history.warnings)
