"""Spend that a tool result reports for others: sub-agents, or models that the tool called."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from pi_ledger.model.usage import Totals, Usage
from pi_ledger.sources.entries import BilledMessage, Details, EntryDecoder, readable
from pi_ledger.sources.jsonl import DECODE_ERRORS, loads_leniently

AGENT_TOOLS = frozenset({"subagent", "sub_agent", "spawn_agent", "delegate", "cost_delegate"})


class ChildUsage(Usage, frozen=True, gc=False):
    turns: int = 0


class ChildResult(Struct, rename="camel"):
    """One element of `details.results`."""

    agent: Any = None
    task: Any = None
    model: str = ""
    usage: ChildUsage | None = None
    messages: list[Raw] = []
    exit_code: Any = None
    stop_reason: Any = None
    session_file: Any = None


class Delegated(Struct):
    totals: Totals | None  # None when the usage is not in the result
    model: str = ""
    mark: int = 0
    child: ChildResult | None = None


_decode_child = EntryDecoder(ChildResult)
_decode_message = EntryDecoder(BilledMessage)


def reply_mark(stamp: int, usage: Usage) -> int:
    """The same for a reply in a child's own record and for its copy in the parent's tool result."""
    return hash((stamp, *usage.tokens))


def delegated_spend(result: BilledMessage) -> list[Delegated]:
    """Each dollar once: the children, then whatever the result's own `usage` holds beyond them."""
    spends = [_child_spend(child) for child in _children(result)]
    if result.usage is None:
        unreported = not spends and result.tool_name in AGENT_TOOLS and not result.is_error
        return [Delegated(None)] if unreported else spends
    known = Totals.sum(spend.totals for spend in spends if spend.totals)
    rest = Totals.of(result.usage).beyond(known)
    if not known.requests or rest.cost > 1e-9:
        silent = [spend for spend in spends if spend.totals is None]
        for spend in silent:
            spend.totals, rest = rest, Totals()
        if not silent:
            spends.append(Delegated(rest))
    return spends


def _children(result: BilledMessage) -> list[ChildResult]:
    if not isinstance(result.details, Details) or not result.details.results:
        return []
    try:
        listed = msgspec.convert(loads_leniently(bytes(result.details.results)), list[dict[str, Any]])
        return [_decode_child.convert(child) for child in listed if "agent" in child or "usage" in child]
    except DECODE_ERRORS:
        return []  # some other tool's `results`


def _child_spend(child: ChildResult) -> Delegated:
    messages = readable(child.messages, _decode_message)
    replies = [(m, m.usage) for m in messages if m.role == "assistant" and m.usage]
    totals = Totals.sum(Totals.of(usage) for _, usage in replies)
    if (
        child.usage
        and child.usage.cost.total >= totals.cost - 1e-9
        and any((*child.usage.tokens, child.usage.cost.total))
    ):
        totals = Totals.of(child.usage, child.usage.turns or len(replies) or 1)
    if not replies:
        return Delegated(totals if totals.requests or child.usage else None, child.model, 0, child)
    first, usage = replies[0]
    return Delegated(totals, first.response_model or first.model, reply_mark(first.timestamp, usage), child)


def repeats_child(usage: Usage, uncounted: list[list[Totals]]) -> bool:
    """Whether a usage entry is Pi's copy of children that a result lists without a `usage` of its own.

    `uncounted` has the children of each such result; those that match are used up.
    """
    for children in uncounted:
        for group in (*([child] for child in children), children[:]):
            if group and Totals.sum(group).tokens == usage.tokens:
                for child in group:
                    children.remove(child)
                return True
    return False
