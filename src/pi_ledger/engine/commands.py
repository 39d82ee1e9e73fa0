"""Slash commands, by name."""

from collections.abc import Callable, Generator

from pi_ledger.engine import audit_commands, footprint, page_commands
from pi_ledger.engine.live import Live
from pi_ledger.engine.protocol import Command, Dialog, Outcome

_COMMANDS: dict[str, Callable[[Live, Command], Outcome | Dialog]] = {
    "llm-audit": audit_commands.run,
    "llm_audit_context": audit_commands.for_the_model,
    "trace": page_commands.trace,
    "system-context": footprint.run,
}


def run_command(live: Live, command: Command) -> Dialog:
    result = _COMMANDS[command.name](live, command)
    return (yield from result) if isinstance(result, Generator) else result
