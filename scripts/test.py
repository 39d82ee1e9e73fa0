"""Installs what the tests need, then runs them. Arguments go to pytest."""

import sys

from environment import ROOT, prepare, python

prepare("[dev]")
sys.path.insert(0, str(ROOT))
from rig.toolchain import MissingTool, ensure_all  # noqa: E402

try:
    ensure_all()
except MissingTool as error:
    sys.exit(str(error))
sys.exit(python("-m", "pytest", "-n", "auto", "--maxprocesses", "4", *sys.argv[1:], cwd=ROOT))
