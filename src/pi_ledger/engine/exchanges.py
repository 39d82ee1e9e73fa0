"""Pairing responses and replies with their requests. Pi's events carry no request id, and first-in-first-out fails."""

from dataclasses import dataclass, field

from pi_ledger.model.journal import PayloadSizes, Timing
from pi_ledger.model.payload import Shape


@dataclass(slots=True, eq=False)
class Exchange:
    sequence: int
    provider: str
    model: str
    warming: bool
    sent: float
    shape: Shape
    sizes: PayloadSizes
    recorded: bool = False
    statuses: list[int] = field(default_factory=list)
    answered: float | None = None
    first_token: float | None = None

    def timing(self, ended: float | None) -> Timing:
        times = (self.answered, self.first_token, ended)
        return Timing(*(None if time is None else max(round(1000 * (time - self.sent), 1), 0) for time in times))


class Exchanges:
    """At most two are open: the turn's own request, and one that warms the cache beside it."""

    def __init__(self) -> None:
        self.turn: Exchange | None = None
        self.warming: Exchange | None = None
        self.latest: Exchange | None = None  # never a warming one

    def open(self, exchange: Exchange) -> None:
        if exchange.warming:
            self.warming = exchange
        else:
            self.turn = self.latest = exchange
            self.warming = None  # Pi cancels a refresh when a real request goes out

    def respond(self, status: int, time: float) -> Exchange | None:
        """A request that is retried inside the provider's client gets several responses."""
        waiting = [e for e in (self.turn, self.warming) if e and not any(each < 300 for each in e.statuses)]
        if not waiting:
            return None
        waiting[0].statuses.append(status)
        waiting[0].answered = time
        return waiting[0]

    def close(self, warming: bool) -> Exchange | None:
        exchange = self.warming if warming else self.turn
        self.turn, self.warming = (self.turn, None) if warming else (None, self.warming)
        return exchange
