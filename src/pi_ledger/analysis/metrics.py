"""A session in a few content-free figures, for comparing one setup with another."""

from statistics import fmean

from msgspec import Struct

from pi_ledger.analysis.setup import latest_head
from pi_ledger.model.session import Session
from pi_ledger.model.units import ratio


class Metrics(Struct, rename="camel"):
    requests: int
    failed_requests: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    cost: float
    cache_hit_rate: float | None = None
    first_request_tokens: int | None = None
    context_growth_tokens: int | None = None
    requests_per_prompt: float | None = None
    system_bytes: int | None = None
    tool_schema_bytes: int | None = None
    mean_latency_ms: float | None = None
    compactions: int = 0


class Delta(Struct):
    metric: str
    baseline: float | None
    candidate: float | None
    delta: float | None  # candidate − baseline, so negative is cheaper


def measure(session: Session) -> Metrics:
    totals, requests, head = session.totals, session.requests, latest_head(session)
    sizes = [request.usage.prompt for request in requests if request.usage.prompt]
    return Metrics(
        totals.requests,
        sum(request.status == "error" for request in requests),
        *totals.tokens,
        totals.cost,
        cache_hit_rate=totals.cache_hit_rate,
        first_request_tokens=sizes[0] if sizes else None,
        context_growth_tokens=sizes[-1] - sizes[0] if sizes else None,
        requests_per_prompt=ratio(len(requests), len(session.runs)),
        system_bytes=sum(item.size for item in head if item.kind == "system") if head else None,
        tool_schema_bytes=sum(item.size for item in head if item.kind == "schema") if head else None,
        mean_latency_ms=fmean(1000 * (r.ended - r.started) for r in requests) if requests else None,
        compactions=sum(event.kind == "compaction" for event in session.events),
    )


def deltas(baseline: Metrics, candidate: Metrics) -> list[Delta]:
    rows = []
    for field, name in zip(Metrics.__struct_fields__, Metrics.__struct_encode_fields__, strict=True):
        old, new = getattr(baseline, field), getattr(candidate, field)
        rows.append(Delta(name, old, new, None if old is None or new is None else new - old))
    return rows
