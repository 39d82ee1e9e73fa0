"""Pi's own sub-agent example, installed into a scratch home."""

import shutil
from pathlib import Path

from rig.toolchain import required


def pi_package():
    return next(folder for folder in Path(required("pi")).resolve().parents if (folder / "examples").is_dir())


def install_subagent_tool(pi):
    """Gives the model a `subagent` tool, with one agent named scout."""
    shutil.copytree(pi_package() / "examples" / "extensions" / "subagent", pi.agent / "extensions" / "subagent")
    (pi.agent / "agents").mkdir()
    (pi.agent / "agents" / "scout.md").write_text(
        "---\nname: scout\ndescription: Looks around\ntools: read, bash\n---\nYou are the scout. Report briefly.\n"
    )
