"""Type-checks the bridge against Pi's own types, and checks the formatting of all TypeScript, JavaScript and CSS."""

import shutil
import subprocess
import sys

from environment import ROOT

sys.path.insert(0, str(ROOT))
from rig.toolchain import PI_PACKAGE, npm_install

programs = npm_install(PI_PACKAGE, "typescript@7.1.2", "prettier@3.10.3") / ".bin"
formatting = ["--write" if "--fix" in sys.argv else "--check", "--log-level", "warn", "--print-width", "120"]
for program, *arguments in (("prettier", *formatting, "src/**/*.{ts,js,css}"), ("tsc", "-p", ".")):
    if subprocess.run([shutil.which(program, path=programs), *arguments], cwd=ROOT).returncode:
        sys.exit(1)
