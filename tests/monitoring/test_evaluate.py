"""A frozen model on new labelled data."""

import contextlib
import io
import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from generated import precursor_shots
from support import command, train

import forewarn
from forewarn.cli.main import main
from forewarn.predictor.policy import Policy
from forewarn.simulate.ring import write_ring
from forewarn.tracking.registry import jobs_of
from forewarn.tracking.store import open_store

MODEL = "models:/custom/1"


def campaign(seed, shots=400, first=10_000):
    table = precursor_shots(shots, seed)
    return table.assign(shot=table.shot + first, c=table.c + 10)


@pytest.fixture(scope="module")
def trained(new_workspace):
    with contextlib.chdir(folder := new_workspace()):
        campaign(0, 600, first=0).to_parquet("shots.parquet")
        job = train(
            "dataset=custom",
            "dataset.path=shots.parquet",
            "model=cph",
            "alarm.false_positive_rate=0.02",
        )
        return folder, job, forewarn.load(MODEL)


@pytest.fixture
def job(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return trained[1]


@pytest.fixture
def model(trained):
    return trained[2]


def test_its_counts_are_a_plain_count_of_predictions(job, tmp_path):
    table, file = campaign(1), tmp_path / "new.csv"
    # Some disruptions show late, and some not at all.
    hidden = (table.shot % 5 == 0) | ((table.shot % 7 == 0) & (table.time_until_disrupt > 0.04))
    table.assign(c=table.c.where(~hidden, table.a + 10)).to_csv(file, index=False)
    command("predict", MODEL, file, "--out", tmp_path / "risk.csv")
    printed = io.StringIO()
    words = ["forewarn", "evaluate", MODEL, str(file), "--json", f"--out={tmp_path}/shots.csv"]
    with (
        mock.patch("sys.argv", words),
        contextlib.redirect_stdout(printed),
        pytest.raises(SystemExit, match="3"),
    ):
        main()
    found, outcomes = (
        json.loads(printed.getvalue()),
        pd.read_csv(tmp_path / "shots.csv", index_col="shot"),
    )

    predicted = pd.read_csv(tmp_path / "risk.csv")
    event = (table.time + table.time_until_disrupt).groupby(table.shot).max()
    alarm = predicted[predicted.alarm].groupby("shot").time.min().reindex(event.index)
    warning, stable = (event - alarm)[event.notna()], event.isna()
    assert found["shots"] == 400
    assert found["fpr"] == alarm[stable].notna().mean()
    for ms in (10, 50, 100):
        assert found[f"tpr_{ms}ms"] == (warning > ms / 1000).mean()
    assert found["tpr_50ms/low"] < found["tpr_50ms"] < found["tpr_10ms"] < 1
    assert not found["holds"]
    assert all(isinstance(value, int | float) for value in found.values())
    np.testing.assert_allclose(outcomes.alarm_time, alarm)
    assert set(outcomes.index[outcomes.outcome == "caught"]) == set(warning.index[warning > 0.05])
    assert set(outcomes.outcome) == {"caught", "late", "missed", "quiet", "false alarm"}


def test_on_its_own_file_it_gives_the_runs_test_scores(job, model):
    found = forewarn.evaluate(model, "shots.parquet")
    assert set(found.shots.shot.astype(str)) == set(job.read_json("data/split.json")["test"])
    for name in (
        "fpr",
        "fpr/high",
        "tpr_50ms",
        "auroc_50ms",
        "auwtc_ms",
        "rmst_error_stable",
        "f2_10ms",
    ):
        assert found.scores[name] == pytest.approx(job.metrics[f"test/{name}"])
    assert "Left out 480 shots" in repr(found)


def test_a_new_gain_fails_and_names_its_signal_and_is_logged(job, tmp_path):
    table = campaign(2)
    table.assign(c=1.12 * table.c).to_parquet(file := tmp_path / "drifted.parquet")
    found = forewarn.evaluate(MODEL, file)
    assert found.scores["fpr"] > 0.12
    assert [row["signal"] for row in found.drift] == ["c"]
    with pytest.raises(SystemExit, match="3"):
        command("evaluate", MODEL, file, "--plots", tmp_path / "plots")
    assert (tmp_path / "plots/worst_false_alarms.png").read_bytes().startswith(b"\x89PNG")
    outcome = open_store().get_model_version("custom", "1").tags["evaluated"]
    assert "clearly do not hold: fpr" in outcome
    run = open_store().get_run(outcome.rpartition("Run ")[2].rstrip("."))
    assert run.data.metrics["evaluation/fpr"] == found.scores["fpr"]
    assert "clearly do not hold" in command("promote", "custom")
    assert "1 version on" in command("leaderboard")


def test_healthy_campaigns_pass_and_show_no_drift(job, model):
    for seed in range(3, 13):
        found = forewarn.evaluate(model, campaign(seed, shots=200))
        assert (found.holds, found.drift) == (True, [])
    campaign(13).to_parquet("healthy.parquet")
    assert "The promised rates hold" in command("evaluate", MODEL, "healthy.parquet")


def test_shots_are_known_by_their_signals_as_well_as_their_ids(model):
    own = campaign(0, 600, first=0)
    assert forewarn.evaluate(model, campaign(1, first=0)).scores["shots"] == 400  # another machine
    assert forewarn.evaluate(model, own.assign(shot=own.shot + 5000)).scores["shots"] == 120
    regained = own.assign(**{name: 2 * own[name] + 1 for name in "abcd"})
    assert forewarn.evaluate(model, regained).scores["shots"] == 120


def test_shots_that_training_would_drop_count_but_break_no_promise(model):
    table = campaign(3)
    table["intentional_disruption"] = (table.shot % 4 == 1).astype(int)
    table["c"] = table.c.where(table.intentional_disruption == 0, table.a + 10)
    found = forewarn.evaluate(model, table)
    assert found.scores["tpr_50ms"] < 0.6
    assert found.holds
    assert "Training would drop 100" in repr(found)


def test_a_flattop_signal_that_no_longer_arms_it_fails():
    own = campaign(0, 200, first=0).assign(ip_prog=lambda it: 1e6 * (it.shot >= 20))
    model = forewarn.fit(own, "cph", trials=0)
    assert forewarn.evaluate(model, own).holds
    table = campaign(1, 100).assign(ip_prog=1e6)
    assert forewarn.evaluate(model, table).holds
    found = forewarn.evaluate(model, table.assign(ip_prog=table.ip_prog * (table.shot % 4 > 1)))
    assert "does not guard is 50.0%" in found.verdict
    assert not found.holds


def test_it_says_what_was_broken(model):
    table = campaign(3, shots=40)
    found = forewarn.evaluate(model, table.assign(c=table.c.mask(table.shot < 10_010)))
    assert "Broken signals:\n  c: missing in 10 of 40 shots" in repr(found)
    assert found.shots.faults.tolist() == ["c"] * 10 + [""] * 30
    assert found.shots.trusted.tolist() == [False] * 10 + [True] * 30
    assert found.scores["untrusted"] == 0.25
    assert "Broken" not in repr(forewarn.evaluate(model, table))


def test_one_class_is_enough_and_no_new_shot_is_explained(job, model):
    table = campaign(4, shots=60)
    stable, disruptive = (forewarn.evaluate(model, table[table.shot % 2 == it]) for it in (0, 1))
    assert ("fpr" in stable.scores, "tpr_50ms" in stable.scores) == (True, False)
    assert ("fpr" in disruptive.scores, disruptive.scores["tpr_50ms"]) == (False, 1)
    assert "Drift is unknown" in repr(disruptive)
    own = pd.read_parquet("shots.parquet")
    with pytest.raises(forewarn.ForewarnError, match="fitted or tuned on 360 of its 360"):
        forewarn.evaluate(
            model, own[own.shot.astype(str).isin(job.read_json("data/split.json")["train"])]
        )
    with pytest.raises(forewarn.ForewarnError, match="time_until_disrupt"):
        forewarn.evaluate(model, table.drop(columns="time_until_disrupt"))


def test_an_edited_threshold_has_no_promised_rates(job, model, tmp_path):
    edited = replace(model, policy=Policy(model.threshold / 10))
    found = forewarn.evaluate(edited, campaign(5), track=True)
    assert found.scores["fpr"] > 0.5
    assert found.promises == []
    assert "edited by hand" in repr(found)
    assert "Not logged, since its threshold" in repr(found)
    assert "test/fpr" not in edited.scores
    assert "fpr" not in edited.about["operating_point"]
    assert edited.scores["test/auroc_50ms"] == model.scores["test/auroc_50ms"]


def test_the_worst_mistakes_are_drawn_with_the_signal_that_mattered(model):
    table = campaign(6)
    table.loc[(table.shot == 10_000) & (table.time > 0.3), "c"] += 9
    table.loc[table.shot == 10_001, "c"] = 6 + table.a  # a constant would be a stuck signal
    figures = forewarn.evaluate(model, table).figures
    for name, title in {
        "worst_false_alarms": "10000: false alarm",
        "worst_misses": "10001: no alarm",
    }.items():
        risk, signals, *_ = figures[name].axes
        assert risk.get_title() == title
        assert risk.lines[1].get_ydata()[0] == model.threshold
        assert signals.lines[0].get_label() == "c"


def test_it_writes_over_nothing_of_the_users(job, tmp_path):
    (mine := tmp_path / "mine.csv").write_text("a,b\n1,2\n")
    with pytest.raises(SystemExit, match="left as it is"):
        command("evaluate", MODEL, "shots.parquet", "--out", mine)
    assert mine.read_text() == "a,b\n1,2\n"
    (older := tmp_path / "older.csv").write_text(
        "shot,disruptive,outcome,alarm,alarm_time,warning_time,peak_risk,note\n"
    )
    command("evaluate", MODEL, "shots.parquet", "--out", older)
    assert len(pd.read_csv(older)) == 120


def test_a_released_version_learns_its_shots_from_its_run(released_workspace):
    command("simulate", "cmod_sim", "dataset.shots=200")
    (file,) = Path("data").glob("*.parquet")
    found = forewarn.evaluate("models:/cmod_sim/1", file)
    split = jobs_of(open_store(), "cmod_sim")[-1].read_json("data/split.json")
    used = set(found.shots.shot.astype(str))
    assert used.issuperset(split["test"])
    assert used.isdisjoint([*split["train"], *split["val"]])
    assert (found.holds, found.drift) == (True, None)
    command("export", "models:/cmod_sim/1", "exported")
    Path("mlflow.db").unlink()
    with pytest.raises(forewarn.ForewarnError, match="too old to say"):
        forewarn.evaluate("exported", file)


def test_a_detector_is_evaluated_on_logs(workspace):
    for seed, name in enumerate(("old", "new")):
        write_ring(
            workspace / name, reference_runs=10, fault_runs=4, sectors=1, minutes=4, seed=seed
        )
    shutil.move("new/runs.csv", "runs.csv")
    runs = pd.read_csv("runs.csv")
    model = forewarn.fit(
        "old/logs",
        "supply",
        dataset="aps",
        runs="old/runs.csv",
        trials=0,
        settings={"dataset.fault_margin": 8},
    )
    found = forewarn.evaluate(model, "new/logs", runs=runs)
    assert (found.scores["shots"], found.shots.disruptive.sum()) == (14, 4)
    alarms = model.predict("new/logs", runs=runs).groupby("shot").alarm.any()
    quiet = found.shots[~found.shots.disruptive]
    assert quiet.alarm.tolist() == alarms[quiet.shot].tolist()
    # With no onset to go by, an alarm at a run's very start is too early, and not too late.
    eager = replace(model, policy=Policy(-1.0))
    found = forewarn.evaluate(eager, "new/logs", runs=runs.drop(columns="onset"))
    assert set(found.shots.outcome[found.shots.disruptive]) == {"early"}
    assert found.scores["reference_hours"] == pytest.approx(10 * 4 / 60, rel=0.05)
    assert "of normal runs). In alarm for 100% of that time." in repr(found)
    unlabelled = forewarn.evaluate(model, "new/logs")
    assert not unlabelled.shots.disruptive.any()
    assert "all of the logs count as normal operation" in repr(unlabelled)


@pytest.mark.parametrize(
    ("ticks", "every", "broken"),
    [(0, 1, None), (3, 240, "alarms a week"), (500, 2880, "in alarm")],
    ids=["healthy", "often", "standing"],
)
def test_a_detector_that_alarms_far_more_in_few_runs_fails(ticks, every, broken):
    """So few runs can never show that more of them have an alarm."""

    def log(days, start):
        time = start + 60.0 * np.arange(days * 1440)
        values = np.random.default_rng(days).normal(size=(len(time), 3))
        runs = {"run": time[::1440], "start": time[::1440], "end": time[1439::1440]}
        return pd.DataFrame(values, columns=list("abc")).assign(time=time), pd.DataFrame(runs)

    (old, runs), (new, new_runs) = log(10, 1.7e9), log(2, 1.8e9)
    model = forewarn.fit(old, "departure", runs=runs, trials=0)
    new["a"] += 100 * (new.index % every >= every - ticks)
    found = forewarn.evaluate(model, new, runs=new_runs)
    assert found.holds == (not broken)
    assert (broken or "rates hold") in found.verdict
    assert "with 95% confidence" in repr(found)
