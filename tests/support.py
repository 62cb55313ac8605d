"""Ways to call the product from tests."""

import contextlib
import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import forewarn
from forewarn.cli.compose import compose
from forewarn.cli.main import main
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.predictor.storage import save_predictor
from forewarn.workflows.assessment.findings import Findings
from forewarn.workflows.datasets import locate, prepare, split
from forewarn.workflows.job.fitting import Fitter
from forewarn.workflows.job.search import configured_values
from forewarn.workflows.job.train import train as run_job

ROOT = Path(__file__).parents[1]
FOREWARN = str(Path(sys.executable).with_name("forewarn"))
SMALL = "dataset.shots=200"
SMALL_RING = ("dataset=aps_sim", "dataset.sectors=2", "dataset.minutes=4", "dataset.fault_margin=8")


def train(*overrides, plots=False):
    """One job in this process, untuned unless the overrides say otherwise."""

    config = compose(["tune.trials=0", *overrides])
    # Drawing is most of a small job's time, and the tests that are about it ask for it.
    with contextlib.nullcontext() if plots else mock.patch.object(Findings, "plot"):
        return run_job(config)[0]


def command(*arguments):
    """What a `forewarn` command prints, run in this process. A failure raises SystemExit."""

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


def fitted(*overrides):
    """The configured model's fit, its fitter and the test slices, with no store involved."""

    config = compose(overrides)
    prepared = prepare(locate(config.dataset), config.view)
    parts = split(prepared.slices, config)
    fitter = Fitter(config, prepared.clocking, parts["train"], parts["val"], prepared.runs)
    return (
        fitter.fit(configured_values(config.model, prepared.clocking.tick)),
        fitter,
        parts["test"],
    )


def shipped(fit, fitter, folder, threshold=0.1, hold=0.0):
    """The fit as a predictor, saved and opened again."""

    chain = replace(fitter.chain(fit), network=OnnxNetwork(fit.export()), hold=hold)
    save_predictor(Predictor(chain, threshold, {}), folder)
    return forewarn.load(folder)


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
