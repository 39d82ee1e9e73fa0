"""JSON for reading: the structure stays visible, and a text with line breaks is shown as lines."""

import difflib
import json
from collections.abc import Iterator
from typing import Any

from pi_ledger.views.document import Line

_MAX_DIFF_LINES = 60
_MAX_COMPARED_LINES = 4000


def outline(value: Any) -> str:
    return "\n".join(_lines("", value, ""))


def _lines(label: str, value: Any, indent: str) -> Iterator[str]:
    if isinstance(value, dict | list) and value:
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        yield f"{indent}{label}{opening}"
        for key, each in value.items() if isinstance(value, dict) else ((None, each) for each in value):
            yield from _lines("" if key is None else f"{key}: ", each, indent + "  ")
        yield indent + closing
    elif isinstance(value, str) and "\n" in value:
        yield f"{indent}{label}|"
        yield from (f"{indent}  │ {line}" for line in value.split("\n"))
    else:
        yield f"{indent}{label}{json.dumps(value, ensure_ascii=False)}"


def diff_lines(old: str, new: str, most: int = _MAX_DIFF_LINES) -> Iterator[Line]:
    before, after = old.splitlines(), new.splitlines()
    same = next(
        (i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), min(len(before), len(after))
    )
    window = slice(max(same - 2, 0), same + _MAX_COMPARED_LINES)  # difflib is quadratic at worst
    lines = list(difflib.unified_diff(before[window], after[window], lineterm="", n=2))[3:]
    for line in lines[:most]:
        text = "…" if line.startswith("@@") else f"{line[0]} {line[1:400]}"
        yield Line(text, "added" if line[0] == "+" else "removed" if line[0] == "-" else "quiet", 2)
    if len(lines) > most:
        yield Line(f"{len(lines) - most} more lines; --json has them all", "quiet", 2)
