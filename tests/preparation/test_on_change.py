"""Logs as they really are: channels that are logged on change, and slow loggers."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import streamed

import forewarn
from forewarn.api.arguments import config_of
from forewarn.api.fit import problem_in_memory
from forewarn.predictor.batch import unlabelled_slices
from forewarn.predictor.clock import Clock
from forewarn.preparation.prepare import open_for, prepare

CASES = Path(__file__).with_name("cases")
T0, SECONDS = 1_709_251_200.0, 7200
STARTS = T0 + np.arange(0, SECONDS, 600)
RUNS = pd.DataFrame({"run": range(len(STARTS)), "start": STARTS, "end": STARTS + 599})


def prepared(data, runs=None, dataset="custom_logs", model=None, **settings):
    settings = {f"dataset.{key}": value for key, value in settings.items()}
    config = config_of(data, runs, settings, None, dataset=dataset, model=model)
    return prepare(open_for(config, data, runs), config)


def beyond_deadband(values, deadband):
    logged, last = np.full(len(values), np.nan), np.inf
    for row, value in enumerate(values):
        if abs(value - last) > deadband:
            logged[row] = last = value
    return logged


@cache
def plant():
    generator, time = np.random.default_rng(0), np.arange(SECONDS)

    def noise(where=True):
        return np.where(where, generator.normal(size=SECONDS), np.nan)

    regular = {
        "regular": noise(),
        "slow": noise(time % 30 == 0),
        "dies": noise(time < 900),
        "with outages": noise(time % 900 < 700),
        "with dropouts": noise(generator.random(SECONDS) > 0.3),
        "a switch with outages": noise(time % 100 < 20) * 0,
    }
    on_change = {
        "at random": noise(generator.random(SECONDS) < 0.01),
        "in bursts": noise(time % 500 > 495),
        "set once": noise(time == 0),
        "set thrice": noise(np.isin(time, [0, 1500, 4000])),
        "busy or still": beyond_deadband(noise() * (time % 600 < 300), 0.5),
    }
    return pd.DataFrame({"time": T0 + time} | regular | on_change), set(on_change)


def test_a_value_from_before_a_fault_run_stands_in_it():
    case = CASES / "on_change"
    found = prepared(case / "logs", case / "runs.csv")
    assert found.clocking.on_change == ("RING:VAC:P",)
    first, *others, fault = (found.slices.column("RING:VAC:P")[it] for it in found.slices.spans())
    assert_array_equal(fault, 90)
    assert np.isnan(first).sum() == 150  # nothing is known before its first reading
    assert set(np.concatenate(others).tolist()) == {1.5, np.float32(1.6).item()}


@pytest.mark.parametrize("runs", [RUNS, None], ids=["runs", "stretches"])
@pytest.mark.parametrize("shape", ["wide", "long"])
def test_channels_on_change_are_told_from_regular_ones_with_gaps(runs, shape):
    log, expected = plant()
    given = log if shape == "wide" else log.melt("time", var_name="channel").dropna()
    found = prepared(given, runs)
    assert set(found.clocking.on_change) == expected
    for name in expected:
        assert_array_equal(found.slices.column(name), log[name].ffill().astype(np.float32))
    assert np.isnan(found.slices.column("dies")).sum() == SECONDS - 910


def test_a_reading_that_peaks_at_nines_by_chance_is_no_code():
    log = plant()[0][["time"]].assign(a=99.98, b=99.98, c=1.0)
    log.loc[::300, ["a", "b"]], log.loc[::700, ["a", "b"]], log.loc[::100, "c"] = (
        99.99,
        100.01,
        -999,
    )
    assert prepared(log, RUNS).clocking.missing_values == (-999,)


def test_the_user_may_name_them():
    found = prepared(plant()[0], on_change=["set*", "dies", "typo"])
    assert set(found.clocking.on_change) == {"set once", "set thrice", "dies"}
    assert "Names in dataset.on_change that match no column: typo." in found.account["notes"]
    assert prepared(plant()[0], on_change=[]).clocking.on_change == ()


def test_before_the_runs_one_reading_is_a_setting_and_many_are_a_dead_channel():
    found = prepared(plant()[0], RUNS[2:])
    assert "set once" in found.clocking.on_change
    assert found.account["ignored"] == {"dies": "empty"}


def test_a_logger_that_often_stops_makes_no_channel_one_on_change():
    time = np.arange(0, 200_000, 30)
    values = np.random.default_rng(0).normal(size=(len(time), 2))
    log = pd.DataFrame(values, columns=["a", "b"]).assign(time=T0 + time)
    assert prepared(log[time % 600 < 480]).clocking.on_change == ()


@cache
def detector():
    log = plant()[0][["time", "regular", "at random", "set thrice"]]
    return forewarn.fit(log, "autoencoder", runs=RUNS, trials=0, settings={"model.epochs": 1})


def test_a_silent_logger_still_shows_and_costs_nothing(tmp_path):
    log = plant()[0][:1200].copy()
    log.loc[600:, "time"] += 1e8
    detector().save(tmp_path / "saved")
    predictor = forewarn.load(tmp_path / "saved")
    whole = pd.DataFrame({"run": ["all"], "start": T0, "end": T0 + 2e8})
    batch, steps = predictor.predict(log, runs=whole), streamed(predictor, log)
    assert len(batch) == 1210
    assert_allclose(steps.risk, batch.risk[batch.time.isin(steps.time)], rtol=1e-4)
    # Cut at the pause, the second run still has what was set in the first.
    slices = unlabelled_slices(predictor.chain.clocking, log, None, None)
    assert len(slices) == 2
    assert_array_equal(slices.column("set thrice"), np.float32(log["set thrice"][0]))


def test_a_log_of_nothing_but_changes_is_armed_until_it_pauses():
    generator = np.random.default_rng(1)
    time = T0 + np.cumsum(generator.exponential(15, 4000))
    log = pd.DataFrame({"time": time, "pv": generator.choice([*"abc"], len(time))})
    found = prepared(log.assign(value=generator.normal(size=len(time))))
    assert found.clocking.on_change == ("a", "b", "c")
    assert len(found.slices.time) * found.clocking.tick > 0.95 * np.ptp(time)
    time, values = np.array([T0, T0 + 1e8]), np.ones((2, 3), np.float32)
    ticks, _, _ = Clock(found.clocking).whole(time, values, np.array([0, 2]))
    assert len(ticks.armed) < 100
    assert 600 <= sum(ticks.armed) * found.clocking.tick < 750


@pytest.mark.parametrize("model", ["autoencoder", "supply"])
@pytest.mark.parametrize("every", [1, 2])
def test_the_rings_clock_follows_a_slow_log(model, every):
    case = CASES / "slow_ring_log"
    log = pd.read_csv(case / "log.csv")[::every]
    found = prepared(log, case / "runs.csv", "aps", model)
    assert (found.clocking.tick, len(found.slices)) == (30 * every, 10)
    assert_array_equal(np.diff(found.slices.time[: found.slices.offsets[1]]), 30 * every)


@pytest.mark.parametrize(("model", "tick"), [("autoencoder", 1), ("supply", 5)])
def test_the_rings_clock_is_no_faster_than_a_second(model, tick):
    log = pd.read_csv(CASES / "slow_ring_log/log.csv").assign(Time=T0 + np.arange(600) / 2)
    assert prepared(log, None, "aps", model).clocking.tick == tick


@pytest.mark.parametrize(("step", "horizon"), [(1, 1800), (60, 1800), (3600, 108_000)])
def test_time_scales_follow_a_slow_log(step, horizon):
    log = plant()[0][["regular"]].assign(time=T0 + step * np.arange(SECONDS))
    config = config_of(log, None, {"dataset.rmst_limit": 77}, None, dataset="custom_logs")
    dataset = problem_in_memory(config, log).config.dataset
    assert (dataset.horizon, dataset.rmst_limit) == (horizon, 77)
