"""What sealing costs, and `verify` and `diff` against proofline."""

import json
import subprocess
from pathlib import Path

from benchmarks.measure import LEDGER, interleaved, report, timed
from benchmarks.recorder import Workload
from rig.provider import Provider

PROOFLINE = Path(LEDGER).with_name("proofline")


def inline(bundle):
    return json.loads(subprocess.check_output([LEDGER, "bundle", bundle, "--inline", "--json"]))["bundles"][0]["path"]


def run(scratch, _real):
    with Provider(keep_payloads=False, caching=False) as provider:
        work = Workload(scratch, provider)
        times = interleaved(9, bare=work.timed("bare", 200, None), sealed=work.timed("first", 200, {"bundles": True}))
        work.timed("second", 200, {"bundles": True})()
    first, second = (next((work.latest[name].project / ".proofline").iterdir()) for name in ("first", "second"))
    report("200 requests, sealed: wall time against bare Pi", times["sealed"] / times["bare"], "x", at_most=1.25)
    report("200 requests: bundle", first.stat().st_size / 1e6, "MB", at_most=5)
    whole = [inline(first), inline(second)]
    report("200 requests: inline bundle", Path(whole[0]).stat().st_size / 1e6, "MB")
    # The two runs differ in their folders and call ids, so each diff has work to do and exits with 1.
    for command, count in (("verify", 1), ("diff", 2)):
        files, check = {"bundle": [first, second][:count], "inline bundle": whole[:count]}, command == "verify"
        ours = {name: timed(LEDGER, command, *paths, check=check) for name, paths in files.items()}
        times = interleaved(5, peer=timed(PROOFLINE, command, *whole[:count], check=check), **ours)
        report(f"{command}: proofline, on the inline bundle", times["peer"], "s")
        for name in files:
            report(f"{command}: speed-up, ours on the {name}", times["peer"] / times[name], "x", at_least=5)
