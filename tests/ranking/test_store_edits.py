"""Whatever a person does in MLflow, or a disk does to its files, the commands tell the truth."""

import itertools
import json
import shutil
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from mlflow import MlflowClient
from ranking.stores import DATA, WEAK, board, holder, report_text
from support import command, train

import forewarn
from forewarn.tracking.aliases import read_aliases
from forewarn.tracking.store import open_store

WRITES = ["set_registered_model_alias", "set_registered_model_tag", "set_model_version_tag"]
WRITES += ["delete_registered_model_tag", "delete_model_version_tag"]


def reasons(version):
    tags = open_store().get_model_version("custom", str(version)).tags
    return {name: why for name, why in tags.items() if name.startswith("promoted.")}


def test_a_holder_whose_run_is_deleted_stays_and_is_named(workspace):
    data = (
        "dataset=custom",
        f"dataset.path={Path(__file__).parent / 'cases/deleted_holder_run.csv'}",
    )
    jobs = {job.version: job for job in (train(*data, f"model={it}") for it in ("cph", "rf"))}
    command("promote", "custom")
    best = jobs.pop(holder())
    best.client.delete_run(best.run_id)
    printed = command("promote", "custom")
    assert holder() == best.version
    assert f"The run of v{best.version} ({best.params['model']}) was deleted" in printed
    assert "best-50ms" in command("leaderboard").partition("\nrank")[2]
    assert "its run was deleted" in report_text()
    command("promote", "custom", "--alias", "best-50ms", "--version", *jobs)
    command("promote", "custom", "--alias", "best-50ms", "--rollback")
    assert holder() == best.version


def test_a_deleted_run_wins_nothing_and_a_removed_one_keeps_its_alias_in_sight(pair):
    weak, strong = pair
    strong.client.delete_run(strong.run_id)
    assert "Left out, since its run was deleted: v2" in command("promote", "custom")
    assert holder() == 1
    strong.client.set_registered_model_alias("custom", "best-50ms", "2")
    weak.client._tracking_client.store._hard_delete_run(strong.run_id)  # as `mlflow gc` does
    assert "its run is gone for good. Replace" in command("promote", "custom").replace("\n ", ".")
    assert holder() == 2
    assert "v2 (cph), which holds best-50ms" in command("leaderboard")
    assert "gone for good" in report_text()


def test_a_renamed_or_deleted_experiment_strands_nothing(pair):
    client = open_store()
    experiment = client.get_experiment_by_name("custom").experiment_id
    client.rename_experiment(experiment, "Ana's study")
    assert train(*DATA, WEAK).version == 1
    train(*DATA)
    assert "3 versions" in command("promote", "custom")
    assert {row["dataset"] for row in board()} == {"custom"}
    assert "Ana" not in report_text()
    client.delete_experiment(experiment)
    assert "best-50ms stays with v2" in command("promote", "custom")


def test_a_renamed_model_is_found_under_its_new_name(pair):
    open_store().rename_registered_model("custom", "kept")
    command("promote", "kept")
    assert holder(dataset="kept") == 2
    assert {row["dataset"] for row in board()} == {"kept"}
    assert "registered model renamed" in report_text()


def test_a_deleted_version_is_not_a_failed_job(pair):
    command("promote", "custom", "--alias", "best-50ms", "--version", "1")
    command("promote", "custom")
    open_store().delete_model_version("custom", "2")
    assert "Failed, killed" not in report_text()
    assert "version was deleted" in pd.read_csv("report_files/custom-removed.csv").why[0]
    assert "v2, which was deleted" in command(
        "promote", "custom", "--alias", "best-50ms", "--rollback"
    )
    assert holder() == 1


def test_an_alias_set_by_hand_gets_a_reason_and_its_old_holder_loses_one(pair):
    command("promote", "custom")
    train(*DATA, "seed=1")
    open_store().set_registered_model_alias("custom", "best-50ms", "3")
    open_store().set_registered_model_alias("custom", "best-30ms", "1")
    assert "set by hand" in report_text()
    command("promote", "custom")
    assert (holder(), holder("best-30ms")) == (3, 2)
    assert "set by hand" in reasons(3)["promoted.best-50ms"]
    assert "promoted.best-50ms" not in reasons(2)
    assert not reasons(1)
    command("promote", "custom", "--alias", "best-30ms", "--rollback")
    assert forewarn.load("models:/custom@best-30ms").signals == ["a", "weak"]


def test_a_rollback_killed_at_any_write_ends_the_same_when_run_again(pair):
    aliases = ("--alias", "best-10ms", "--alias", "best-50ms")
    for version in (2, 1):
        command("promote", "custom", *aliases, "--version", version)
    for fatal in itertools.count():
        command("promote", "custom", *aliases, "--version", 2)
        writes = itertools.count()

        def dying(write, writes=writes, fatal=fatal):
            def call(*arguments):
                if next(writes) == fatal:
                    raise KeyboardInterrupt
                return write(*arguments)

            return call

        patches = {name: dying(getattr(MlflowClient, name)) for name in WRITES}
        try:
            with mock.patch.multiple(MlflowClient, **patches):
                command("promote", "custom", *aliases, "--rollback")
            break
        except SystemExit:
            command("promote", "custom", *aliases, "--rollback")
        for alias in aliases[1::2]:
            assert read_aliases(open_store(), "custom").history(alias) == [2, 1]
            assert "rolled back" in reasons(1)[f"promoted.{alias}"]
        assert not reasons(2)
    assert fatal > 8


def unrunnable(path):
    saved = json.loads(path.read_text())
    saved["scaling"]["center"].pop()
    path.write_text(json.dumps(saved))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("", shutil.rmtree),
        ("records/val.npz", lambda path: path.write_bytes(path.read_bytes()[:200])),
        ("records/test.npz", Path.unlink),
        ("records/baseline_val.npz", lambda path: path.write_text("")),
        ("config.yaml", lambda path: path.write_text("model: [")),
        ("data/split.json", lambda path: path.write_text("[]")),
        ("model/data/predictor/network.onnx", lambda path: path.write_text("x")),
        ("model/data/predictor/predictor.json", lambda path: path.write_text("{")),
    ],
)
def test_one_damaged_version_is_named_and_stops_nothing(pair, name, damage):
    damage(Path(pair[1].artifacts, name))
    for printed in (command("promote", "custom"), command("leaderboard"), report_text()):
        assert "is missing or damaged: v2 (cph)" in printed
    assert holder() == 1


def test_a_version_that_does_not_run_is_given_no_alias(pair):
    unrunnable(Path(pair[1].artifacts, "model/data/predictor/predictor.json"))
    assert "is missing or damaged: v2" in command("promote", "custom")
    assert holder() == 1
    with pytest.raises(SystemExit, match="cannot hold"):
        command("promote", "custom", "--alias", "best-50ms", "--version", "2")


def test_a_damaged_holder_stays_and_lesser_files_cost_nothing(pair):
    command("promote", "custom")
    for name in ("data/report.json", "records/rmst_examples.json", "records/val_outline.json"):
        Path(pair[0].artifacts, name).write_text("{")
    Path(pair[1].artifacts, "records/val.npz").unlink()
    assert "Replace it with --alias best-50ms --version 1" in command("promote", "custom")
    assert holder() == 2
    assert [row["version"] for row in board() if row["qualifies"]][:3] == [1] * 3
    assert "records/val.npz is missing" in report_text()
