"""Takes the README's pictures of the demo: `python -m rig.screenshots`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rig.browser import chromium, open_page
from rig.toolchain import ROOT

# (command, anchor, colour scheme, height)
PICTURES = (("report", "", "light", 1000), ("trace", "#r16", "dark", 800))


def main():
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        for command, anchor, scheme, height in PICTURES:
            page = Path(scratch, f"{command}.html")
            arguments = [sys.executable, "-m", "pi_ledger", command, "demo", "--no-open", "-o", page]
            subprocess.run(arguments, env={**os.environ, "PI_CODING_AGENT_DIR": scratch}, check=True)
            view = open_page(browser, page, anchor, 1280, height, color_scheme=scheme)
            view.screenshot(path=ROOT / "docs" / "images" / f"{command}.png")


if __name__ == "__main__":
    main()
