"""Where the secrets are in a text.

One RE2 pass finds the few places worth a look; a small anchored pattern then decides at each.
"""

import re
from collections.abc import Iterator, Sequence

import re2

Span = tuple[int, int]

_WORDS = (
    r"pass(?:word|wd|phrase)s?|pwd|pass|secrets?|token|credentials?|authorization|auth|cookies?"
    r"|(?:api|access|secret|private|signing|encryption|account|license|master)[_-]?keys?|secret_key_base"
)
SECRET_NAME = re.compile(rf"(?:(?:^|[^a-zA-Z])|(?<=[a-z])(?=[A-Z]))(?i:{_WORDS})$|(?i:password|apikey|secret)$")
SECRET_FLAG = re.compile(rf"(?i)--?(?:[a-z]+-)*(?:{_WORDS})")
_KEY_SHAPES = (
    rb"sk-[A-Za-z0-9_-]{16,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}"
    rb"|glpat-[\w-]{20,}|(?:AKIA|ASIA)[0-9A-Z]{16}|xox[abeprs]-[A-Za-z0-9-]{10,}|AIza[\w-]{30,}|ya29\.[\w-]{20,}"
    rb"|(?:npm|hf|gsk)_[A-Za-z0-9]{30,}|xai-[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|whsec_[A-Za-z0-9]{20,}"
    rb"|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{5,}"
)
_SHAPED = re2.compile(_KEY_SHAPES)
_BEARER = re2.compile(rb"(?i)bearer[ \t]+[\w.~+/=-]{12,}")
_LOGIN = re2.compile(rb"(?:://|curl [^\n]{0,200}(?:-u|--user) ['\"]?)[^\s/:@'\"]*:[^\s/'\"]+")
# A line break, raw or escaped inside JSON, and a line number or diff mark that a tool put before the next line.
_BREAK = rb"(?:\r?\n|(?:\\+r)?\\+n)(?:[ \t]*\d+[\t:|-])?[ \t>-]*"
_BASE64 = rb"[A-Za-z0-9+/=]"
_PEM = re2.compile(
    rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:%s| )+(?:%s{16,}|[\w-]+: [\w,-]+))*" % (_BREAK, _BASE64)
    + rb"(?:(?:%s| )+%s*(?:%s| )*-*END [A-Z ]*PRIVATE KEY[A-Z ]*-----)?" % (_BREAK, _BASE64, _BREAK)
    + rb"|(?:%s+%s)+-*END [A-Z ]*PRIVATE KEY[A-Z ]*-----" % (_BASE64, _BREAK)
    + rb"|(?:%s{64,76}%s)+%s{64,76}(?:%s%s{2,63}=+)?" % (_BASE64, _BREAK, _BASE64, _BREAK, _BASE64)
)
_PUBLIC_PEM = re.compile(rb"BEGIN [A-Z ]*(?:CERTIFICATE|PUBLIC KEY|SIGNATURE)[A-Z ]*-----[\s\\rn\d]*$")

_NAME_BEFORE = re.compile(rb"[\w.-]*\Z")
_SEPARATOR = re.compile(rb"""(\\*["']?)([ \t]*(?::=|=>|[:=])[ \t]*|[ \t]+)""")
_QUOTE = re.compile(rb"""\\*["'`]""")
_BARE = re.compile(rb"""(?:[^\s"'`\\]|\\(?![nrt"\\]))+""")
_REST_OF_LINE = re.compile(rb"""(?:[^\r\n"'\\]|\\(?![nr"]))+""")
_QUERY_VALUE = re.compile(rb"""[^\s"'`\\&]+""")
_JUDGED_BYTES = 120
_PLACEHOLDER = re.compile(
    rb"(?:\$[A-Z_][A-Z0-9_]*|\$[{(].*|\{\{.*|<[a-zA-Z_ -]*>?|\[REDACTED\].*|\*+|\.\.\.|%\w)[,;)]*"
)
_KEYWORD = re.compile(
    rb"(?i)(?:true|false|null|none|nil|undefined|str|string|number|int|bool|boolean|bytes|any|unknown|required"
    rb"|optional|bearer|\$\w+|[=>|{\[(].*)[,;)]*"
)
_CODE = re.compile(rb"[A-Za-z_*&!][\w.]*[(\[<?].*|[A-Za-z_]+(?:\.\w+)+[,;)}]*|[A-Za-z_]+[,;)}]+")


