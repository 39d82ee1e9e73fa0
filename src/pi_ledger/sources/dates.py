"""Dates and time zones as people type them."""

import re
from datetime import date, datetime, timedelta, timezone, tzinfo

from pi_ledger.errors import LedgerError

_UNIT_DAYS = {"d": 1, "w": 7}


def parse_zone(text: str | None) -> tzinfo | None:
    if text is None or text.strip().lower() == "local":
        return None
    import zoneinfo

    name = text.strip().replace(" ", "_")
    offset = re.fullmatch(r"(?:utc|gmt)?([+-])(0?\d|1[0-4])(?::?(00|15|30|45))?", name, re.IGNORECASE)
    if offset:
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(offset[1] + "1"))
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        for known in zoneinfo.available_timezones():
            if known.lower() == name.lower():
                return zoneinfo.ZoneInfo(known)
    raise LedgerError(f"unknown time zone '{text}'; use a name such as Europe/Paris, or an offset such as +02:00")


def parse_day(text: str, zone: tzinfo | None, end: bool = False) -> date:
    """A month or year stands for its first day, or for its last at the `end` of a range."""
    words, today = text.strip().lower(), datetime.now(zone).date()
    if words in ("today", "yesterday"):
        return today - timedelta(words == "yesterday")
    ago = re.fullmatch(r"(\d{1,4}) ?(d|days?|w|weeks?)(?: ago)?", words)
    if ago:
        return today - timedelta(int(ago[1]) * _UNIT_DAYS[ago[2][0]])
    try:
        return date.fromisoformat(words)
    except ValueError:
        return _parse_spelled(text.strip(), zone, date(today.year, 12, 31) if end else date(today.year, 1, 1))


def _parse_spelled(text: str, zone: tzinfo | None, default: date) -> date:
    from dateutil import parser

    year_first = bool(re.match(r"\d{4}", text))
    try:
        if len(text) > 64 or re.fullmatch(r"\d{0,3}|\d{5,7}|[a-zA-Z]+day", text):
            raise ValueError
        start = datetime.combine(default, datetime.min.time())
        readings = [parser.parse(text, default=start, dayfirst=first and not year_first) for first in (False, True)]
        days: list[date] = sorted(
            {(moment.astimezone(zone) if moment.tzinfo else moment).date() for moment in readings}
        )
    except (ValueError, OverflowError) as error:
        raise LedgerError(f"'{text}' is not a date; write it as 2026-03-02, 'March 2 2026', yesterday or 7d") from error
    if len(days) > 1:
        raise LedgerError(f"'{text}' is ambiguous: write {days[0]} or {days[1]}")
    return days[0]
