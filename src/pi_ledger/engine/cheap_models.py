"""Choosing the model for summaries and delegated work."""

import os
from collections.abc import Callable

from pi_ledger.engine.protocol import ModelFacts


def cheap_model(
    variable: str, available: list[ModelFacts], providers: set[str], notify: Callable[[str], None]
) -> ModelFacts | None:
    """The one that the user named, else a Haiku. Text goes to no new provider unless the user named it."""
    named = os.environ.get(variable, "").strip().lower()
    if named:
        found = next((model for model in available if model.name.lower() == named), None)
        if found is None:
            notify(f"{variable} names {named}, which Pi does not have available; write it as PROVIDER/MODEL_ID.")
        return found
    haikus = [model for model in available if "haiku" in model.id.lower() and model.provider in providers]
    # Old ones stay listed after they are withdrawn; the newest has the highest output limit.
    return max(haikus, key=lambda model: (model.max_tokens, -len(model.id), model.id), default=None)
