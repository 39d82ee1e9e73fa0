"""Sessions as rows, for the terminal and the dashboard."""

from collections.abc import Iterable

from pi_ledger.capture.redact import Redactor
from pi_ledger.model.usage import Totals
from pi_ledger.sources.history import History
from pi_ledger.sources.search import opening_prompt
from pi_ledger.views.document import one_line
from pi_ledger.views.history import Listed


def listed(history: History, paths: Iterable[str], redactor: Redactor | None) -> list[Listed]:
    """Without a redactor there are no titles."""
    projects, rows = history.projects(), []
    for path in paths:
        summary = history.sessions[path]
        totals = Totals.sum(Totals(*bucket[2:8]) for bucket in summary.buckets)
        models = sorted({bucket[1] for bucket in summary.buckets})
        title = one_line(redactor.text(opening_prompt(path)[:4000])) if redactor else ""
        rows.append(Listed(summary.id, path, projects[summary.project], title, summary.last, models, totals))
    return rows


def latest_first(history: History) -> list[str]:
    return sorted(history.sessions, key=lambda path: (-history.sessions[path].last, path))
