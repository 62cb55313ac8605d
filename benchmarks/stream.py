"""The time of one real-time step, on simulated C-Mod shots with their gaps."""

import time

import numpy as np
from common import options, show, workspace

import forewarn
from forewarn.simulate.tokamak import simulate_tokamak


def step_times(model, table):
    """Only steps that complete an armed tick count: the others do almost nothing."""
    predictor = forewarn.fit(table, model, dataset="cmod", trials=0)
    times = []
    for _, shot in table[table.shot.astype(str).isin(predictor.split["test"][:300])].groupby(
        "shot"
    ):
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
        table = simulate_tokamak("cmod").to_pandas()
        show("One step", [step_times(model, table) for model in models])
