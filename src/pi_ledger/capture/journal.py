"""Appends records to a journal, each with one write."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from pi_ledger.files import make_private_folder, private_opener, state_folder, write_private
from pi_ledger.model.journal import SCHEMA_VERSION

_KEY_BYTES = 32


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def keyed_digest() -> Callable[[bytes], str]:
    """A hash that only this machine can repeat, so that a short prompt cannot be guessed from a journal."""
    path, key = state_folder() / "hash.key", os.urandom(_KEY_BYTES)
    with suppress(OSError):
        if not path.exists():
            draft = path.with_name(f"hash.key.{os.getpid()}")
            write_private(draft, key)
            try:
                os.link(draft, path)  # unlike a rename, this loses to a Pi that got there first
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        key = path.read_bytes()[:_KEY_BYTES] or key
    return lambda data: hashlib.blake2b(data, key=key, digest_size=8).hexdigest()


class Appender:
    """A private JSON Lines file, opened on first use and again after a failure."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: BinaryIO | None = None

    def append(self, record: object) -> None:
        line = msgspec.json.encode(record) + b"\n"
        try:
            if self._file is None:
                make_private_folder(self.path.parent)
                self._file = open(self.path, "a+b", buffering=0, opener=private_opener)  # noqa: SIM115
                if self._file.seek(0, os.SEEK_END):
                    self._file.seek(-1, os.SEEK_END)
                    line = line if self._file.read(1) == b"\n" else b"\n" + line  # ends a torn line
            while line:
                line = line[self._file.write(line) :]
        except OSError:
            self.close()
            raise

    def from_start(self) -> BinaryIO:
        stream = open(os.dup(self._file.fileno()) if self._file else self.path, "rb")  # noqa: SIM115
        stream.seek(0)
        return stream

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


class Journal:
    """Never raises: records that cannot be written are counted, and marked as a gap once writing works again."""

    def __init__(self, path: Path, opening: Callable[[], dict[str, Any]], on_failure: Callable[[str], None]) -> None:
        self.path = path
        self.epoch = os.urandom(4).hex()  # tells apart the engines that have written to one journal
        self.lost = 0
        self._file = Appender(path)
        self._opening: Callable[[], dict[str, Any]] | None = opening
        self._on_failure = on_failure

    def write(self, kind: str, time: float, /, **fields: Any) -> bool:
        try:
            if self._opening:  # only now, so that a Pi that is opened and closed leaves nothing behind
                self._append("session_start", time, self._opening())
                self._opening = None
            if self.lost:
                self._append("audit_error", time, {"kind": "gap", "reason": "write failed", "lost": self.lost})
                self.lost = 0
            self._append(kind, time, fields)
        except OSError as error:
            if not self.lost:
                self._on_failure(f"cannot write {self.path}: {error.strerror}. Pi is not affected.")
            self.lost += 1
        return not self.lost

    @property
    def begun(self) -> bool:
        return self._opening is None

    def _append(self, kind: str, time: float, fields: dict[str, Any]) -> None:
        stamp = {"schemaVersion": SCHEMA_VERSION, "recordType": kind, "timestamp": iso_time(time), "epoch": self.epoch}
        self._file.append({**stamp, **{name: value for name, value in fields.items() if value is not None}})

    def close(self) -> None:
        self._file.close()
