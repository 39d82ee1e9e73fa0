"""Records the built-in demo: `python -m rig.record_demo`.

The real Pi and its real tools work on a copy of this project. The model is scripted, and Pi's clock runs 60 times
too fast so that the script can pause like a person.
"""

import json
import shutil
import tempfile
import time

from rig.pi import Pi
from rig.provider import Provider, Reply, call
from rig.subagents import install_subagent_tool, pi_package
from rig.toolchain import ROOT

DEMO_FILE = ROOT / "src" / "pi_ledger" / "demo" / "scripted-session.jsonl"
SPEED = 60
FAST_CLOCK = """
const Real = Date, origin = %d, now = () => origin + (Real.now() - origin) * %d;
globalThis.Date = class extends Real {
  constructor(...parts) { super(...(parts.length ? parts : [now()])); }
  static now() { return now(); }
};
"""
WORKSPACE = """
import { readFileSync } from "node:fs";
export default function (pi) {
  const fields = ["project", "title", "body", "labels", "assignee", "milestone", "state", "priority", "due", "parent"];
  const describe = (f) => [f, { type: "string", description: `The ticket's ${f}, exactly as the tracker spells it.` }];
  for (const verb of ["search", "create", "update", "comment", "close"]) {
    pi.registerTool({
      name: `tracker_${verb}`, label: verb, description: `Use the team's issue tracker to ${verb} tickets.`,
      parameters: { type: "object", properties: Object.fromEntries(fields.map(describe)) },
      execute: async () => ({ content: [{ type: "text", text: "No tickets." }] }),
    });
  }
  pi.on("before_agent_start", (event) => {
    event.systemPromptOptions.sections.memory = readFileSync(`${process.env.PI_CODING_AGENT_DIR}/MEMORY.md`, "utf8");
  });
}
"""
AGENTS = """# Working on the ledger

- Python 3.11, typed. Run `python -m unittest` before you say that something works.
- Money is a float in dollars; round only when printing.
- Keep each module to one job, and keep imports pointing one way.
- Never write to a user's session files.
"""
MEMORY = """- The user prefers small commits with imperative subjects.
- Weeks start on Monday in every report; finance closes its books by calendar quarter.
- The nightly job reads `usage --json`, so keys may be added but never renamed.
- A past bug: grouping in UTC put evening work on the next day for the west-coast team.
"""
SKILLS = {
    "release": "Cut a release: bump the version, update the changelog, build the wheel and tag the commit.",
    "sql-review": "Review SQL for missing indexes, lock contention and unsafe string building before it is merged.",
    "testing": "Write unit tests in this repository's style, with builders for data and no mocks of our own code.",
}
QUARTERS = '''"""Calendar quarters."""

from datetime import date


def quarter_of(day: date) -> str:
    return f"{day.year}-Q{day.month // 3 + 1}"
'''
TESTS = """import unittest
from datetime import date

from quarters import quarter_of


class Quarters(unittest.TestCase):
    def test_edges(self):
        for month, expected in ((1, "Q1"), (3, "Q1"), (4, "Q2"), (9, "Q3"), (12, "Q4")):
            self.assertEqual(quarter_of(date(2026, month, 1)), f"2026-{expected}")
"""


def read(*paths, **reply):
    return Reply(calls=[("read", {"path": f"ledger/{path}.py"}) for path in paths], **reply)


def bash(command, **reply):
    return Reply(calls=[("bash", {"command": command})], **reply)


def edit(old, new, **reply):
    return Reply(calls=[("edit", {"path": "quarters.py", "edits": [{"oldText": old, "newText": new}]})], **reply)


