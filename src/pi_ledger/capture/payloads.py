"""Follows the payloads that Pi builds, and sizes them by section and by tool."""

from collections.abc import Callable
from typing import Any

import msgspec

from pi_ledger.model.chain import Link, extend, items_after, length, shorten
from pi_ledger.model.journal import PayloadSizes, Sections, ToolSize
from pi_ledger.model.payload import Block, Field, Section, Shape, rebuild, system_blocks, text_within, undecorate

_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction", "systemPrompt")
_TOOL_KEYS = ("tools", "functions")
_MESSAGE_KEYS = ("messages", "input", "contents", "prompt")
_LISTED_TOOLS = 20


class FieldUpdate(msgspec.Struct):
    """From the bridge: keep the first elements of a field and add these, or set it if it is no list."""

    keep: int = 0
    add: list[Any] = []
    single: bool = False


class Payloads:
    def __init__(self, digest: Callable[[bytes], str]) -> None:
        self.shape: Shape = {}
        self._digest = digest
        self._values: dict[str, Any] = {}
        self._limit = 0

    def update(self, keys: list[str], updates: dict[str, FieldUpdate]) -> Shape:
        shape = dict(self.shape)
        for key, update in updates.items():
            kept: Link[Block] | None = shorten(shape[key].blocks, update.keep) if key in shape else None
            shape[key] = Field(extend(kept, (self.block(key, value) for value in update.add)), not update.single)
        self.shape = {key: shape[key] for key in keys if key in shape}
        return self.shape

    def block(self, key: str, value: Any) -> Block:
        plain, decor = undecorate(value)
        data = msgspec.json.encode(plain)
        size = len(msgspec.json.encode(value)) if decor else len(data)
        block = Block(self._digest(data), size, *classify(key, value), decor)
        self._values[block.hash] = plain
        return block

    def value(self, block: Block) -> Any:
        return self._values[block.hash]

    def payload(self, shape: Shape) -> Any:
        return rebuild(shape, self.value)

    def forget_all_but(self, *shapes: Shape) -> None:
        """Frees what compaction or slimming took out, once there is enough of it."""
        if len(self._values) > self._limit:
            self._values = {block.hash: self._values[block.hash] for shape in shapes for block in all_blocks(shape)}
            self._limit = 2 * len(self._values) + 100

    def system_text(self, shape: Shape) -> str:
        return "\n\n".join(filter(None, (text_within(self.value(block)) for block in system_blocks(shape))))

    def sizes(self, shape: Shape, characters_per_token: float) -> PayloadSizes:
        totals = dict.fromkeys(("system", "tools", "conversation", "results", "other"), 0)
        tools: list[ToolSize] = []
        for block in all_blocks(shape):
            totals[block.section] += block.bytes
            if block.section == "tools":
                tools += _tool_sizes(block, self.value(block))
        totals["other"] += _punctuation(shape)
        size, system = sum(totals.values()), self.system_text(shape).encode()
        return PayloadSizes(
            payload_bytes=size,
            approximate_tokens=round(size / characters_per_token),
            format=_format(shape),
            message_count=sum(length(shape[key].blocks) for key in _MESSAGE_KEYS if key in shape),
            tool_count=len(tools),
            system_text_bytes=len(system),
            system_hash=self._digest(system),
            sections=Sections(*totals.values()),
            tools=sorted(tools, key=lambda tool: -tool.bytes)[:_LISTED_TOOLS],
        )


def all_blocks(shape: Shape) -> list[Block]:
    return [block for field in shape.values() for block in items_after(field.blocks)]


def _punctuation(shape: Shape) -> int:
    """The bytes of keys, commas and brackets."""
    outers = {key.rpartition("/")[0] for key in shape} - {""}
    lists = sum(2 + max(length(field.blocks) - 1, 0) for field in shape.values() if field.is_list)
    return 1 + lists + sum(len(key.rpartition("/")[2]) + 4 for key in shape) + sum(len(outer) + 5 for outer in outers)


def _format(shape: Shape) -> str:
    if "contents" in shape:
        return "gemini"
    if "input" in shape and "model" in shape:
        return "openai-responses"
    if "messages" in shape and "model" in shape:
        return "anthropic" if "system" in shape else "openai-chat"
    return "generic"


def classify(key: str, value: Any) -> tuple[Section, str]:
    name = key.rpartition("/")[2]
    if name in _SYSTEM_KEYS:
        return "system", ""
    if name in _TOOL_KEYS:
        return "tools", _tool_name(value)
    if name not in _MESSAGE_KEYS:
        return "other", ""
    if not isinstance(value, dict):
        return "conversation", ""
    role = str(value.get("role") or value.get("type") or "")[:40]
    if role in ("system", "developer"):
        return "system", role
    parts = value.get("content") or value.get("parts")
    holds_result = isinstance(parts, list) and any(
        isinstance(part, dict)
        and (part.get("type") == "tool_result" or "functionResponse" in part or "toolResult" in part)
        for part in parts
    )
    if holds_result or role in ("tool", "toolResult", "function_result") or role.endswith("_call_output"):
        return "results", "tool result"
    return "conversation", role


def _tool_name(tool: Any) -> str:
    if not isinstance(tool, dict):
        return ""
    inner = tool.get("function") or tool.get("toolSpec")
    return str((inner if isinstance(inner, dict) else tool).get("name") or tool.get("type") or "")[:100]


def _tool_sizes(block: Block, tool: Any) -> list[ToolSize]:
    declared = tool.get("functionDeclarations") if isinstance(tool, dict) else None
    if isinstance(declared, list):
        return [ToolSize(_tool_name(each), len(msgspec.json.encode(each))) for each in declared]
    return [ToolSize(block.label, block.bytes)]
