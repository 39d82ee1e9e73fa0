"""JSON for reading: the structure stays visible, and a text with line breaks is shown as lines."""

import json
from collections.abc import Iterator
from typing import Any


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
