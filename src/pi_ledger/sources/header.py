"""Telling a Pi session file and a journal from anything else."""

from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from pi_ledger.sources.entries import EntryDecoder, Header
from pi_ledger.sources.jsonl import DECODE_ERRORS, loads_leniently, numbered_lines

NO_HEADER = "not a Pi session: no session header in its first lines"
_LINES_SEARCHED = 20
_decode_header = EntryDecoder(Header)


@dataclass(slots=True)
class Opening:
    header: Header
    line: int


def read_header(stream: BinaryIO) -> Opening | None:
    """Leaves the stream after the header. Some tools put a title line before it."""
    for number, line in islice(numbered_lines(stream, []), _LINES_SEARCHED):
        try:
            value = loads_leniently(line)
            if isinstance(value, dict) and value.get("type") == "session":
                return Opening(_decode_header.convert(value), number)
        except DECODE_ERRORS:
            continue
    return None
