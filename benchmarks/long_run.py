"""Recording and sealing at ten times the usual length. Pi itself takes minutes over 2,000 requests."""

from benchmarks.measure import report
from benchmarks.recorder import FULL, Workload, handler_ms, journal_megabytes
from rig.provider import Provider


def run(scratch, _real):
    with Provider(keep_payloads=False, caching=False) as provider:
        work = Workload(scratch, provider)
        work.timed("short", 200, FULL)()
        bare = work.timed("bare", 2000, None)()
        recorded = work.timed("long", 2000, {**FULL, "bundles": True}, watch_memory=True)()
    report("2,000 requests: bare Pi", bare, "s")
    report("2,000 requests, full and sealed: wall time against bare Pi", recorded / bare, "x", at_most=1.15)
    report("2,000 requests: handlers, a request", handler_ms(work.latest["long"], 2000), "ms")
    growth = journal_megabytes(work.latest["long"]) / journal_megabytes(work.latest["short"])
    report("2,000 requests: journal against 200", growth, "x", at_most=10.5)
    report("2,000 requests: engine", work.engine_megabytes, "MB", at_most=300)
