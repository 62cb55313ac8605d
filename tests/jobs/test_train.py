import hashlib
import json
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from generated import noise_shots, precursor_shots
from project.processes import training
from support import ROOT, SMALL, command, run, train

import forewarn
from forewarn.settings.compose import compose
from forewarn.tracking.runs import search_runs


def test_a_job_logs_everything_that_it_promises(workspace):
    job = train(SMALL, "model=dsm", "tune.trials=3", "model.epochs=3", plots=True)
    scores = ["auroc_10ms", "auroc_50ms", "auroc_100ms", "auwtc_ms"]
    scores += ["rmst_error_disruptive", "rmst_error_stable"]
    forms = ("val/{}", "test/{}", "test/{}/median", "test/{}/q25", "test/{}/q75")
    others = {
        "fit_seconds",
        "loss/val",
        "chance/auroc_50ms",
        "test/brier_10ms",
        "test/rmst_jitter_ms",
    }
    assert {form.format(name) for form in forms for name in scores} | others <= set(job.metrics)
    assert {"width", "family", "horizon", "model"} <= set(job.params)

    artifacts = Path(job.artifacts)
    plots = {
        "bootstrap",
        "importance",
        "loss",
        "reliability",
        "rmst_traces",
        "roc",
        "warning_times",
        "wtc",
    }
    plots |= {"worst_misses"} | ({"worst_false_alarms"} if job.metrics["test/fpr"] else set())
    assert {file.stem for file in artifacts.glob("plots/*")} == plots
    resampled = pd.read_csv(artifacts / "bootstrap.csv")
    assert len(resampled) == 50
    assert resampled.auroc_50ms.median() == pytest.approx(job.metrics["test/auroc_50ms/median"])
    assert job.read_json("data/report.json") == json.loads(command("inspect", "--json", SMALL))
    parts = job.read_json("data/split.json")
    assert len({*parts["train"], *parts["val"], *parts["test"]}) == 200
    assert set(job.read_json("operating_point.json")["missed"]["50ms"]) <= set(parts["test"])

    logged = job.client.get_run(job.run_id)
    md5 = hashlib.md5(Path(job.tags["data.path"]).read_bytes()).hexdigest()
    assert logged.inputs.dataset_inputs[0].dataset.digest == md5
    assert job.tags["simulated"] == "True"
    assert ("mlflow.source.git.commit" in job.tags) == (ROOT / ".git").exists()
    nested = f"tags.mlflow.parentRunId = '{job.run_id}'"
    trials = search_runs(job.client, [logged.info.experiment_id], nested)
    assert len({trial.data.params["width"] for trial in trials}) == 3
    assert not any(name.startswith("test/") for trial in trials for name in trial.data.metrics)
    best = max(trial.data.metrics["val/auroc_50ms"] for trial in trials)
    assert job.metrics["val/auroc_50ms"] == pytest.approx(best, abs=1e-3)


def test_test_shots_choose_nothing(workspace):
    table = precursor_shots(shots=100)
    table.to_parquet("shots.parquet")
    settings = (
        "dataset=custom",
        "dataset.path=shots.parquet",
        "model=km",
        "tune.trials=2",
        "model.trees=10",
    )
    first = train(*settings)
    table.loc[
        table.shot.astype(str).isin(first.read_json("data/split.json")["test"]), list("abcd")
    ] *= -5
    table.to_parquet("shots.parquet")
    second = train(*settings)
    assert second.metrics["test/auroc_50ms"] != first.metrics["test/auroc_50ms"]
    assert second.params == first.params
    for name in ("threshold", "val/auroc_50ms", "val/rmst_error_stable"):
        assert second.metrics[name] == first.metrics[name]


@pytest.mark.parametrize("column", ["one_class", "marker"])
def test_a_cell_of_a_test_shot_cannot_make_a_column_a_signal(column):
    table = precursor_shots(shots=60)
    table["one_class"] = table.a.where(table.shot % 2 == 1)
    table["marker"] = table.shot % 2.0
    first = forewarn.fit(table, "cph", trials=0)
    stable = next(int(shot) for shot in first.split["test"] if int(shot) % 2 == 0)
    table.loc[table.index[table.shot == stable][5], column] = 0.5
    second = forewarn.fit(table, "cph", trials=0)
    assert (second.signals, second.threshold) == (list("abcd"), first.threshold)


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("can't allocate memory")])
def test_a_lack_of_memory_is_not_the_end_of_a_trial(error, workspace, capsys):
    job = ("train", "dataset.shots=50", "model=cph", "tune.trials=0")
    with mock.patch("forewarn.models.cph.Cph.fit", side_effect=error), pytest.raises(SystemExit):
        command(*job)
    assert "ran out of memory" in capsys.readouterr().err
    assert train(*job[1:]).status == "FINISHED"


def test_only_a_simulators_own_files_are_simulated_and_each_seed_has_its_own(empty_folder):
    def inspected(*overrides):
        return json.loads(command("inspect", "--json", *overrides))

    first, second = (
        inspected("dataset.shots=10", f"dataset.seed={it}") for it in (20270101, 20270102)
    )
    assert first["digest"] != second["digest"]
    assert inspected("dataset=cmod", f"dataset.path={first['path']}")["simulated"]
    for folder in ("cmod_similarity", "cmod_sim"):
        Path(folder).mkdir()
        noise_shots(shots=10).to_csv(f"{folder}/shots.csv")
        for path in (folder, f"{folder}/shots.csv"):
            assert not inspected("dataset=custom", f"dataset.path={path}")["simulated"]


