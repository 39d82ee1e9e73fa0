"""Deleting expired journals and pages: only ours, only inside the log folder, and never through a link."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pi_ledger.files import write_private
from pi_ledger.model.journal import CHILDREN_FOLDER, JOURNAL_NAME, SUMMARY_NAME

DERIVED_FILES = ("trace.html", "report.html", "report.md", "session.export.json", "session.export.csv")


class _Line(msgspec.Struct, rename="camel"):
    record_type: str = ""
    epoch: str = ""
    session_id: str = ""
    entry: msgspec.Raw = msgspec.Raw()


@dataclass(slots=True)
class Cleaned:
    journals: int = 0
    summaries: int = 0
    bytes: int = 0


def clean(logs: Path, days: float, has_pi_file: Callable[[str], bool], keep: Path | None = None) -> Cleaned:
    """`days` of 0 keeps everything. `keep` is the folder of a running session."""
    cleaned = Cleaned()
    for folder in _session_folders(logs) if days else ():
        with suppress(FileNotFoundError):
            if folder != keep and (folder / JOURNAL_NAME).lstat().st_mtime < time.time() - days * 86_400:
                _purge(folder, has_pi_file, cleaned)
    return cleaned


def _session_folders(parent: Path) -> list[Path]:
    """Children before their parents."""
    found = []
    for folder in sorted(parent.iterdir()) if parent.is_dir() else ():
        if folder.is_dir() and not folder.is_symlink():
            children = folder / CHILDREN_FOLDER
            found += [*([] if children.is_symlink() else _session_folders(children)), folder]
    return found


def purge_with_children(folder: Path, has_pi_file: Callable[[str], bool]) -> Cleaned:
    cleaned, children = Cleaned(), folder / CHILDREN_FOLDER
    if not folder.is_symlink():
        for each in (*([] if children.is_symlink() else _session_folders(children)), folder):
            _purge(each, has_pi_file, cleaned)
    return cleaned


def _purge(folder: Path, has_pi_file: Callable[[str], bool], cleaned: Cleaned) -> None:
    journal, summary = folder / JOURNAL_NAME, folder / SUMMARY_NAME
    if journal.is_symlink() or summary.is_symlink() or not journal.is_file():
        return
    opening, bills = _spend_in(journal)
    if opening is None:
        return
    if bills and not has_pi_file(opening.session_id):
        earlier = summary.read_bytes() if summary.is_file() else _content_free_opening(journal)
        write_private(summary, earlier + b"".join(bills))
        cleaned.summaries += 1
    for path in (journal, *(folder / name for name in DERIVED_FILES)):
        if path.is_file() and not path.is_symlink():
            cleaned.bytes += path.stat().st_size
            path.unlink()
    cleaned.journals += 1
    for empty in (folder / CHILDREN_FOLDER, folder):
        with suppress(OSError):
            os.rmdir(empty)


def _content_free_opening(journal: Path) -> bytes:
    with open(journal, "rb") as stream:
        record = msgspec.json.decode(stream.readline())
    return msgspec.json.encode({key: value for key, value in record.items() if key != "cwd"}) + b"\n"


def _spend_in(journal: Path) -> tuple[_Line | None, list[bytes]]:
    """The opening record, if the file is ours, and the entries that hold usage. Entries never hold text."""
    opening, bills = None, []
    with open(journal, "rb") as stream:
        for data in stream:
            try:
                line = msgspec.json.decode(data, type=_Line)
            except (msgspec.DecodeError, ValueError, RecursionError):
                line = _Line()
            if opening is None and not (line.record_type == "session_start" and line.epoch):
                return None, []
            opening = opening or line
            if line.record_type == "entry" and (b'"usage"' in data or b'"details"' in data):
                bills.append(data.rstrip() + b"\n")
    return opening, bills
