"""All sessions under a folder, with each dollar counted once."""

import os
from dataclasses import dataclass
from pathlib import Path

from pi_ledger.errors import LedgerError
from pi_ledger.files import log_folder, sessions_folder
from pi_ledger.model.journal import CHILDREN_FOLDER, JOURNAL_NAME, SUMMARY_NAME, folder_name
from pi_ledger.sources.header import opening_of
from pi_ledger.sources.index import Index, Progress, with_index
from pi_ledger.sources.jsonl import describe
from pi_ledger.sources.scan import Summary


@dataclass(slots=True)
class History:
    root: Path
    sessions: dict[str, Summary]  # by path
    warnings: list[str]

    def projects(self) -> dict[bytes, str]:
        """Project folders by hash. The index may not hold them, so one header of each is read."""
        samples = {summary.project: path for path, summary in self.sessions.items()}
        return {project: _project_of(path) for project, path in samples.items()}


def _project_of(path: str) -> str:
    found = opening_of(path)
    return (found.header.cwd if found else "") or "(unknown)"


def jsonl_files(root: str | Path) -> dict[str, os.stat_result]:
    """At any depth, following links but entering no folder twice."""
    files, folders, entered = {}, [str(root)], set()
    while folders:
        folder = folders.pop()
        try:
            stat = os.stat(folder)
            if (stat.st_dev, stat.st_ino) in entered:
                continue
            entered.add((stat.st_dev, stat.st_ino))
            entries = list(os.scandir(folder))
        except OSError:
            continue
        for entry in entries:
            try:
                if entry.name.lower().endswith(".jsonl") and entry.is_file():
                    files[entry.path] = entry.stat()
                elif entry.is_dir():
                    folders.append(entry.path)
            except OSError:  # deleted since it was listed
                continue
    return files


def _journals(held: set[str], every: bool) -> dict[str, os.stat_result]:
    """Journals of sessions that have no Pi file: all of them, or only the sub-agents of the `held` sessions."""
    logs = log_folder().resolve()
    found: dict[str, os.stat_result] = {}
    for name in os.listdir(logs) if logs.is_dir() else ():
        if name in held:
            found |= jsonl_files(os.path.join(logs, name, CHILDREN_FOLDER))
        elif every:
            found |= jsonl_files(os.path.join(logs, name))
    return {
        path: stat
        for path, stat in found.items()
        if os.path.basename(path) in (JOURNAL_NAME, SUMMARY_NAME)
        and os.path.basename(os.path.dirname(path)) not in held
    }


def history_root(folder: Path | None) -> Path:
    if folder is not None and not folder.is_dir():
        raise LedgerError(f"{folder} is not a folder")
    return (folder or sessions_folder()).resolve()


def read_history(folder: Path | None = None, progress: Progress = lambda done, total: None) -> History:
    root = history_root(folder)

    def read(index: Index) -> dict[str, Summary]:
        found = index.read(jsonl_files(root))
        held = {folder_name(summary.id) for summary in found.values()}
        return found | index.read(
            {path: stat for path, stat in _journals(held, every=folder is None).items() if path not in found}
        )

    summaries = with_index(f"{root} {folder is None}", progress, read)
    warnings = []
    for path, summary in sorted(pair for pair in summaries.items() if pair[1].problems or pair[1].partial):
        warnings += describe(path, summary.problems)
        if summary.partial:
            warnings.append(f"{path}: the total is partial: a sub-agent's usage is recorded nowhere")
    return History(root, {path: summary for path, summary in summaries.items() if summary.id}, warnings)
