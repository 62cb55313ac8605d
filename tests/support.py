"""Ways to call the product from tests."""

import contextlib
import io
import sqlite3
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from forewarn.cli.main import main
from forewarn.jobs.train import train as run_job
from forewarn.learning.assessment.findings import Findings
from forewarn.plots.style import STYLE
from forewarn.settings.compose import compose

ROOT = Path(__file__).parents[1]
FOREWARN = str(Path(sys.executable).with_name("forewarn"))
FORMAT_1 = ROOT / "tests/predictor/format_1"
SMALL = "dataset.shots=200"
SMALL_RING = ("dataset=aps_sim", "dataset.sectors=2", "dataset.minutes=4", "dataset.fault_margin=8")


def train(*overrides, plots=False):
    """One job in this process, untuned unless the overrides say otherwise."""
    config = compose(["tune.trials=0", *overrides])
    # Drawing is most of a small job's time, and the tests that are about it ask for it.
    coarse = mock.patch.dict(STYLE, {"savefig.dpi": 30})
    with coarse if plots else mock.patch.object(Findings, "plot"):
        return run_job(config)[0]


def command(*arguments):
    """What a `forewarn` command prints, run in this process. A failure raises SystemExit."""
    with (
        mock.patch.object(Findings, "plot") if "train" in arguments else contextlib.nullcontext(),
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


def contents(folder="."):
    """Of every file under it."""
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def sql(statement, database="mlflow.db"):
    with contextlib.closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        return connection.execute(statement).fetchall()


def streamed(predictor, shot):
    """One shot's rows through `step`: the last result for each armed tick that it reported."""
    stream, shot = predictor.stream(), shot.sort_values("time")
    rows = zip(shot["time"], shot[predictor.signals].to_numpy(), strict=True)
    steps = pd.DataFrame([stream.step(time, values) for time, values in rows])
    return steps[steps.armed].drop_duplicates("time").reset_index(drop=True)


def assert_stream_equals_batch(predictor, table):
    for _, shot in table.groupby("shot"):
        batch, steps = predictor.predict(shot), streamed(predictor, shot)
        assert len(steps) >= 0.9 * len(batch)  # a row that skips ticks reports only the latest
        same = batch.iloc[np.searchsorted(batch.time, steps.time - 1e-5)]
        for name in ("time", "risk", "rmst", "alarm"):
            found, expected = (np.array(it[name], dtype=float) for it in (steps, same))
            np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
        assert steps.faults.map(" ".join).tolist() == same.faults.tolist()
        for name in ("trusted", "action"):
            assert steps[name].tolist() == same[name].tolist()
