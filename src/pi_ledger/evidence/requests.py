"""Requests inside a bundle. Each is a change to the one before, and a part that was stored once is named by number."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from pi_ledger.errors import LedgerError
from pi_ledger.evidence.canonical import LAYOUT_VERSION, Json
from pi_ledger.model.payload import Block, Decor, FieldChange, Shape, ShapeChange, changed_shape, rebuild, shape_change


class _Part(Struct, omit_defaults=True):
    part: int
    value: Any | UnsetType = UNSET  # given the first time only
    cache: Decor | None = None


class _Field(Struct, omit_defaults=True):
    name: str
    keep: int = 0
    add: list[_Part] = []
    single: bool = False


class _Change(Struct, omit_defaults=True):
    changes: list[_Field]
    fields: list[str] | None = None


class RequestWriter:
    def __init__(self, clean: Callable[[str, Any], Any]) -> None:
        self._clean = clean
        self._shape: Shape = {}
        self._numbers: dict[str, int] = {}

    def write(self, shape: Shape, value_of: Callable[[Block], Any]) -> Json:
        def part(key: str, block: Block) -> _Part:
            value = UNSET if block.hash in self._numbers else self._clean(key, value_of(block))
            return _Part(self._numbers.setdefault(block.hash, len(self._numbers)), value, block.decor)

        change, self._shape = shape_change(self._shape, shape), shape
        fields = [
            _Field(key, f.keep, [part(key, block) for block in f.add], f.single) for key, f in change.fields.items()
        ]
        return dict(msgspec.to_builtins(_Change(fields, change.keys)))


class RequestReader:
    """To be given the steps in order."""

    def __init__(self) -> None:
        self.shape: Shape = {}
        self._values: dict[str, Any] = {}

    def read(self, step: Json) -> None:
        try:
            change = msgspec.convert(step.get("input"), _Change)
        except msgspec.ValidationError as error:
            raise LedgerError(f"{step.get('step_id')} holds no request: {error}") from error
        for part in (part for field in change.changes for part in field.add):
            if part.value is not UNSET:
                self._values[str(part.part)] = part.value
            elif str(part.part) not in self._values:
                raise LedgerError(f"{step.get('step_id')} names a part that no earlier step holds")
        fields = {
            field.name: FieldChange(
                field.keep, [Block(str(p.part), 0, "other", "", p.cache) for p in field.add], field.single
            )
            for field in change.changes
        }
        self.shape = changed_shape(self.shape, ShapeChange(fields, change.fields))

    def value(self, block: Block) -> Any:
        return self._values[block.hash]

    def payload(self) -> Any:
        return rebuild(self.shape, self.value)


def metadata_of(record: Json) -> Json:
    metadata = record.get("metadata")
    return metadata if isinstance(metadata, dict) else {}


def steps_of(bundle: Json) -> list[Json]:
    steps = bundle.get("steps")
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise LedgerError("this is not a bundle: it has no list of steps")
    return steps


def is_compact(bundle: Json) -> bool:
    metadata = metadata_of(bundle)
    if metadata.get("layout") == "changes" and metadata.get("layout_version") != LAYOUT_VERSION:
        raise LedgerError("this bundle was written by a later pi-ledger: upgrade to read its requests")
    return metadata.get("layout") == "changes"


def holds_request(step: Json) -> bool:
    return step.get("input") is not None and (step.get("kind") == "model" or step.get("name") == "cache_warm")


def request_in(bundle: Json, number: int) -> Any:
    """The payload of the nth model call, from 1."""
    reader, compact, count = RequestReader(), is_compact(bundle), 0
    for step in steps_of(bundle):
        if compact and holds_request(step):
            reader.read(step)
        count += step.get("kind") == "model"
        if count == number > 0:
            if not holds_request(step):
                raise LedgerError(f"request {number} was never sent, or not recorded")
            return reader.payload() if compact else step["input"]
    raise LedgerError(f"there is no request {number}: the bundle has {count}")
