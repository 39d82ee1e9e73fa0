"""The checkout's own Python environment, made on first use."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".venv"
BIN = FOLDER / ("Scripts" if os.name == "nt" else "bin")


def prepare(extras=""):
    """Installs the project with pinned dependencies, unless that is done, and puts the environment on PATH."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip can refuse
        sys.exit("pi-ledger needs Python 3.11 or later")
    wanted = (ROOT / "pyproject.toml").read_text() + (ROOT / "constraints.txt").read_text() + str(ROOT)
    stamp = FOLDER / f"installed{extras}"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing pi-ledger into {FOLDER}", file=sys.stderr, flush=True)
        venv.create(FOLDER, with_pip=True, symlinks=os.name != "nt")
        install = ["-m", "pip", "install", "-q", "-c", ROOT / "constraints.txt", "-e", f"{ROOT}{extras}"]
        if subprocess.run([BIN / "python", *install], stdout=sys.stderr).returncode:
            sys.exit("pip could not install pi-ledger")
        stamp.write_text(wanted)
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"


def prepare_for_development():
    prepare("[dev,otlp,parquet]")
    sys.path.insert(0, str(ROOT))
    from rig.toolchain import MissingTool, ensure_all

    try:
        ensure_all()
    except MissingTool as error:
        sys.exit(str(error))


def python(*arguments, cwd=None):
    return subprocess.run([BIN / "python", *arguments], cwd=cwd).returncode
