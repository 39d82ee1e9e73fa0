"""The one redactor. It copies: nothing that it is given is changed."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import re2

from pi_ledger.capture.secrets import SECRET_FLAG, SECRET_NAME, SecretFinder, Span

MASK = "[REDACTED]"
MAX_DEPTH = 64
_MAX_NAME = 200
_SCHEMA_KEYS = frozenset({"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"})


def compile_pattern(pattern: str) -> Any:
    """Users' patterns run on RE2, in time linear in the text. Raises ValueError."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(), options)
    except re2.error as error:
        raise ValueError(f"not an RE2 pattern ({error.args[0].decode(errors='replace')})") from error


def mask_spans(data: bytes, spans: list[Span]) -> bytes:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [data[done:start], MASK.encode()]
        done = max(done, end)
    return b"".join([*pieces, data[done:]])


class Redactor:
    def __init__(self, field_names: Sequence[str] = (), patterns: Sequence[str] = ()) -> None:
        self._field_names = {name.lower() for name in field_names}
        self._finder = SecretFinder(field_names)
        self._patterns = [compile_pattern(pattern) for pattern in patterns]
        self._key = lru_cache(4096)(self._judge_key)

    def text(self, text: str) -> str:
        data = text.encode(errors="replace")
        spans = self._finder.spans(data)
        for pattern in self._patterns:
            spans += [match.span() for match in pattern.finditer(data) if match[0]]
        return mask_spans(data, spans).decode(errors="replace") if spans else text

    def value(self, value: Any, on_text: Callable[[str], Any] | None = None) -> Any:
        """`on_text` replaces `text` for strings that no field name condemns."""
        return self._walk(value, on_text or self.text, 0, secret=False)

    def _judge_key(self, key: str) -> tuple[str, bool]:
        return self.text(key), key != "PWD" and bool(SECRET_NAME.search(key[-_MAX_NAME:]))

    def _walk(self, value: Any, on_text: Callable[[str], Any], depth: int, secret: bool) -> Any:
        if isinstance(value, str):
            return MASK if secret and value else on_text(value)
        if not isinstance(value, dict | list):
            return MASK if secret and type(value) in (int, float) else value
        if depth >= MAX_DEPTH:
            return f"[cut: nested deeper than {MAX_DEPTH}]"
        if isinstance(value, list):
            flags = [False, *(isinstance(v, str) and len(v) < 60 and bool(SECRET_FLAG.fullmatch(v)) for v in value)]
            return [self._walk(each, on_text, depth + 1, secret or flags[i]) for i, each in enumerate(value)]
        copy: dict[str, Any] = {}
        for key, each in value.items():
            shown, named_secret = self._key(key)
            shown += f" {len(copy)}" * (shown in copy)  # two keys that were secrets
            # A tool may take a parameter called `token`; its schema is no secret.
            is_schema = isinstance(each, dict) and bool(_SCHEMA_KEYS & each.keys() or "description" in each)
            if key.lower() in self._field_names and each is not None:
                copy[shown] = MASK
            else:
                copy[shown] = self._walk(each, on_text, depth + 1, secret or (named_secret and not is_schema))
        return copy


def safe_headers(headers: dict[str, Any], redactor: Redactor) -> dict[str, str]:
    """Only headers known to carry no credential."""
    known = (
        "content-type",
        "accept",
        "user-agent",
        "retry-after",
        "anthropic-version",
        "anthropic-beta",
        "openai-beta",
    )
    lowered = {name.lower(): value for name, value in headers.items() if isinstance(value, str)}
    return {
        name: redactor.text(value)
        for name, value in lowered.items()
        if name in known or name.endswith("request-id") or "-ratelimit-" in name
    }
