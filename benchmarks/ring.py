"""The ring detectors, trained on `aps_sim`, then frozen and run on 66 further simulated runs."""

import copy
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from common import FOREWARN, measured, options, show, workspace

import forewarn
from forewarn.jobs.simulated import simulate
from forewarn.predictor.slices import read_slices
from forewarn.preparation.prepare import open_dataset
from forewarn.scoring.detection import detection_counts, detections, naming
from forewarn.scoring.false_alarms import false_alarms
from forewarn.scoring.records import record_highs
from forewarn.settings.compose import compose
from forewarn.simulate import ring, supplies
from forewarn.simulate.magnets import build_magnets
from forewarn.simulate.operation import YEAR
from forewarn.sources.source import open_runs
from forewarn.tracking.registry import jobs_of
from forewarn.tracking.store import open_store

LAST = slice(-360, -60)  # s: the last five minutes that a detector sees of a fault


def simulated(sectors, seed):
    """The dataset, and what each fault changed in its own magnet's readings."""
    traces, file = [], Path(f"traces-{sectors}-{seed}.csv")

    def log_with_healthy_twin(magnets, start, seconds, pace, fault, rng):
        same_noise = copy.deepcopy(rng)
        log = supplies.log_run(magnets, start, seconds, pace, fault, rng)
        if fault and seed:
            healthy = supplies.log_run(magnets, start, seconds, pace, None, same_noise)
            current, heat = (
                f"{magnets.names[fault.magnet]}:{it}" for it in ("CurrentAI", "MagTempAI")
            )
            traces.append(
                {
                    "current (A)": np.nanmean(log[current][LAST]),
                    "warming (K)": np.nanmean((log[heat] - healthy[heat])[LAST]),
                    "ripple (A)": np.nanstd((log[current] - healthy[current])[LAST]),
                }
            )
        return log

    settings = compose(["dataset=aps_sim", f"dataset.sectors={sectors}", f"dataset.seed={seed}"])
    with mock.patch.object(ring, "log_run", log_with_healthy_twin):
        dataset = simulate(settings.dataset)
    if traces:
        pd.DataFrame(traces).to_csv(file, index=False)
    return dataset, pd.read_csv(file).to_dict("records") if seed else []


def long_runs(dataset, sectors, seed):
    """A day of normal running in four runs, which reach time scales that half an hour does not."""
    folder = Path(f"data/long-{sectors}-{seed}")
    long = replace(dataset, path=str(folder / "logs"), runs=None)
    magnets, rng = build_magnets(sectors), np.random.default_rng([seed, 1])
    if not folder.exists():
        Path(long.path).mkdir(parents=True)
        for run in range(4):
            start, seconds = ring.FIRST_DAY + run * YEAR // 4, 6 * 3600
            log = supplies.log_run(magnets, start, seconds, 1.0, None, rng)
            frame = pd.DataFrame({"time": start + np.arange(seconds)} | log)
            frame.to_parquet(Path(long.path, f"{run}.parquet"))
    return long


def in_long_runs(predictor, dataset):
    chain = predictor.chain
    slices = read_slices(open_runs(dataset.path, dataset, None), chain.clocking)
    state = chain.state(slices)
    alarms = false_alarms(chain, slices, state, predictor.threshold)["false_alarms"]
    highest = chain.risk(slices, state).max() / predictor.threshold
    return {"false alarms in 24 h": alarms, "highest risk then, over the threshold": highest}


def thinned(dataset, cadence):
    """As a logger with that many seconds between rows would have kept it."""
    folder = Path(dataset.path).with_name(f"every-{cadence}s")
    if cadence == 1:
        return dataset
    folder.mkdir(exist_ok=True)
    for file in Path(dataset.path).iterdir():
        if not (folder / file.name).exists():
            log = pd.read_parquet(file)
            log[log.time % cadence == 0].to_parquet(folder / file.name)
    return replace(dataset, path=str(folder))


def trained(model, dataset, reference_runs):
    runs = pd.read_csv(dataset.runs)
    normal = runs.index[runs.fault_time.isna()]
    kept = normal[np.arange(reference_runs) * len(normal) // reference_runs]
    runs.drop(normal.difference(kept)).to_csv("runs.csv", index=False)
    data = [f"dataset.path={dataset.path}", "dataset.runs=runs.csv"]
    data.append(f"dataset.half_sectors={model == 'autoencoder'}")
    data += ["model.slowdown=5"] * (model == "departure")  # as `supply` has
    seconds, peak = measured(FOREWARN, "train", "dataset=aps", *data, f"model={model}")
    predictor = forewarn.load(f"models:/aps/{jobs_of(open_store(), 'aps')[0].version}")
    return predictor, {"training (s)": seconds, "training (GB)": peak}


def on_further_runs(predictor, dataset, traces):
    """The counts, and the faults for which it did not name the right magnet first."""
    chain, threshold = predictor.chain, predictor.threshold
    slices = read_slices(open_dataset(dataset, None), chain.clocking)
    state = chain.state(slices)
    risk = chain.risk(slices, state)
    found = detections(slices, risk, record_highs(slices, risk), threshold)
    counts = detection_counts(found) | false_alarms(chain, slices, state, threshold)
    counts |= naming(found, state, chain.readout.channels, slices.culprit)
    faults = [it for it in zip(found, slices.culprit, strict=True) if it[0].fault]
    wrong = []
    for (run, magnet), trace in zip(faults, traces, strict=True):
        named = "" if run.first_row is None else chain.readout.drivers(state[run.first_row])[0]
        if run.outcome != "detected" or not f"{named}:".startswith(f"{magnet}:"):
            wrong.append({"magnet": magnet, "outcome": run.outcome, "named": named} | trace)
    return counts | {"right_magnet": len(faults) - len(wrong)}, wrong


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101], help="of the further runs")
    parser.add_argument("--models", nargs="+", default=["supply", "departure", "autoencoder"])
    parser.add_argument("--sectors", type=int, default=40)
    parser.add_argument("--cadence", type=int, default=1, help="s between the logs' rows")
    parser.add_argument("--reference-runs", type=int, default=40, help="to train and validate on")
    arguments = parser.parse_args()
    with workspace(arguments.workspace):
        sets = {seed: simulated(arguments.sectors, seed) for seed in [0, *arguments.seeds]}
        logs = {seed: thinned(it[0], arguments.cadence) for seed, it in sets.items()}
        results = {}
        for model in arguments.models:
            predictor, cost = trained(model, logs[0], arguments.reference_runs)
            for seed in arguments.seeds:
                counts, wrong = on_further_runs(predictor, logs[seed], sets[seed][1])
                long = long_runs(sets[seed][0], arguments.sectors, seed)
                counts |= in_long_runs(predictor, thinned(long, arguments.cadence))
                results[f"{model} {seed}"] = counts | cost
                if model == "supply" and wrong:
                    show(f"What supply got wrong on seed {seed} (simulated)", wrong)
        names = dict.fromkeys(name for found in results.values() for name in found)
        rows = [{"": name} | {k: it.get(name) for k, it in results.items()} for name in names]
        show("On the further runs (simulated)", rows)
