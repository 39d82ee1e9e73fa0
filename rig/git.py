"""Scratch git repositories."""

import subprocess

from rig.toolchain import required


def commit_all(folder):
    git = [required("git"), "-C", str(folder), "-c", "user.name=rig", "-c", "user.email=rig@example.invalid"]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start", "--allow-empty"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
