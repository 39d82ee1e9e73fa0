"""What the bridge and the engine say to each other: one JSON object a line. `at` is in Unix milliseconds."""

from collections.abc import Generator
from typing import Any

from msgspec import Raw, Struct

from pi_ledger.capture.payloads import FieldUpdate
from pi_ledger.model.usage import Stamp, Usage

PROTOCOL_VERSION = 1
MIN_PI_VERSION = (1, 9)


class Message(Struct, tag_field="t", tag=str.lower, rename="camel", kw_only=True):
    at: Stamp = 0
    id: int | None = None  # set when the bridge waits for an answer

    @property
    def time(self) -> float:
        return self.at / 1000


class Start(Message):
    protocol: int
    session_id: str
    cwd: str = ""
    reason: str = "startup"
    pi_version: str = ""
    session_file: str | None = None
    session_dir: str = ""
    ancestors: list[str] = []  # ids of the Pis that this one runs under, outermost first
    bills: list[Usage] = []  # of the replies that the session already has
    earlier: list[Raw] = []  # its entries, where no file holds them
    argv: list[str] = []


class Entries(Message):
    entries: list[Raw]


class Run(Message):
    phase: str  # start, retry or settled
    aborted: bool = False
    provider: str = ""
    model: str = ""


class Turn(Message):
    phase: str
    index: int = 0
    outcome: str | None = None


class Request(Message):
    provider: str = ""
    model: str = ""
    warming: bool = False
    keys: list[str] = []
    fields: dict[str, FieldUpdate] = {}


class Headers(Message):
    headers: dict[str, Any]


class Response(Message):
    status: int
    headers: dict[str, Any] = {}


class FirstToken(Message):
    pass


class ToolStart(Message):
    call: str
    name: str
    args: Any = None
    parent: str | None = None


class ToolEnd(Message):
    call: str
    name: str
    content: Any = None
    is_error: bool = False
    duration_ms: float | None = None
    parent: str | None = None


class Note(Message):
    event: str
    details: dict[str, Any] = {}


class Gap(Message):
    reason: str
    lost: int = 0


class Command(Message):
    name: str
    args: str = ""
    width: int = 100
    has_ui: bool = False
    context: dict[str, Any] = {}


class Answer(Message):
    value: str | bool | None = None


class Stop(Message):
    reason: str = "quit"
    handler_ms: float | None = None


Incoming = (
    Start | Entries | Run | Turn | Request | Headers | Response | FirstToken | ToolStart | ToolEnd | Note | Gap
) | (Command | Answer | Stop)


class Question(Struct, omit_defaults=True):
    kind: str  # select, confirm or input
    title: str
    text: str = ""
    options: list[str] = []


class View(Struct):
    title: str
    note: str
    text: str
    copy: str


class Outcome(Struct, omit_defaults=True):
    """A command's result. With `ask`, the bridge shows the dialog and calls again with an Answer."""

    text: str = ""
    failed: bool = False
    ask: Question | None = None
    views: list[View] = []


Dialog = Generator[Question, str | bool | None, Outcome]
