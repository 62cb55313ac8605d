"""What the benchmarks share. They work in a temporary folder unless given one."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from forewarn.tables import text_table

FOREWARN = str(Path(sys.executable).with_name("forewarn"))


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--workspace", type=Path, help="keep the data and runs in this folder")
    return parser


@contextlib.contextmanager
def workspace(folder):
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as temporary:
        folder = folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(folder):
            yield


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def measured(*command, may_fail=False):
    """A command's seconds and peak memory in GB."""
    # A child's peak starts from its parent's, so a small process stands between.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL); "
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss; "
        "print(time.perf_counter() - start, peak); sys.exit(code)"
    )
    done = subprocess.run(
        [sys.executable, "-c", watcher, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode and not may_fail:
        raise RuntimeError(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e6)


def show(title, rows):
    print(f"\n{title}\n{text_table(rows)}", flush=True)
