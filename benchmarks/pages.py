"""How fast pages are written, how large they are, and how fast the trace answers."""

import statistics
import time

from benchmarks import corpus
from benchmarks.measure import LEDGER, interleaved, report, timed
from rig.browser import chromium, open_page

CLICK = """async (place) => {
  const start = performance.now();
  document.querySelectorAll(".row.is-generation")[place].click();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def run(scratch, _real):
    for requests in (500, 5000):
        session = corpus.session(scratch / str(requests), requests, requests)
        label = f"{requests} requests, {session.stat().st_size / 1e6:.1f} MB"
        targets = {"trace": [session], "report": [session], "dashboard": ["--sessions", session.parent]}
        pages = {name: scratch / f"{name}.html" for name in targets}
        times = interleaved(3, **{n: timed(LEDGER, n, *targets[n], "--no-open", "-o", pages[n]) for n in targets})
        for name, page in pages.items():
            report(f"{label}: write {name}", times[name], "s", at_most=1.5 * requests / 500)
            report(f"{label}: {name} against the file", page.stat().st_size / session.stat().st_size, "x", at_most=1.5)
        with chromium() as browser:
            opened, clicks = [], []
            for _ in range(3):
                start = time.perf_counter()
                page = open_page(browser, pages["trace"], f"#r{requests - 3}")
                page.wait_for_selector("#detail .section")
                opened.append(time.perf_counter() - start)
                clicks += [page.evaluate(CLICK, place) for place in range(3)]
                page.close()
        report(f"{label}: trace usable after", statistics.median(opened), "s", at_most=1)
        report(f"{label}: slowest click", max(clicks), "ms", at_most=100)
