"""Making a loaded session fit to show: secrets masked, or all content taken out. Both work in place."""

from collections.abc import Iterator
from functools import cache

from pi_ledger.capture.redact import Redactor
from pi_ledger.model.chain import common_start, items_after
from pi_ledger.model.journal import Captured
from pi_ledger.model.session import Item, Session, ToolCall

_TARGET_NOUNS = {"read": "file", "write": "file", "edit": "file", "bash": "command", "powershell": "command"}


def family(session: Session) -> Iterator[Session]:
    yield session
    for agent in session.agents():
        if agent.session:
            yield from family(agent.session)


def _parts(session: Session) -> tuple[list[Item], list[ToolCall]]:
    items = dict.fromkeys(item for run in session.runs for item in run.prompt)
    items |= dict.fromkeys(event.item for event in session.events if event.item)
    items |= dict.fromkeys(item for head in {id(r.head): r.head for r in session.requests}.values() for item in head)
    before = None
    for request in session.requests:
        added = items_after(request.context, common_start(before, request.context))
        items.update(dict.fromkeys((*added, *request.output, *(i for call in request.calls for i in call.results))))
        before = request.context
    calls = dict.fromkeys(item.call for item in items if item.call)
    return list(items), [each for call in calls for each in (call, *call.nested)]


def mask_secrets(root: Session, redactor: Redactor) -> Session:
    clean = cache(redactor.text)
    for session in family(root):
        items, calls = _parts(session)
        for item in items:
            item.text, item.name, item.path = item.text and clean(item.text), clean(item.name), clean(item.path)
        for call in calls:
            call.target, call.arguments = clean(call.target), redactor.value(call.arguments, clean)
        for request in session.requests:
            request.error = request.error and clean(request.error)
        for agent in session.agents():
            agent.task = agent.task and clean(agent.task)
        session.cwd, session.name = clean(session.cwd), clean(session.name)
        texts, blocks = session.captured.texts, session.captured.blocks
        session.captured = Captured(
            {k: clean(v) for k, v in texts.items()}, {k: redactor.value(v, clean) for k, v in blocks.items()}
        )
    return root


def remove_content(root: Session) -> Session:
    """Leaves sizes, times, costs and the names of models and tools. Files and commands become numbers."""
    aliases: dict[tuple[str, str], str] = {}

    def alias(noun: str, name: str) -> str:
        return name and aliases.setdefault((noun, name), f"{noun} {len(aliases) + 1}")

    for session in family(root):
        items, calls = _parts(session)
        session.loaded_skills = {alias("skill", name) for name in sorted(session.loaded_skills)}
        for item in items:
            item.text = None
            if item.kind == "system" and item.name.startswith("skill "):
                item.name = alias("skill", item.name)
            elif item.kind == "shell":
                item.name = alias("command", item.name)
            item.path = alias("file", item.path)
        for call in calls:
            call.target, call.arguments = alias(_TARGET_NOUNS.get(call.name, "target"), call.target), None
        for request in session.requests:
            request.error = None
            if request.wire:
                request.wire.stored = False
        for agent in session.agents():
            agent.task = None
        session.cwd, session.name, session.parent = "", "", alias("session", session.parent)
        session.captured = Captured()
        session.warnings = [warning.rpartition(": ")[2] for warning in session.warnings]
    return root
