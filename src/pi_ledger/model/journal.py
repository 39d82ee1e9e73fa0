"""What a journal adds to a session, and the parts of its records that the writer and the reader share."""

from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from pi_ledger.model.payload import Block, Shape, rebuild

SCHEMA_VERSION = 1
JOURNAL_NAME = "events.jsonl"
SUMMARY_NAME = "summary.jsonl"  # what `clean` leaves of a journal that is the only record of its spend
CHILDREN_FOLDER = "subagents"
TEXT_KEY = "$text"


def folder_name(session_id: str) -> str:
    safe = "".join(c if c.isalnum() or c in "-_." else "_" for c in session_id[:120])
    return safe if safe.strip(".") else "_"


class Sections(Struct, rename="camel", frozen=True):
    system_bytes: int = 0
    tool_definition_bytes: int = 0
    conversation_bytes: int = 0
    tool_result_bytes: int = 0
    other_bytes: int = 0


class ToolSize(Struct):
    name: str
    bytes: int


class PayloadSizes(Struct, rename="camel"):
    payload_bytes: int = 0
    approximate_tokens: int = 0
    token_estimate: str = "rough_characters"
    format: str = "generic"
    message_count: int = 0
    tool_count: int = 0
    system_text_bytes: int = 0
    system_hash: str = ""
    sections: Sections = Sections()
    tools: list[ToolSize] = []


class Timing(Struct, rename="camel", omit_defaults=True):
    response_headers_ms: float | None = None
    first_stream_ms: float | None = None
    total_ms: float | None = None


@dataclass(slots=True, eq=False)
class Wire:
    """One request as Pi's payload hook showed it."""

    sequence: int
    time: float
    sizes: PayloadSizes
    shape: Shape
    stored: bool
    statuses: list[int] = field(default_factory=list)
    timing: Timing = field(default_factory=Timing)


@dataclass(slots=True)
class Captured:
    """The content of a journal, by hash."""

    texts: dict[str, str] = field(default_factory=dict)
    blocks: dict[str, Any] = field(default_factory=dict)

    def value(self, block: Block) -> Any:
        if block.hash not in self.blocks:
            return f"[not captured: {block.bytes} bytes past maxPayloadBytes]"
        return self._with_texts(self.blocks[block.hash])

    def payload(self, wire: Wire) -> Any:
        return rebuild(wire.shape, self.value)

    def _with_texts(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._with_texts(each) for each in value]
        if not isinstance(value, dict):
            return value
        if len(value) == 1 and isinstance(value.get(TEXT_KEY), str):
            return self.texts.get(value[TEXT_KEY], value)
        return {key: self._with_texts(each) for key, each in value.items()}
