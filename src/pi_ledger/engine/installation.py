"""Putting the bridge into Pi's agent folder, and taking it out."""

import shutil
import sys
from pathlib import Path

from pi_ledger.errors import LedgerError
from pi_ledger.files import BRIDGE_SOURCE, agent_folder, read_settings, write_json, write_private

_ENGINE_FILE = "engine.json"


def bridge_folder() -> Path:
    return agent_folder() / "extensions" / "pi-ledger"


def installed_python() -> str | None:
    python = read_settings(bridge_folder() / _ENGINE_FILE).get("python")
    return python if isinstance(python, str) else None


def is_current() -> bool:
    copies = ((path, bridge_folder() / path.name) for path in BRIDGE_SOURCE.glob("*.ts"))
    return all(copy.is_file() and copy.read_bytes() == path.read_bytes() for path, copy in copies)


def _check_ours(folder: Path) -> None:
    if folder.is_symlink() or (folder.exists() and any(folder.iterdir()) and not (folder / _ENGINE_FILE).is_file()):
        raise LedgerError(f"{folder} was not made by `pi-ledger install`; move it away first")


def install() -> Path:
    """A copy, not a link: Pi must still start after this Python is gone. Pi's settings are not touched."""
    folder = bridge_folder()
    _check_ours(folder)
    write_json(folder / _ENGINE_FILE, {"python": sys.executable})
    for stale in [path for path in folder.glob("*.ts") if not (BRIDGE_SOURCE / path.name).exists()]:
        stale.unlink()
    for path in sorted(BRIDGE_SOURCE.glob("*.ts"), key=lambda path: path.name == "index.ts"):
        write_private(folder / path.name, path.read_bytes())
    return folder


def uninstall() -> bool:
    folder = bridge_folder()
    if not folder.exists():
        return False
    _check_ours(folder)
    shutil.rmtree(folder)
    return True
