"""Logs with no table of runs, or with one that names no fault."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import command, train

import forewarn
from forewarn.api.arguments import config_of
from forewarn.errors import ForewarnError
from forewarn.preparation.prepare import open_for, prepare
from forewarn.settings.compose import compose

T0, DAY = 1_709_280_123.0, 86_400
TOKAMAK_WORDS = re.compile(r"shot|disrupt|stable", re.IGNORECASE)


def log_of(seconds, step=1):
    time = np.arange(0, seconds, step)
    values = np.random.default_rng(0).normal(size=(len(time), 3))
    return pd.DataFrame(values, columns=[*"abc"]).assign(time=T0 + time)


def parts_by_time(log, runs=None, **settings):
    config = config_of(log, runs, settings, None, dataset="custom_logs")
    found = prepare(open_for(config, log, runs), config)
    assert len(found.split(config)) == 3
    slices = found.slices
    rows = {"run": slices.ids[slices.shot_of_row], "part": found.parts[slices.shot_of_row]}
    return pd.DataFrame(rows, slices.time)


@pytest.mark.parametrize(("seconds", "step"), [(420, 1), (20, 0.01), (4 * 3600, 60), (9e6, 3600)])
def test_a_short_log_is_enough_and_every_row_is_in_one_stretch(seconds, step):
    log = log_of(seconds, step)
    found = parts_by_time(log)
    assert found.index.is_unique
    assert len(log) - 10 <= len(found) <= len(log)


def test_a_grouped_split_keeps_days_whole_though_a_channel_is_named_day():
    found = parts_by_time(log_of(12 * DAY, 60).assign(Day=1), split="grouped")
    starts = found.reset_index().groupby("run").first()
    assert (starts.groupby(starts["index"] // DAY).part.nunique() == 1).all()
    assert found.part.nunique() == 3


def test_a_file_for_each_row(tmp_path):
    log = log_of(4 * 3600, 60)
    for row in log.index:
        log.loc[[row]].to_parquet(tmp_path / f"{row}.parquet", index=False)
    pd.testing.assert_frame_equal(parts_by_time(tmp_path), parts_by_time(log))


@pytest.mark.parametrize("one_run", [False, True])
def test_a_growing_archive_moves_no_old_row(one_run):
    log = log_of(40 * DAY, 60)
    log = log[(log.time - T0) % (3.3 * DAY) < 3 * DAY]
    runs = pd.DataFrame({"run": ["all"], "start": T0, "end": T0 + 99 * DAY}) if one_run else None
    whole = parts_by_time(log, runs)
    for days in (0.3, 1, 2.5, 6, 31):
        early = parts_by_time(log[log.time < T0 + days * DAY], runs)
        pd.testing.assert_frame_equal(early, whole.loc[early.index])
    np.testing.assert_allclose(np.bincount(whole.part) / len(whole), [0.6, 0.2, 0.2], atol=0.03)
    assert whole.run.value_counts().max() == DAY / 60
    assert (parts_by_time(log, runs, **{"split.seed": 1}).part != whole.part).mean() > 0.1


def test_leaving_out_a_stretch_or_slowing_the_clock_moves_no_other():
    log = log_of(7200)
    whole = parts_by_time(log)
    fewer = parts_by_time(log, **{"dataset.exclude": [whole.run.iloc[0]], "dataset.tick": 20})
    assert fewer.run.nunique() < whole.run.nunique() - 3
    pd.testing.assert_frame_equal(fewer, whole.loc[fewer.index])


def test_no_stretch_spans_a_pause_and_a_day_may_stay_together():
    log = log_of(9 * DAY, 60)
    found = parts_by_time(log[log.time % DAY // 3600 != 12], split="grouped")
    assert np.diff(found.index)[found.run.to_numpy()[1:] == found.run.to_numpy()[:-1]].max() == 60
    assert found.groupby(found.index // DAY).part.nunique().max() == 1


def test_a_table_of_normal_runs_is_cut_only_if_it_has_too_few():
    starts = T0 + 600 * np.arange(3)
    runs = pd.DataFrame({"run": [*"xyz"], "start": starts, "end": starts + 599})
    assert set(parts_by_time(log_of(1800), runs).run) == {*"xyz"}
    found = parts_by_time(log_of(1800), runs, **{"dataset.exclude": ["y"]})
    assert set(found.run.str[:6]) == {"x 2024", "z 2024"}


def test_logs_default_to_a_detector_and_other_models_say_what_they_need():
    for dataset in ("custom_logs", "aps", "aps_sim"):
        assert compose([f"dataset={dataset}"]).learns_from_references
        assert compose([f"dataset={dataset}", "model=rf"]).model.name == "rf"
    assert compose(["dataset=cmod"]).model.name == "dsm"
    with pytest.raises(ForewarnError, match=r"0 usable fault runs.*model=departure"):
        forewarn.fit(log_of(600), "rf", dataset="custom_logs")
    with pytest.raises(ForewarnError, match="dataset=custom_logs"):
        forewarn.fit(log_of(600))


def test_the_rings_own_table_is_used_only_where_it_exists(empty_folder):
    assert compose(["dataset=aps"]).dataset.runs is None
    (empty_folder / "data").mkdir()
    (empty_folder / "data/aps.dvc").touch()
    assert compose(["dataset=aps"]).dataset.runs == "data/aps/runs.csv"


@cache
def detector():
    return forewarn.fit(log_of(3600), dataset="custom_logs")


def test_a_threshold_is_explained_in_runs():
    rate = {"alarm.false_positive_rate": 0.1}
    rule = forewarn.fit(log_of(600), dataset="custom_logs", settings=rate).about["operating_point"]
    assert "reference validation runs" in rule["rule"]


def test_evaluation_leaves_out_the_time_that_trained_however_it_is_cut():
    result, log = detector(), log_of(7200)
    fitted = {*result.split["train"], *result.split["val"]}
    assert fitted.isdisjoint(forewarn.evaluate(result, log).shots.shot)
    periods = result.about["reference"]["periods"].values()
    found = forewarn.evaluate(result, log[log.time > T0 + 1000])
    starts = (pd.to_datetime(found.shots.shot) - pd.Timestamp(0)).dt.total_seconds()
    assert len(starts) > 3
    assert not any(starts.between(*period).any() for period in periods)
    with pytest.raises(ForewarnError, match="no run to evaluate on"):
        forewarn.evaluate(
            result, log, runs=pd.DataFrame({"run": [1], "start": T0, "end": T0 + DAY})
        )


def test_from_a_folder_to_an_alarm_with_no_word_of_tokamaks(workspace, caplog):
    log = log_of(9000)
    log.loc[8500:, "b"] += 30
    for name, rows in {"old": log[:5400], "new": log[5400:]}.items():
        (workspace / name).mkdir()
        rows.to_csv(workspace / name / "log.csv", index=False)
    data = ("dataset=custom_logs", "dataset.path=old")
    assert json.loads(command("inspect", "--json", *data))["disruptive"] == 0
    job, model = train(*data), "models:/custom_logs/1"
    said = [command("inspect", *data), job.tags["forewarn.notes"], job.tags["forewarn.caveats"]]
    said += [command("predict", model, "new", "--out", "risk.csv")]
    said += [command("evaluate", model, "old"), *caplog.messages]
    said += [
        command("leaderboard", "custom_logs"),
        command("promote", "custom_logs", "--false-positive-rate", "0.05", "--at-most"),
    ]
    assert not TOKAMAK_WORDS.findall(" ".join(said))
    assert "count as normal operation" in said[2]
    alarm = pd.read_csv("risk.csv").query("alarm").iloc[0]
    assert 8500 <= alarm.time - T0 < 8600
    assert alarm.drivers.startswith("b")


@pytest.mark.parametrize("folder", ["aps-sdds", "wells/logs", "well-faults/logs"])
def test_measured_logs_need_no_table_and_have_no_channel_on_change(real_data, folder):
    found = forewarn.inspect(real_data / folder, dataset="custom_logs")
    assert found["tick"] == 1
    assert min(part["stable"] for part in found["split"].values()) > 2
    assert not re.search("on change|would stop", repr(found))
