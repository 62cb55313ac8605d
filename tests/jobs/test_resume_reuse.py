"""What a second command reuses, and what it must not."""

import json
from pathlib import Path

import pandas as pd
from project.checkout import clone, commit
from project.processes import JOB, finished_trials, fitted_slots, states, training, trials_of
from support import run, train


def test_a_finished_job_is_skipped_but_writes_its_metrics(workspace):
    job = train(*JOB)
    with training("-m", *JOB, "tune.trials=0", "seed=0,1", "metrics_file=${seed}.json") as sweep:
        assert sweep.ends(0).count("already done") == 1
    assert states() == [("FINISHED", 1), ("FINISHED", 2)]
    written = json.loads(Path("0.json").read_text())
    assert written["test/auroc_50ms"] == job.metrics["test/auroc_50ms"]


def test_more_trials_continue_the_study(workspace):
    first = train(*JOB, "tune.trials=2")
    second = train(*JOB, "tune.trials=3")
    assert fitted_slots() == [0, 1, 2]
    assert (trials_of(first), trials_of(second)) == (finished_trials(2), finished_trials(3))
    assert second.metrics["val/auroc_50ms"] >= first.metrics["val/auroc_50ms"]


def test_changed_data_or_settings_are_fitted_anew(workspace):
    def studies():
        return len(list(Path(".forewarn/studies").iterdir()))

    first = train(*JOB)
    for count, change in enumerate(["model.leaf_size=9", "metric=auwtc", "split.seed=3"], 2):
        assert train(*JOB, change).version == studies() == count
    # The threshold is no part of a fit.
    assert train(*JOB, "alarm.false_positive_rate=0.2").version == 5
    assert studies() == 4

    (file,) = Path("data").glob("*.parquet")
    shots = pd.read_parquet(file)
    shots.loc[shots.index[-1], "li"] = 9.0
    shots.to_parquet(file)
    edited = train(*JOB)
    assert (edited.version, studies()) == (6, 5)
    assert edited.tags["data.md5"] != first.tags["data.md5"]


def test_changed_source_is_fitted_anew_but_an_unrelated_commit_is_not(workspace, tmp_path_factory):
    job = ("dataset.shots=100", "model=threshold")  # whose process starts soonest
    train(*job)
    checkout = tmp_path_factory.mktemp("checkout")
    environment = clone(checkout)

    def after_editing(name):
        with (checkout / name).open("a") as file:
            file.write("# Edited\n")
        commit(checkout)
        done = run("train", *job, "tune.trials=0", env=environment)
        assert done.returncode == 0, done.stderr
        return states(), len(list(Path(".forewarn/studies").iterdir()))

    assert after_editing("README.md") == ([("FINISHED", 1)], 1)
    assert after_editing("src/forewarn/models/threshold.py") == (
        [("FINISHED", 1), ("FINISHED", 2)],
        2,
    )
