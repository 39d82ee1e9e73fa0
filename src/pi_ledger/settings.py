"""Settings files in which one bad key costs only itself."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pi_ledger.errors import LedgerError
from pi_ledger.files import read_settings, write_json

S = TypeVar("S", bound=msgspec.Struct)


def read_checked(shape: type[S], *paths: Path) -> tuple[S, dict[str, str]]:
    """Later files override earlier ones. Returns the settings, and a notice for each key or file that was ignored."""
    names = {_loose(field.encode_name): field.encode_name for field in msgspec.structs.fields(shape)}
    good: dict[str, Any] = {}
    faults = {}
    for path in paths:
        try:
            written = read_settings(path)
        except LedgerError as error:
            faults[str(path)] = f"{error}; using the defaults"
            continue
        for key, value in written.items():
            name = names.get(_loose(key))
            try:
                if name:
                    good[name] = checked_value(shape, name, value)
                elif not key.startswith(("$", "/", "_")):
                    faults[key] = f"{path}: unknown key {key}"
            except LedgerError as error:
                faults[name or key] = f"{path}: {error}; using the default"
    return msgspec.convert(good, shape, strict=False), faults


def checked_value(shape: type[S], name: str, value: Any) -> Any:
    reason = ""
    for spelling in (value, value.strip().lower()) if isinstance(value, str) else (value,):
        try:
            return msgspec.to_builtins(msgspec.convert({name: spelling}, shape, strict=False))[name]
        except msgspec.ValidationError as error:
            reason = str(error).partition(" - at ")[0]
    raise LedgerError(f"{name} is invalid ({reason})")


def update_file(path: Path, changes: dict[str, Any]) -> None:
    """Keeps the file's other keys. Raises, and leaves it alone, if it cannot be parsed."""
    replaced = set(map(_loose, changes))
    kept = {key: value for key, value in read_settings(path).items() if key in changes or _loose(key) not in replaced}
    write_json(path, {**kept, **changes})


def _loose(key: str) -> str:
    return key.strip().lower().replace("_", "").replace("-", "")
