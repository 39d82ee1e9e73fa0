"""/system-context: the system side of a request, and the latest payload, from memory."""

import json

from pi_ledger.engine.live import Live
from pi_ledger.engine.protocol import Command, Outcome, View
from pi_ledger.model.units import plural, size
from pi_ledger.views.document import printable
from pi_ledger.views.structure import outline


def _footprint(command: Command) -> View:
    prompt, tools = command.context.get("systemPrompt", ""), command.context.get("tools", [])
    head = f"System Prompt\n\n{prompt}\n\nTools\n\n"
    note = "Taken at the start of the run, before any provider's conversion."
    return View("System Footprint", note, head + "\n".join(map(outline, tools)), head + _pretty(tools))


def _request(live: Live) -> View:
    latest = live.exchanges.latest
    if latest is None:
        return View("Provider Request", "", "No provider request has been seen since this session was opened.", "")
    payload = live.payloads.payload(latest.shape)
    note = (
        f"{latest.provider}/{latest.model} · {size(latest.sizes.payload_bytes)} · latest of "
        f"{plural(live.run_requests, 'request')} in this run. "
        "Line breaks are expanded; c copies the JSON. This is Pi's payload, not the bytes on the wire."
    )
    return View("Provider Request", note, outline(payload), _pretty(payload))


def _pretty(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def run(live: Live, command: Command) -> Outcome:
    views = [_footprint(command), _request(live)]
    for view in views:
        view.text, view.note = printable(view.text).expandtabs(4), printable(view.note)
    if command.context.get("overlay"):
        return Outcome(views=views)
    view = views[command.args.strip().lower() == "request"]
    hint = "\n\n`/system-context request` shows the latest provider request." * (view is views[0])
    return Outcome(f"{view.title}\n{view.note}\n\n{view.text}{hint}")
