"""Ways to call the product from tests."""

import contextlib
import io
import subprocess
import sys
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parents[1]
FOREWARN = str(Path(sys.executable).with_name("forewarn"))
SMALL = "dataset.shots=200"
SMALL_RING = ("dataset=aps_sim", "dataset.sectors=2", "dataset.minutes=4", "dataset.fault_margin=8")


def train(*overrides, plots=False):
    """One job in this process, untuned unless the overrides say otherwise."""
    from forewarn.cli.compose import compose
    from forewarn.workflows.findings import Findings
    from forewarn.workflows.train import train

    config = compose(["tune.trials=0", *overrides])
    # Drawing is most of a small job's time, and the tests that are about it ask for it.
    with contextlib.nullcontext() if plots else mock.patch.object(Findings, "plot"):
        return train(config)[0]


def command(*arguments):
    """What a `forewarn` command prints, run in this process. A failure raises SystemExit."""
    from forewarn.cli.main import main

    with (
        mock.patch.object(sys, "argv", ["forewarn", *map(str, arguments)]),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        main()
    return printed.getvalue()


def run(*arguments, **options):
    """The same in a process of its own."""
    return subprocess.run(
        [FOREWARN, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
