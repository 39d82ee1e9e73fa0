"""Profiler, flight recorder and cost cutter for the Pi coding agent. docs/api.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pi_ledger.api import Profile, load_session, profile, usage, verify
    from pi_ledger.errors import LedgerError
    from pi_ledger.model.session import Session
    from pi_ledger.model.usage import Totals

__version__ = "0.1.0"
__all__ = ["LedgerError", "Profile", "Session", "Totals", "load_session", "profile", "usage", "verify"]


def __getattr__(name: str) -> object:
    """Imported on first use, since the command and the engine start through this module too."""
    if name not in __all__:
        raise AttributeError(f"module 'pi_ledger' has no attribute '{name}'")
    return getattr(import_module("pi_ledger.api"), name)


def __dir__() -> list[str]:
    return __all__
