"""A copy of the repository, for tests that edit its files or commit."""

import os
import shutil
import subprocess

from support import ROOT


def call(*command, code=0, **options):
    """What the command prints."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def commit(folder):
    call("git", "add", "--all", cwd=folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    call("git", *author, "commit", "--no-gpg-sign", "--message=Test", cwd=folder)


def clone(folder):
    """With the edits that are not yet committed. Returns an environment that runs its code."""
    for name in call("git", "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    call("git", "init", cwd=folder)
    commit(folder)
    return os.environ | {"PYTHONPATH": str(folder / "src")}