class SecretFinder:
    def __init__(self, field_names: Sequence[str] = ()) -> None:
        self._own_names = {name.lower() for name in field_names}
        words = "|".join([_WORDS, *map(re2.escape, field_names)])
        named = rf"""(?i:(?:{words})(?:\\*["']?[ \t]*[:=])|--(?:[a-z]+-)*(?:{words})[ \t])""".encode()
        self._named = re2.compile(named)
        self._word = re.compile(
            rf"""(?i)(?:{"|".join([_WORDS, *map(re.escape, field_names)])})(?=[\\"' \t:=]+\Z)""".encode()
        )
        patterns = named, *(each.pattern for each in (_SHAPED, _BEARER, _LOGIN, _PEM))
        self._any = re2.compile(b"|".join(b"(?:%s)" % pattern for pattern in patterns))

    def spans(self, data: bytes) -> list[Span]:
        if not self._any.search(data):
            return []
        return [*_shaped(data), *_logins(data), *_private_keys(data), *self._assigned(data)]

    def _assigned(self, data: bytes) -> Iterator[Span]:
        done = 0
        for match in self._named.finditer(data):
            word = self._word.search(match[0])
            if word is None or match.start() < done:
                continue
            end = match.start() + word.end()
            before = _NAME_BEFORE.search(re.sub(rb"\\[nrt]", b" ", data[max(end - 60, 0) : end]))
            name = before[0].decode() if before else ""
            if SECRET_NAME.search(name) or word[0].decode().lower() in self._own_names:
                span = _value_after(data, end, name)
                if span:
                    done = span[1]
                    yield span


def _value_after(data: bytes, name_end: int, name: str) -> Span | None:
    separator = _SEPARATOR.match(data, name_end)
    if separator is None or name in ("pwd", "PWD", "OLDPWD"):
        return None
    start, lowered = separator.end(), name.lower()
    quote = _QUOTE.match(data, start)
    if quote:
        closing = re.compile(rb"(?<!\\)%s|\n" % re.escape(quote[0])).search(data, quote.end())
        value = data[quote.end() : closing.start() if closing else len(data)]
        # A value that opens with a space is what follows a closing quote, as in `echo "Token:" && ls`.
        is_secret = value[:1].strip() and not _PLACEHOLDER.fullmatch(value)
        return (quote.end(), quote.end() + len(value)) if is_secret else None
    is_header = lowered.endswith(("authorization", "cookie")) and b":" in separator[2]
    in_query = data[max(name_end - len(name) - 1, 0) : name_end - len(name)] in (b"?", b"&")
    extent = _REST_OF_LINE if is_header else _QUERY_VALUE if in_query else _BARE
    # Judged by its start alone: reading each value to its end would take quadratic time on a long line.
    opening = extent.match(data, start, start + _JUDGED_BYTES)
    if opening is None or not _is_secret(name, separator[2], opening[0], in_query):
        return None
    return (extent.match(data, start) or opening).span()


def _is_secret(name: str, separator: bytes, value: bytes, in_query: bool) -> bool:
    """For a value without quotes, which in source code is more often a variable or a type."""
    lowered, is_flag = name.lower(), name.startswith("--")
    if _PLACEHOLDER.fullmatch(value) or (is_flag and value.startswith(b"-")):
        return False
    if separator == b"=" and name.isupper():  # a line of an environment file: any value is the secret
        return not value.startswith(b"=")
    if _KEYWORD.fullmatch(value) or (lowered == "pass" and b":" in separator):  # the last is a test's verdict
        return False
    if not in_query and _CODE.fullmatch(value):
        return False
    is_word = value.replace(b"_", b"").isalpha() and len(value) < 16
    return not is_word or is_flag or in_query or "pass" in lowered or name.isupper() or lowered.startswith("x-")


def _shaped(data: bytes) -> Iterator[Span]:
    for match in _SHAPED.finditer(data):
        before = data[max(match.start() - 2, 0) : match.start()]
        if not before[-1:].isalnum() or before in (b"\\n", b"\\t", b"\\r"):  # not the tail of `task-` or `mask-`
            yield match.span()
    for match in _BEARER.finditer(data):
        token = match[0].split()[-1]
        if not token.isalpha() or len(token) >= 20:
            yield match.end() - len(token), match.end()


def _logins(data: bytes) -> Iterator[Span]:
    for match in _LOGIN.finditer(data):
        text, in_url = match[0], match[0].startswith(b"://")
        login = 3 if in_url else text.rindex(b" ")
        start, end = text.index(b":", login) + 1, text.rfind(b"@") if in_url else len(text)
        if start < end and not _PLACEHOLDER.fullmatch(text[start:end]):
            yield match.start() + start, match.start() + end


def _private_keys(data: bytes) -> Iterator[Span]:
    """Also a body alone, as when a key file is read from its second line."""
    for match in _PEM.finditer(data):
        if b"PRIVATE KEY" in match[0]:
            yield match.span()
        elif re.search(rb"[G-Z]", match[0]) and not _PUBLIC_PEM.search(
            data[max(match.start() - 80, 0) : match.start()]
        ):
            yield match.span()  # the letters rule out a list of hex digests
