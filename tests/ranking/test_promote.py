import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from generated import noise_shots, precursor_shots
from support import command, train

import forewarn
from forewarn.tracking.registry import aliases_of
from forewarn.tracking.store import open_store

DATA = ("dataset=custom", "dataset.path=shots.parquet", "model=cph")
BLIND = "dataset.signals=[a,b]"


@pytest.fixture
def table(workspace):
    table = precursor_shots(shots=200)
    table.to_parquet("shots.parquet")
    return table


def holder(alias="best-50ms"):
    return aliases_of(open_store(), "custom").get(alias)


def test_promotion_dry_run_named_version_and_rollback(table):
    train(*DATA, BLIND)
    command("promote", "custom")
    assert holder() == 1
    better = train(*DATA)
    assert "dry run" in command("promote", "custom", "--dry-run")
    assert holder() == 1

    printed = command("promote", "custom", "--warning-time", "20ms")
    names = ["best-10ms", "best-20ms", "best-50ms", "best-100ms", "best-auwtc", "best-rmst"]
    assert aliases_of(open_store(), "custom") == dict.fromkeys(names, 2)
    assert "test TPR at 20 ms 100.0% (20 of 20; 83.2% to 100.0%)" in printed
    why = better.client.get_model_version("custom", "2").tags["promoted.best-50ms"]
    assert "challenger v2 (cph) 1.000, holder v1" in why
    assert "difference +0." in why

    train(*DATA, "seed=1")  # its equal
    assert "best-50ms stays with v2" in command("promote", "custom")
    command("promote", "custom", "--alias", "best-50ms", "--version", "3")
    assert (holder(), holder("best-10ms")) == (3, 2)
    for expected in (2, 1):
        command("promote", "custom", "--warning-time", "50ms", "--rollback")
        assert holder() == expected
    with pytest.raises(SystemExit, match="no earlier holder"):
        command("promote", "custom", "--alias", "best-50ms", "--rollback")


def test_an_alias_that_a_person_sets_works_the_same(table):
    _, second, _ = train(*DATA), train(*DATA, "seed=1"), train(*DATA, BLIND)
    second.client.set_registered_model_alias("custom", "best-50ms", "2")
    second.client.set_registered_model_alias("custom", "best-30ms", "3")
    command("promote", "custom")
    assert (holder(), holder("best-30ms"), holder("best-10ms")) == (2, 1, 1)
    command("promote", "custom", "--alias", "best-30ms", "--rollback")
    assert forewarn.load("models:/custom@best-30ms").signals == ["a", "b"]


def test_a_model_that_is_best_only_on_test_shots_does_not_win(table):
    parts = train(*DATA, BLIND).read_json("data/split.json")
    precursor, shots = table.c.copy(), table.shot.astype(str)
    table["c"] = precursor.where(~shots.isin(parts["test"]), table.a)
    table["d"] = precursor.where(~shots.isin(parts["val"]), table.a)
    table.to_parquet("shots.parquet")
    on_validation, on_test = (
        train(*DATA, "dataset.signals=[c]"),
        train(*DATA, "dataset.signals=[d]"),
    )
    assert on_test.metrics["test/auroc_50ms"] > on_validation.metrics["test/auroc_50ms"] + 0.2
    command("promote", "custom")
    assert set(aliases_of(open_store(), "custom").values()) == {on_validation.version}
    rows = json.loads(command("leaderboard", "--json"))
    assert {row["version"] for row in rows if row["rank"] == 1} == {on_validation.version}


def test_unfair_candidates_are_left_out_and_named(table):
    table.rename(columns={"c": "gone"}).to_parquet("older.parquet")
    train("dataset=custom", "dataset.path=older.parquet", "model=cph")
    train(*DATA, "split.seed=1")
    train(*DATA, "protocol=paper")
    killed = train(*DATA)
    killed.client.set_terminated(killed.run_id, "KILLED")
    fair = train(*DATA, BLIND)
    printed = command("promote", "custom")
    assert holder() == fair.version
    for reason in (
        "signals gone: v1",
        "validation shots: v2",
        "protocol=paper: v3",
        "not finished: v4",
    ):
        assert reason in printed
    with pytest.raises(SystemExit, match="killed"):
        command("promote", "custom", "--alias", "best-50ms", "--version", "4")
    command("promote", "custom", "--protocol", "paper")
    assert (holder("paper-best-50ms"), holder()) == (3, fair.version)
    command("promote", "custom", "split.seed=1", "--warning-time", "20ms")
    assert holder("best-20ms") == 2


def test_older_versions_are_scored_on_the_newest_shots_less_the_few_they_trained_on(table):
    older = train(*DATA)
    precursor_shots(shots=240).to_parquet("shots.parquet")
    newer = train(*DATA, BLIND)
    seen = set(older.read_json("data/split.json")["train"]) & set(
        newer.read_json("data/split.json")["val"]
    )
    assert seen
    printed = command("promote", "custom")
    assert f"on {48 - len(seen)} validation shots" in printed
    assert holder() == 1
    Path("shots.parquet").unlink()  # the record highs are kept
    assert "best-50ms stays with v1" in command("promote", "custom")


def test_test_shots_that_now_validate_are_not_quoted_as_test_shots(table):
    table[table.shot < 150].to_parquet("shots.parquet")
    train(*DATA, "split=chronological")
    table.to_parquet("shots.parquet")
    train(*DATA, BLIND, "split=chronological")
    assert "no test rates" in command("promote", "custom", "--alias", "best-50ms")
    rows = json.loads(command("leaderboard", "--json"))
    assert {(row["version"], row["test"] is None) for row in rows} == {(1, True), (2, False)}


def test_an_auwtc_of_zero_wins_nothing(workspace):
    noise_shots(shots=400).to_parquet("shots.parquet")
    assert train(*DATA).metrics["val/auwtc_ms"] == 0
    assert "wins nothing" in command("promote", "custom")
    assert (holder("best-auwtc"), holder()) == (None, 1)


def test_the_leaderboard_agrees_in_every_form(table):
    _, best = train(*DATA, BLIND), train(*DATA)
    command("promote", "custom")
    rows = json.loads(command("leaderboard", "custom", "--json", "--warning-time", "20ms"))
    (top,) = (row for row in rows if (row["score"], row["rank"]) == ("auwtc_ms", 1))
    assert (top["version"], top["holds"]) == (2, True)
    logged = [best.metrics[name] for name in ("val/auwtc_ms", "test/auwtc_ms", "test/auwtc_ms/q25")]
    np.testing.assert_allclose([top["validation"], top["test"], top["test_q25"]], logged)
    listed = csv.DictReader(io.StringIO(command("leaderboard", "--csv", "--warning-time", "20ms")))
    assert [float(row["test"]) for row in listed] == [row["test"] for row in rows]
    assert "best-50ms" in command("leaderboard")
    with pytest.raises(SystemExit, match="Choose one of: custom"):
        command("leaderboard", "costum")


def test_a_moved_workspace_loses_nothing(table, workspace, tmp_path_factory, monkeypatch):
    first = train(*DATA)
    command("promote", "custom")
    before = forewarn.load("models:/custom@best-50ms").predict(table)
    moved = tmp_path_factory.mktemp("elsewhere") / "it's été 100%"
    shutil.move(workspace, moved)
    monkeypatch.chdir(moved)
    assert forewarn.load("models:/custom@best-50ms").predict(table).equals(before)
    assert train(*DATA).run_id == first.run_id
    assert Path(train(*DATA, BLIND).artifacts).is_relative_to(moved)
    assert "2 versions" in command("leaderboard")
    assert not workspace.exists()
