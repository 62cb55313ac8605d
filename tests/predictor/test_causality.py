"""Stream equals batch, and later rows change nothing, whatever the cadences and gaps."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import precursor_shots
from hypothesis import given, settings
from hypothesis import strategies as st
from support import streamed

import forewarn

START = 1.7e9
STEPS = {"a": 1, "b": 1, "slow": 30}  # s between readings


def log_of(generator, seconds, steps, offsets=(0, 0, 0), gaps=0.0):
    """A table for each channel."""
    tables = []
    for (name, step), offset in zip(steps.items(), offsets, strict=True):
        time = np.arange(offset, seconds, step)
        time = time[generator.random(len(time)) >= gaps]
        tables.append(pd.DataFrame({"time": START + time, name: generator.normal(size=len(time))}))
    return tables


def side_by_side(tables):
    return pd.concat([it.set_index("time") for it in tables], axis=1, sort=True).reset_index()


@cache
def detector():
    starts = START + 300 * np.arange(6)
    runs = pd.DataFrame({"run": range(6), "start": starts, "end": starts + 299, "fault_time": None})
    log = side_by_side(log_of(np.random.default_rng(0), 1800, STEPS))
    quick = {"model.epochs": 1, "model.features": "multiscale"}
    return forewarn.fit(log, "autoencoder", runs=runs, trials=0, settings=quick)


@cache
def on_shots():
    table = precursor_shots(shots=40).assign(ip_prog=1e6)
    return forewarn.fit(table, "km", trials=0, settings={"model.trees": 5, "alarm.holds": ["20ms"]})


def assert_causal(predictor, rows, cut):
    batch, steps = predictor.predict(rows), streamed(predictor, rows)
    same = steps.merge(batch, on="time", suffixes=("_stream", ""))
    assert len(same) == len(steps)
    for name in ("risk", "rmst", "alarm"):
        np.testing.assert_allclose(same[f"{name}_stream"] * 1.0, same[name] * 1.0, 1e-4, 1e-6)
    early = predictor.predict(rows[: 1 + int(cut * len(rows))])
    np.testing.assert_array_equal(early.time, batch.time[: len(early)])
    np.testing.assert_allclose(early.risk, batch.risk[: len(early)], 1e-4, 1e-6)
    return batch


seeds, shares = st.integers(0, 999), st.sampled_from([0.0, 0.1, 0.6])


def test_a_slow_channel_lasts_two_of_its_own_steps():
    clocking = detector().chain.clocking
    assert (clocking.tick, clocking.longest_ages) == (1, (10, 10, 68))


@settings(max_examples=25)
@given(seeds, st.tuples(*[st.sampled_from([0.25, 1, 7, 30])] * 3), shares, st.floats(0.2, 0.9))
def test_on_logs(seed, steps, gaps, cut):
    generator = np.random.default_rng(seed)
    offsets = generator.integers(0, 8, 3) / 8
    tables = log_of(generator, 240, dict(zip(STEPS, steps, strict=True)), offsets, gaps)
    tables = [it[(it.time < START + 70) | (it.time > START + 70 + seed % 100)] for it in tables]
    batch = assert_causal(detector(), side_by_side(tables), cut)
    with tempfile.TemporaryDirectory() as folder:  # a file for each channel gives the same
        for number, table in enumerate(tables):
            table.to_parquet(Path(folder, f"{number}.parquet"))
        pd.testing.assert_frame_equal(detector().predict(folder), batch)


@settings(max_examples=25)
@given(seeds, shares, st.floats(0.2, 0.9))
def test_on_shots(seed, gaps, cut):
    generator = np.random.default_rng(seed)
    steps = np.repeat(generator.choice([1, 5, 20, 20, 70], 12), 8)
    rows = pd.DataFrame(4 * generator.normal(size=(len(steps), 4)), columns=list("abcd"))
    rows["ip_prog"] = np.where(generator.random(len(rows)) < 0.03, 0, 1e6)
    rows = rows.mask(generator.random(rows.shape) < gaps).assign(shot=1, time=steps.cumsum() / 1000)
    assert len(assert_causal(on_shots(), rows, cut)) > 10


@pytest.mark.parametrize("name", ["autoencoder", "supply"])
def test_a_predictor_of_format_1_gives_its_streams_answer_on_a_slow_channel(name):
    folder = Path(__file__).with_name("format_1") / name
    predictor, rows = forewarn.load(folder), pd.read_csv(folder / "replay.csv")
    rows = rows[["time", *predictor.signals]].assign(shot=1)
    rows.loc[rows.index % 15 > 0, predictor.signals[0]] = np.nan
    assert len(assert_causal(predictor, rows, 0.5)) > 50
