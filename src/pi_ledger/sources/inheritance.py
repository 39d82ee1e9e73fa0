"""Which bills of a fork are copies, among sessions that are loaded in full."""

from pi_ledger.model.session import Charge, Request, Session


class Inheritance:
    """To be shown parents before their forks."""

    def __init__(self) -> None:
        self._owners: dict[int, str] = {}

    def copies(self, session: Session) -> set[Request | Charge]:
        keys: dict[Request | Charge, int] = {r: hash((r.ended, r.stamp, *r.usage.tokens)) for r in session.requests}
        keys |= {charge: hash((charge.time, *charge.totals.tokens)) for charge in session.charges}
        borrowed = {bill for bill, key in keys.items() if self._owners.setdefault(key, session.id) != session.id}
        return borrowed if session.parent else set()