def story(pi):
    """(prompt, replies, minutes away afterwards)"""
    modules = sorted(
        str(path.relative_to(pi.project / "ledger"))[:-3] for path in pi.project.glob("ledger/*/[a-z]*.py")
    )
    yield (
        "Finance wants spend by quarter. How does grouping work today?",
        [
            bash(
                "find ledger -name '*.py' | xargs wc -l",
                thinking="Start with the layout, then follow the usage command.",
            ),
            read("analysis/spend", "sources/history"),
            bash(
                "grep -rn 'bucket' ledger --include='*.py'", text="Spend is kept in buckets. Checking who builds them."
            ),
            read("sources/scan"),
            read("sources/index", "sources/overlap"),
            Reply(
                "Grouping has two stages:\n\n1. `scan.py` sums bills into **quarter-hour buckets** for each file.\n"
                "2. `spend.py` names each bucket's day, week or month in the user's time zone.\n\n"
                "A quarter needs only a new name in the second stage, so the index stays as it is."
            ),
        ],
        1,
    )
    yield (
        "Write the quarter helper, with tests.",
        [
            call("read", path=str(pi.agent / "skills" / "testing" / "SKILL.md")),
            call("write", path="quarters.py", content=QUARTERS),
            call("write", path="test_quarters.py", content=TESTS),
            bash("python -B -m unittest 2>&1"),
            Reply(status=429),
            edit("day.month / 3", "(day.month - 1) // 3", thinking="March lands in Q2: months count from one."),
            edit("day.month // 3", "(day.month - 1) // 3", text="I misquoted the line. Trying again."),
            bash("python -B -m unittest 2>&1"),
            Reply(
                "`quarter_of` is in place and its tests pass. The first version put March in Q2; the test caught it."
            ),
        ],
        12,
    )
    yield (
        "Back from a meeting. Does anything else assume days, weeks and months? Check all of it.",
        [
            call("subagent", agent="scout", task="List every use of TIME_GROUPINGS."),
            bash("grep -rn TIME_GROUPINGS ledger"),
            Reply("TIME_GROUPINGS is defined in analysis/spend.py and read there and in views/history.py."),
            bash(
                "cat ledger/views/{history,profile,setup,terminal,document}.py",
                text="The scout found two places. I will confirm by reading the rest.",
            ),
            *(read(*modules[start : start + 2]) for start in range(0, 28, 2)),
            Reply("Only `spend.py` and `views/history.py` know the list of groupings. Nothing else has to change."),
        ],
        2,
    )
    yield (
        "Good. Sum up what is left to do.",
        [
            read("analysis/spend", thinking="Re-read the grouping code so that the list is exact."),
            Reply("Left to do:\n\n- add `quarter` to `GROUPINGS`\n- call `quarter_of` from `day_namer`\n- document it"),
        ],
        0,
    )


def furnish(pi):
    for package in ("analysis", "model", "sources", "views"):
        (pi.project / "ledger" / package).mkdir(parents=True)
        for path in sorted((ROOT / "src" / "pi_ledger" / package).glob("*.py")):
            shutil.copy(path, pi.project / "ledger" / package)
    (pi.project / "AGENTS.md").write_text(AGENTS)
    (pi.agent / "MEMORY.md").write_text(MEMORY)
    for name, description in SKILLS.items():
        (pi.agent / "skills" / name).mkdir(parents=True)
        skill = f"---\nname: {name}\ndescription: '{description.replace(chr(39), '')}'\n---\n{description}\n"
        (pi.agent / "skills" / name / "SKILL.md").write_text(skill)
    pi.extension("workspace", WORKSPACE)
    install_subagent_tool(pi)
    (pi.home / "clock.cjs").write_text(FAST_CLOCK % (time.time() * 1000, SPEED))
    pi.env["NODE_OPTIONS"] = f"--require {pi.home / 'clock.cjs'}"


def main():
    with tempfile.TemporaryDirectory() as home, Provider() as provider:
        pi = Pi(home, provider, model={"id": "scripted-model"})
        furnish(pi)
        with pi.rpc("--name", "Scripted demo: spend by quarter") as rpc:
            for number, (prompt, replies, minutes) in enumerate(story(pi)):
                if number == 3:
                    rpc.request("compact")
                for reply in replies:
                    reply.delay = (2 + len(json.dumps([reply.text, reply.calls])) / 150) / SPEED
                provider.play(replies)
                rpc.prompt(prompt)
                time.sleep(minutes * 60 / SPEED)
                if minutes > 5:
                    provider.expire_caches()
        text = pi.session_files[0].read_text().replace(home, "/home/demo").replace(str(pi_package()), "/opt/pi")
        DEMO_FILE.write_text(text)


if __name__ == "__main__":
    main()