def test_validation_picks_a_hold_time_that_rides_out_spikes(workspace):
    table = precursor_shots(shots=200)
    spikes = table.time_until_disrupt.isna() & table.time.round(3).isin([0.3, 0.32])
    # They last two ticks, since the scaling alone would ride out one.
    sizes = 100 * np.random.default_rng(0).normal(size=(200, 4))
    table.loc[spikes, list("abcd")] = sizes[table.shot[spikes]]
    table["a"] -= table.c.where(table.time_until_disrupt < 0.2, 0)
    table.to_parquet("shots.parquet")
    settings = (
        "dataset=custom",
        "dataset.path=shots.parquet",
        "model=autoencoder",
    )
    plain, held = train(*settings), train(*settings, "alarm.holds=[0,25ms,300ms]")
    assert (plain.params["hold"], held.params["hold"]) == ("0.0", "0.04")
    assert held.metrics["test/auroc_50ms"] > plain.metrics["test/auroc_50ms"] + 0.1
    before, after = (
        forewarn.load(f"models:/custom/{it}").predict(table[table.shot == 1]) for it in (1, 2)
    )
    np.testing.assert_array_equal(after.risk, before.risk.rolling(3).min().fillna(0))


def test_a_signal_that_training_never_saw_changes_nothing(workspace):
    table = precursor_shots(shots=100)
    table["n_e"] = np.where(table.shot >= 60, 1e20, np.nan)
    table.to_parquet("shots.parquet")
    job = train("dataset=custom", "dataset.path=shots.parquet", "model=dcph", "split=chronological")
    assert job.metrics["test/auroc_50ms"] == 1
    assert "unused: n_e" in job.tags["forewarn.notes"]


def test_costs_move_the_threshold(workspace):
    settings = (SMALL, "model=cph", "alarm.cost_ratio=6")
    rare, common = (train(*settings, f"alarm.disruption_rate={it}") for it in (0.01, 0.6))
    assert common.metrics["threshold"] < rare.metrics["threshold"]
    point = forewarn.load("models:/cmod_sim/2").about["operating_point"]
    assert "least expected cost" in point["rule"]
    assert point["fpr"]["low"] <= point["fpr"]["value"] == common.metrics["test/fpr"]


def test_a_diverged_fit_reaches_neither_scores_nor_registry(workspace):
    with pytest.raises(forewarn.ForewarnError, match="diverged"):
        train(SMALL, "model=dcph", "model.learning_rate=1e30")
    with pytest.raises(SystemExit, match="no finished"):
        command("promote", "cmod_sim")


@pytest.mark.parametrize(
    ("change", "override", "message"),
    [
        (lambda table: table, "dataset.path=nowhere.csv", "nowhere.csv does not exist"),
        (lambda table: table.drop(columns="time_until_disrupt"), "seed=0", "time_until_disrupt"),
        (lambda table: table[table.shot % 2 == 0], "seed=0", "0 usable disruptive shots"),
        (lambda table: table[table.shot < 5], "seed=0", "2 usable disruptive shots"),
        (lambda table: table, "metric.warning_time=20", "20 s before"),
        (lambda table: table, "dataset.tick=0.005", "faster than the slowest rows"),
        (lambda table: table, "+model.depht=3", "model.depht is not a key"),
        (lambda table: table, "model.penalty=-1", "penalty is -1, and should be greater"),
        (lambda table: table, "alarm.holds=[20]", "no alarm could fire"),
        (lambda table: table, "signals=efit", "signals=all"),
    ],
)
def test_bad_input_is_named_before_any_run_starts(change, override, message, empty_folder):
    change(noise_shots(shots=20)).to_csv("shots.csv", index=False)
    with pytest.raises(forewarn.ForewarnError, match=message):
        train("dataset=custom", "dataset.path=shots.csv", "model=cph", override)
    assert not Path("mlflow.db").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tune.trails=3"], "Did you mean tune.trials?"),
        (["modle=rf"], "Did you mean model?"),
        (["+typo=3"], "There is no setting 'typo'"),
        (["model=forest"], "Choose one of: autoencoder, cph"),
        (["model=rf,km"], "Add -m"),
        (["metric=auroc"], "metric.warning_time is not set"),
        (["tune.trials=many"], "tune.trials"),
        (["dataset.path=mine.csv"], "add dataset=cmod"),
        (
            ["-m", "dataset=cmod", "dataset.path=données=1.csv", "model=rf,km"],
            "données=1.csv does not exist",
        ),
    ],
)
def test_a_mistyped_command_gets_one_line(arguments, message, empty_folder):
    with training(*arguments) as mistyped:
        (line,) = mistyped.ends(1).splitlines()
    assert message in line


def test_the_installed_command_says_the_same_on_standard_error(tmp_path):
    done = run("train", "modle=rf", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "Did you mean model?" in done.stderr


def test_a_value_on_the_command_line_is_not_searched():
    assert "width" in compose(["model=dsm"]).model.search
    assert "width" not in compose(["model=dsm", "model.width=8"]).model.search


@pytest.mark.parametrize("file", sorted(ROOT.glob("conf/*/*.yaml")), ids=lambda file: file.stem)
def test_every_config_composes(file):
    needs = {
        "custom": ["dataset.path=x"],
        "custom_logs": ["dataset.path=x", "dataset.runs=y"],
        "auroc": ["metric.warning_time=20ms"],
        "supply": ["dataset=aps"],
        "listed": ["split.test=[1]"],
    }
    config = compose([f"{file.parent.name}={file.stem}", *needs.get(file.stem, [])])
    expected = "10min" if config.dataset.is_logs else "50ms"
    if file.parent.name == "metric":
        expected = file.stem[6:] or "20ms" if config.metric.kind == "auroc" else "0"
    assert config.metric.warning_time == expected
