"""The time of one real-time step, on simulated C-Mod shots with their gaps."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from common import options, set_up, show, workspace

from forewarn.predictor.predictor import Predictor
from forewarn.predictor.runtime import OnnxNetwork


def step_times(model):
    """Only steps that complete an armed tick count: the others do almost nothing."""
    fitter, values, test = set_up(f"model={model}")
    fit = fitter.fit(values)
    predictor = Predictor(replace(fitter.chain(fit), network=OnnxNetwork(fit.export())), 0.1, {})
    shots = [("shot", "in", test.ids[:300].astype(int).tolist())]
    times = []
    for _, shot in pd.read_parquet("data/cmod_sim.parquet", filters=shots).groupby("shot"):
        stream, latest = predictor.stream(), None
        for now, sample in zip(shot.time.tolist(), shot[predictor.signals].to_numpy(), strict=True):
            started = time.perf_counter()
            step = stream.step(now, sample)
            elapsed = time.perf_counter() - started
            if step.armed and step.time != latest:
                times.append(1e6 * elapsed)
            latest = step.time
    median, p99 = np.percentile(times, [50, 99]).round().astype(int)
    return {"model": model, "steps": len(times), "median µs": median, "p99 µs": p99}


if __name__ == "__main__":
    with workspace(options(__doc__).parse_args().workspace):
        models = ("rf", "km", "cph", "dcph", "dsm", "hazard", "autoencoder")
        show("One step", [step_times(model) for model in models])
