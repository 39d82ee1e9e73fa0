"""The four gates that a cheaper setup must pass."""

from msgspec import Struct

from pi_ledger.analysis.metrics import Metrics
from pi_ledger.model.units import count, dollars, percent, ratio
from pi_ledger.model.usage import Totals

LEAST_SPEND_SAVED = 0.25
LEAST_TOKENS_SAVED = 0.40


class Gate(Struct):
    name: str
    baseline: str
    candidate: str
    result: str
    passed: bool


def combined(sessions: list[Metrics]) -> Totals:
    return Totals.sum(Totals(m.requests, m.input, m.output, m.cache_read, m.cache_write, m.cost) for m in sessions)


def gates(baseline: list[Metrics], candidate: list[Metrics], task_success: str) -> list[Gate]:
    old, new = combined(baseline), combined(candidate)
    spend, tokens = ratio(old.cost - new.cost, old.cost), ratio(old.all_tokens - new.all_tokens, old.all_tokens)
    if new.all_tokens and not new.cost:
        spend = None  # unpriced is not free
    old_rate, new_rate = (
        sum(m.failed_requests for m in side) / max(combined(side).requests, 1) for side in (baseline, candidate)
    )

    def reduction(share: float | None, least: float) -> tuple[str, bool]:
        return ("not measurable", False) if share is None else (f"{percent(share)} less", share >= least - 1e-9)

    return [
        Gate("Spend falls by at least 25%", dollars(old.cost), dollars(new.cost), *reduction(spend, LEAST_SPEND_SAVED)),
        Gate(
            "Tokens fall by at least 40%",
            count(old.all_tokens),
            count(new.all_tokens),
            *reduction(tokens, LEAST_TOKENS_SAVED),
        ),
        Gate("The failure rate does not rise", percent(old_rate), percent(new_rate), "", new_rate <= old_rate),
        Gate(
            "Task success is equal or better", "", "", f"{task_success}, as stated", task_success in ("equal", "better")
        ),
    ]
