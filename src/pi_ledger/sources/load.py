"""From what the user typed to a Session."""

import os
from pathlib import Path

from pi_ledger.errors import LedgerError
from pi_ledger.model.session import Session
from pi_ledger.sources.children import adopt, child_files
from pi_ledger.sources.history import history_root, jsonl_files, read_history
from pi_ledger.sources.pi_file import read_pi_file

DEMO_FOLDER = Path(__file__).parents[1] / "demo"
DEMO_FILE = DEMO_FOLDER / "scripted-session.jsonl"
_MAX_GENERATIONS = 8


def locate(name: str, folder: Path | None = None) -> Path:
    """A file, an id or unique id prefix, `last` or `demo`. Never some other session than the one asked for."""
    path = Path(os.path.expanduser(name))
    if os.path.isfile(path):
        return path
    if name.lower() == "demo":
        return DEMO_FILE
    if os.path.isdir(path) and name.lower() != "last":
        raise LedgerError(f"{name} is a folder; name a session file, or pass it as --sessions")
    if os.sep in name or "/" in name or name.lower().endswith(".jsonl") or not name:
        raise LedgerError(f"{name}: no such file")
    root = history_root(folder)
    # Pi names a file after its id, which spares most look-ups the index.
    exact = [file for file in jsonl_files(root) if file.endswith(f"_{name}.jsonl")]
    if len(exact) == 1:
        return Path(exact[0])
    sessions = sorted(read_history(folder).sessions.items(), key=lambda pair: pair[1].last)
    if name.lower() == "last":
        if not sessions:
            raise LedgerError(f"there are no sessions in {root}; try `demo`, or pass --sessions")
        return Path(sessions[-1][0])
    matches = {summary.id: file for file, summary in sessions if summary.id.lower().startswith(name.lower())}
    if name in matches or len(matches) == 1:
        return Path(matches.get(name) or next(iter(matches.values())))
    if matches:
        raise LedgerError(f"'{name}' begins {len(matches)} session ids: {', '.join(list(matches)[-5:])}")
    raise LedgerError(f"no session id in {root} begins with '{name}'; `pi-ledger sessions` lists them")


def load(path: Path, keep_text: bool = True, ancestors: tuple[Path, ...] = ()) -> Session:
    session = read_pi_file(path, keep_text).session
    if len(ancestors) < _MAX_GENERATIONS:
        for file in child_files(session):
            if file not in (path, *ancestors):
                adopt(session, load(file, keep_text, (*ancestors, path)))
    if session.partial:
        session.warnings.append(f"{path}: the total is partial: a sub-agent's usage is recorded nowhere")
    return session
