"""JSON for reading: the structure stays visible, and a text with line breaks is shown as lines."""

import difflib
import json
from collections.abc import Iterator
from typing import Any

from pi_ledger.views.document import Line

_scalar = json.JSONEncoder(ensure_ascii=False).encode
_MAX_DIFF_LINES = 60
_MAX_COMPARED_LINES = 4000


def outline(value: Any) -> str:
    lines: list[str] = []
    _add_lines(lines, "", value, "")
    return "\n".join(lines)


def _add_lines(lines: list[str], label: str, value: Any, indent: str) -> None:
    if isinstance(value, dict | list) and value:
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        lines.append(f"{indent}{label}{opening}")
        for key, each in value.items() if isinstance(value, dict) else ((None, each) for each in value):
            _add_lines(lines, "" if key is None else f"{key}: ", each, indent + "  ")
        lines.append(indent + closing)
    elif isinstance(value, str) and "\n" in value:
        lines.append(f"{indent}{label}|" + f"\n{value}".replace("\n", f"\n{indent}  │ "))
    else:
        lines.append(f"{indent}{label}{_scalar(value)}")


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
