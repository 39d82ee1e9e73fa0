"""Content in a journal: redacted, bounded and stored once. In metrics mode it only measures."""

from collections.abc import Callable
from typing import Any

import msgspec

from pi_ledger.capture.redact import Redactor
from pi_ledger.capture.settings import Audit
from pi_ledger.model.journal import TEXT_KEY
from pi_ledger.model.payload import Block
from pi_ledger.model.text import Withheld, weigh

_SHARED_TEXT_LENGTH = 200  # longer strings are stored apart, since an entry and a payload both hold them


class Vault:
    def __init__(self, digest: Callable[[bytes], str], write: Callable[..., bool]) -> None:
        self.digest = digest
        self.known: set[str] = set()
        self._write = write
        self._redactor: Redactor | None = None
        self._field_bytes = self._payload_bytes = 0

    def configure(self, audit: Audit) -> None:
        settings = audit.settings
        self._redactor = audit.redactor_for_journal() if settings.captures_content else None
        self._payload_bytes = settings.max_payload_bytes
        self._field_bytes = min(settings.max_field_bytes, settings.max_payload_bytes)
        self.known.clear()  # what was stored under other rules is stored again under these

    def withhold(self, text: str) -> Withheld:
        data = text.encode()
        return Withheld(len(data), weigh(data), self._keep_text(text, data))

    def withhold_json(self, value: Any) -> Withheld:
        data = msgspec.json.encode(value)
        withheld = Withheld(len(data), weigh(data), self.digest(b"json" + data))
        if self._redactor and withheld.hash not in self.known:
            text = msgspec.json.encode(self._redactor.value(value, self._clean)).decode()
            self._keep("text", withheld.hash, text=text)
        return withheld

    def keep_payload(self, blocks: list[Block], value_of: Callable[[Block], Any]) -> bool:
        """Stores the blocks that are new, as far as the size bound allows. False in metrics mode."""
        if self._redactor is None:
            return False
        room = self._payload_bytes
        for block in blocks:
            if block.bytes > room:
                continue
            room -= block.bytes
            if block.hash not in self.known:
                self._keep("block", block.hash, value=self._redactor.value(value_of(block), self._shared))
        return True

    def _shared(self, text: str) -> Any:
        return (
            self._clean(text) if len(text) < _SHARED_TEXT_LENGTH else {TEXT_KEY: self._keep_text(text, text.encode())}
        )

    def _keep_text(self, text: str, data: bytes) -> str:
        name = self.digest(b"text" + data)
        if self._redactor and name not in self.known:
            self._keep("text", name, text=self._clean(text))
        return name

    def _keep(self, kind: str, name: str, **fields: Any) -> None:
        if self._write(kind, hash=name, **fields):
            self.known.add(name)

    def _clean(self, text: str) -> str:
        """Masks first: a cut could leave half a secret, which no pattern would know."""
        assert self._redactor
        data = self._redactor.text(text).encode()
        if len(data) <= self._field_bytes:
            return data.decode()
        return f"{data[: self._field_bytes].decode(errors='ignore')}[cut: {len(data) - self._field_bytes} more bytes]"
