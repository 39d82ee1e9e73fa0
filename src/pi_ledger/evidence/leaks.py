"""The format's own test for secrets. It is blunter than our redactor, and a bundle must pass it all the same."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import re2

from pi_ledger.capture.redact import MASK, Redactor
from pi_ledger.evidence.canonical import MAX_DEPTH

_NAME_WORDS = ("auth", "authorization", "token", "secrets?", "passwords?", "credentials?", "(?:api|private)[-_]?keys?")
_FLAGGED_NAME = re.compile(rf"(?:^|[-_.])(?:{'|'.join(_NAME_WORDS)})(?:$|[-_.])", re.IGNORECASE)
_WORD, _ALNUM = "[0-9A-Za-z_-]", "[0-9A-Za-z]"
_SHAPES = (
    f"sk-{_WORD}{{16,}}",
    f"ghp_{_ALNUM}{{20,}}",
    "github_pat_[0-9A-Za-z_]{22,}",
    "AKIA[0-9A-Z]{16}",
    "xox[abprs]-[0-9A-Za-z-]{10,}",
    rf"eyJ{_WORD}{{10,}}\.{_WORD}{{10,}}\.{_WORD}{{5,}}",
    r"Bearer[\t-\r\x1c-\x1f\x{85}\pZ]+[0-9A-Za-z._-]{20,}",  # any white space that Unicode knows
    "-----BEGIN [A-Z ]*PRIVATE KEY-----",
)
_FLAGGED_TEXT = re2.compile("|".join(_SHAPES).encode())
_REMEMBERED = 4096


@cache
def _is_flagged_name(name: str) -> bool:
    return bool(_FLAGGED_NAME.search(name))


def _pointer_part(name: str) -> str:
    return name.replace("~", "~0").replace("/", "~1")


def _places(root: Any, text_counts: Callable[[str], bool], names_count: bool) -> list[str]:
    """JSON Pointers. Each request repeats the last one's messages, and comparing them is quicker than walking them."""
    found: list[str] = []
    clean: dict[tuple[int, object], object] = {}

    def walk(value: Any, path: tuple[object, ...]) -> None:
        if len(path) > MAX_DEPTH:
            raise RecursionError
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            kind = type(each)
            named = names_count and isinstance(name, str) and _is_flagged_name(name)
            if (named and each is not None and each != MASK) or (kind is str and text_counts(each)):
                found.append("".join(f"/{_pointer_part(str(part))}" for part in (*path, name)))
            elif (kind is dict or kind is list) and clean.get((len(path), name)) != each:
                before = len(found)
                walk(each, (*path, name))
                if len(found) == before:
                    clean[len(path), name] = each

    walk(root, ())
    return found


def leaks(bundle: Any) -> list[str]:
    return _places(bundle, cache(lambda text: len(text) >= 15 and bool(_FLAGGED_TEXT.search(text.encode()))), True)


def masked_places(value: Any) -> list[str]:
    return list(dict.fromkeys(map(_unflagged, _places(value, lambda text: MASK in text, False))))


def _unflagged(pointer: str) -> str:
    """A key may look like a secret, and the list of redactions is scanned too. Then its parent stands for it."""
    while _FLAGGED_TEXT.search(pointer.encode()):
        pointer = pointer.rpartition("/")[0]
    return pointer


class BundleRedactor:
    """Our redactor, then no more than the spans that a verifier would still flag."""

    def __init__(self, redactor: Redactor, session_id: str = "") -> None:
        self._redactor = redactor
        self._session_id = session_id if len(session_id) >= 8 else ""
        self.text = lru_cache(_REMEMBERED)(self._text)  # a result comes again in the next request

    def value(self, value: Any) -> Any:
        return _without_flagged_names(self._redactor.value(value, self.text))

    def _text(self, text: str) -> str:
        if self._session_id:  # it differs between runs that are otherwise the same
            text = text.replace(self._session_id, "[session id]")
        data = self._redactor.text(text).encode(errors="replace")
        return (_FLAGGED_TEXT.sub(MASK.encode(), data) if _FLAGGED_TEXT.search(data) else data).decode()


def _without_flagged_names(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_flagged_names, value))
    if isinstance(value, dict):
        return {
            k: MASK if v is not None and _is_flagged_name(k) else _without_flagged_names(v) for k, v in value.items()
        }
    return value
