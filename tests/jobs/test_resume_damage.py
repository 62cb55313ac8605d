"""What can be made again is, when it is damaged or gone. Data is read as it was hashed."""

import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from generated import precursor_shots
from mlflow import MlflowClient
from project.processes import JOB, finished_trials, fitted_slots, journals, trials_of
from support import train

import forewarn
from forewarn import ForewarnError
from forewarn.jobs import datasets
from forewarn.scoring.records import Records
from forewarn.settings.compose import compose

TUNED = (*JOB, "tune.trials=2")
DAMAGES = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: b"\xffnonsense\n" * 9,
    "holed": lambda content: (
        content[: len(content) // 2] + bytes(40) + content[-len(content) // 2 + 40 :]
    ),
}


def damage(file, how):
    file.write_bytes(DAMAGES[how](file.read_bytes()))


@pytest.fixture(scope="module")
def trained(new_workspace):
    folder = new_workspace()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, train(*TUNED)


@pytest.fixture
def first(trained, empty_folder):
    """A finished job, in a copy of its workspace."""
    shutil.copytree(trained[0], ".", dirs_exist_ok=True)
    return trained[1]


def assert_trains_again(first, *overrides):
    again = train(*TUNED, *overrides)
    assert again.version == 2
    for name in ("val/auroc_50ms", "test/auroc_50ms"):
        assert again.metrics[name] == first.metrics[name]
    assert forewarn.load("models:/cmod_sim/2").about["run_id"] == again.run_id


def test_a_damaged_cache_is_made_again(first):
    config, origin = datasets.located(compose(list(TUNED)))
    expected = datasets.cached_preparation(config, origin).slices.values
    (cache,) = Path(".forewarn/prepared").iterdir()
    for how in DAMAGES:
        damage(cache, how)
        found = datasets.cached_preparation(config, origin).slices.values
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("how", ["overwritten", "holed", "beheaded"])
def test_a_damaged_journal_costs_only_trials(first, how):
    (journal,) = journals()
    if how == "beheaded":  # every line is sound, but the trials that they speak of never began
        lines = journal.read_text().splitlines(keepends=True)
        journal.write_text("".join(lines[:1] + lines[2:]))
    else:
        damage(journal, how)
    assert_trains_again(first, "alarm.false_positive_rate=0.2")
    assert set(fitted_slots()) == {0, 1}


@pytest.mark.parametrize("name", ["network.onnx", "predictor.json", None])
def test_a_damaged_trial_is_fitted_again(first, name):
    for folder in Path(".forewarn/studies").glob("*/trial-*"):
        damage(folder / name, "cut short") if name else shutil.rmtree(folder)
    assert_trains_again(first, "alarm.false_positive_rate=0.2")


@pytest.mark.parametrize("lost", ["mlruns", "network.onnx", "val.npz"])
def test_a_job_whose_files_are_lost_is_not_already_done(first, lost):
    if lost == "mlruns":
        shutil.rmtree(lost)
    else:
        damage(next(Path("mlruns").rglob(lost)), "cut short")
    assert_trains_again(first)
    assert train(*TUNED).version == 2


def test_a_job_that_mlflow_gc_removed_is_done_again(first):
    from forewarn.tracking.store import open_store

    client = open_store()
    client.delete_run(first.run_id)
    uri = client.tracking_uri
    gc = ["gc", "--backend-store-uri", uri, "--tracking-uri", uri]
    subprocess.run([Path(sys.executable).with_name("mlflow"), *gc], check=True)
    assert_trains_again(first)


def test_resuming_deletes_no_run(workspace):
    stop = mock.patch("forewarn.jobs.train._log_trial", side_effect=[None, KeyboardInterrupt])
    with stop, pytest.raises(KeyboardInterrupt):
        train(*TUNED)
    with mock.patch.object(MlflowClient, "delete_run", side_effect=PermissionError):
        assert trials_of(train(*TUNED)) == finished_trials(2)


def test_a_damaged_record_file_is_named(first):
    file = next(Path("mlruns").rglob("val.npz"))
    whole, arrays = file.read_bytes(), dict(np.load(file))

    def assert_named():
        with pytest.raises(ForewarnError, match=r"val\.npz is damaged"):
            Records.load(file)

    for change in DAMAGES.values():
        file.write_bytes(change(whole))
        assert_named()
    for name, wrong in {"risk": arrays["risk"] * np.nan, "ids": arrays["ids"][1:]}.items():
        np.savez(file, **arrays | {name: wrong})
        assert_named()
    file.unlink()
    assert_named()


def test_a_file_that_changes_after_hashing_is_neither_cached_nor_registered(workspace):
    precursor_shots(shots=40).to_csv("shots.csv", index=False)
    open_for = datasets.open_for

    def after_a_change(config):
        precursor_shots(shots=40, seed=1).to_csv("shots.csv", index=False)
        return open_for(config)

    changing = mock.patch.object(datasets, "open_for", after_a_change)
    with changing, pytest.raises(ForewarnError, match=r"shots\.csv changed while"):
        train("dataset=custom", "dataset.path=shots.csv", "model=rf")
    assert not list(Path(".forewarn/prepared").iterdir())
    assert not list(Path().glob("mlruns/*"))


def test_a_file_that_changes_is_refused_without_tracking_too(empty_folder):
    precursor_shots(shots=40).to_csv("shots.csv", index=False)

    def after_a_change(*arguments):
        precursor_shots(shots=40, seed=1).to_csv("shots.csv", index=False)
        return datasets.open_for(*arguments)

    changing = mock.patch("forewarn.api.arguments.open_for", after_a_change)
    with changing, pytest.raises(ForewarnError, match=r"shots\.csv changed while"):
        forewarn.fit("shots.csv", "rf", trials=0)
