import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import noise_shots
from ranking.stores import BLIND, DATA, STRONG, WEAK, board, holder, report_text
from support import command, train

import forewarn
from forewarn.simulate.ring import write_ring
from forewarn.tracking.registry import aliases_of
from forewarn.tracking.store import open_store


def test_promotion_dry_run_named_version_and_rollback(table):
    train(*DATA, WEAK)
    command("promote", "custom")
    assert holder() == 1
    better = train(*DATA, STRONG)
    assert "dry run" in command("promote", "custom", "--dry-run")
    assert holder() == 1

    printed = command("promote", "custom", "--warning-time", "20ms")
    names = ["best-10ms", "best-20ms", "best-50ms", "best-100ms", "best-auwtc", "best-rmst"]
    assert aliases_of(open_store(), "custom") == dict.fromkeys(names, 2)
    assert "test TPR at 20 ms 100.0% (30 of 30; 88.4% to 100.0%)" in printed
    assert "TPR ≥ 95% at 30 ms: too few shots to tell" in printed
    assert "whole shots are armed" in printed  # a caveat of the run's
    why = better.client.get_model_version("custom", "2").tags["promoted.best-50ms"]
    assert "challenger v2 (cph) 1.000, holder v1" in why
    assert "difference +0." in why

    train(*DATA, STRONG, "seed=1")  # its equal
    assert "best-50ms stays with v2" in command("promote", "custom")
    command("promote", "custom", "--alias", "best-50ms", "--version", "3")
    assert (holder(), holder("best-10ms")) == (3, 2)
    for expected in (2, 1):
        command("promote", "custom", "--warning-time", "50ms", "--rollback")
        assert holder() == expected
    with pytest.raises(SystemExit, match="no earlier holder"):
        command("promote", "custom", "--alias", "best-50ms", "--rollback")


def test_a_model_without_skill_gets_no_alias_unless_a_person_decides(workspace):
    noise_shots(shots=400).to_parquet("shots.parquet")
    assert train(*DATA).metrics["val/auwtc_ms"] == 0
    printed = command("promote", "custom")
    assert not aliases_of(open_store(), "custom")
    for reason in ("luck explains", "wins nothing", "does not beat a constant RMST", "Try more"):
        assert reason in printed
    assert not any(row["qualifies"] for row in board())
    command("promote", "custom", "--alias", "best-50ms", "--version", "1")
    assert "best-50ms stays with v1 (cph)\n  no version qualifies" in command("promote", "custom")


def test_a_model_that_the_baseline_outcatches_gets_no_alias(pair):
    weak, strong = pair
    shutil.copy(Path(strong.artifacts, "records/baseline_val.npz"), Path(weak.artifacts, "records"))
    strong.client.delete_model_version("custom", "2")
    printed = command("promote", "custom", "--alias", "best-50ms")
    assert holder() is None
    assert "the one-signal baseline catches 100% against its" in printed
    assert "Try model=threshold" in printed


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
    assert {row["version"] for row in board() if row["rank"] == 1} == {on_validation.version}


def test_unfair_candidates_are_left_out_and_named(table):
    table.rename(columns={"c": "gone"}).to_parquet("older.parquet")
    train("dataset=custom", "dataset.path=older.parquet", "model=cph")
    train(*DATA, "split.seed=1")
    train(*DATA, "protocol=paper")
    killed = train(*DATA)
    killed.client.set_terminated(killed.run_id, "KILLED")
    fair = train(*DATA, WEAK)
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
    table[table.shot < 200].to_parquet("shots.parquet")
    older = train(*DATA)
    table[table.shot < 240].to_parquet("shots.parquet")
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


def test_a_small_trial_neither_judges_the_others_nor_takes_their_aliases(pair):
    command("promote", "custom")
    table = pd.read_parquet("shots.parquet")
    table[(table.shot < 90) & (table.shot % 3 > 0)].to_parquet("trial.parquet")
    trial = train("dataset=custom", "dataset.path=trial.parquet", "model=cph", WEAK)
    assert trial.metrics["val/auroc_50ms"] == 1  # on its own few shots
    printed = command("promote", "custom")
    assert "validation shots of shots.parquet" in printed
    assert "too little data to judge the others: v3" in printed
    assert set(aliases_of(open_store(), "custom").values()) == {2}
    assert {row["data_md5"] for row in board()} == {pair[0].tags["data.md5"]}
    report_text()
    assert set(pd.read_csv("report_files/custom-causal-scores.csv").version) == {2}


def test_promote_the_leaderboard_and_the_report_name_one_winner(pair):
    train(*DATA, BLIND)  # newer and worse, with the same model and objective
    command("promote", "custom")
    report_text()
    best = pd.read_csv("report_files/custom-causal-best.csv").set_index("score")
    heads = [row for row in board() if row["rank"] == 1]
    assert len(heads) == len(best) == 5
    for row in heads:
        assert row["version"] == holder(row["alias"]) == best.version[row["score"]] == 2
        assert row["validation"] == pytest.approx(best.validation[row["score"]])
    assert best.baseline["auroc_50ms"] == pair[1].metrics["baseline/val/auroc_50ms"]
    assert best.chance["auroc_50ms"] == pytest.approx(pair[1].metrics["chance/val/auroc_50ms"])


def test_no_score_of_other_data_is_shown_as_this_datas(pair):
    table = pd.read_parquet("shots.parquet")
    table.assign(c=3 * table.c).to_parquet("regained.parquet")
    (row,) = (
        it
        for it in board("custom", "dataset.path=regained.parquet", "--alias", "best-50ms")
        if it["version"] == 2
    )
    test = table.shot.astype(str).isin(pair[1].read_json("data/split.json")["test"])
    stable = pd.read_parquet("regained.parquet")[test & (table.shot % 2 == 0)]
    alarms = forewarn.load("models:/custom/2").predict(stable).groupby("shot").alarm.any()
    assert row["test_fpr"] == alarms.mean() > pair[1].metrics["test/fpr"] + 0.3


def test_shots_that_a_version_has_seen_are_not_quoted_as_test_shots(table):
    train(*DATA, "split=chronological")
    table[table.shot < 290].to_parquet("shots.parquet")
    newest = train(*DATA, WEAK, "split=chronological")
    assert len(newest.read_json("data/split.json")["test"]) == 58
    command("promote", "custom", "--alias", "best-50ms", "--version", "1")
    assert "the holder cannot be compared, since it trained on 6" in command("promote", "custom")
    table[table.shot < 295].to_parquet("shots.parquet")
    train(*DATA, WEAK, "split=chronological")
    rows = {row["version"]: row for row in board("--alias", "best-50ms")}
    # Shots 236 to 239 test the newest, and tuned the first.
    assert [rows[it]["test_stable"] + rows[it]["test_events"] for it in (1, 3)] == [55, 59]


def test_the_leaderboard_agrees_in_every_form(pair):
    best = pair[1]
    command("promote", "custom")
    rows = board("custom", "--warning-time", "20ms")
    (top,) = (row for row in rows if (row["score"], row["rank"]) == ("auwtc_ms", 1))
    assert (top["version"], top["holds"], top["rule"]) == (2, True, "5% FPR")
    names = {"validation": "val/auwtc_ms", "test": "test/auwtc_ms", "test_q25": "test/auwtc_ms/q25"}
    names |= {"baseline": "baseline/val/auwtc_ms", "baseline_test": "baseline/auwtc_ms"}
    names |= {"test_fpr": "test/fpr", "test_tpr": "test/tpr_30ms"}
    assert [top[it] for it in names] == pytest.approx([best.metrics[it] for it in names.values()])
    listed = csv.DictReader(io.StringIO(command("leaderboard", "--csv", "--warning-time", "20ms")))
    assert [float(row["test"]) for row in listed] == [row["test"] for row in rows]
    (header,) = (line for line in command("leaderboard").splitlines() if line.startswith("rank"))
    for column in ("threshold rule", "false alarms", "catches", "baseline", "chance"):
        assert column in header
    assert command("leaderboard", "--all").count("\nrank") == 5
    for name in ("costum", "it's"):
        with pytest.raises(SystemExit, match="Choose one of: custom"):
            command("leaderboard", name)


def test_a_detector_that_has_met_no_fault_is_promoted_on_its_false_alarms(workspace):
    write_ring(workspace, reference_runs=10, fault_runs=0, sectors=1, minutes=3)
    train(
        "dataset=aps",
        "dataset.path=logs",
        "dataset.runs=runs.csv",
        "model=autoencoder",
        "model.epochs=2",
    )
    printed = command("promote", "aps")
    assert "judged on false alarms alone" in printed
    assert "test FPR" in printed
    assert aliases_of(open_store(), "aps") == dict.fromkeys(
        ["best-10min", "best-1min", "best-30min"], 1
    )
    assert {row["score"] for row in board()} == {"fpr"}
    assert "judged on false alarms alone" in report_text()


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


def test_a_detector_earns_nothing_from_a_runs_start_whichever_job_came_last(workspace):
    """Fault runs differ from their first row on, as those of another season would."""
    time = 1.7e9 + 30.0 * np.arange(40 * 200).reshape(40, 200) + 1e4 * np.arange(40)[:, None]
    is_fault = np.arange(40) % 2 == 1
    flow = np.random.default_rng(0).normal(size=time.shape) + 30 * is_fault[:, None]
    pd.DataFrame({"time": time.ravel(), "flow": flow.ravel()}).to_csv("log.csv", index=False)
    ends = {"start": time[:, 0], "end": time[:, -1]}
    faults = {"run": range(40), "fault_time": np.where(is_fault, time[:, -1], np.nan)}
    pd.DataFrame(ends | faults).to_csv("runs.csv", index=False)
    data = ("dataset=custom_logs", "dataset.path=log.csv", "dataset.runs=runs.csv")
    detector = train(*data, "model=autoencoder", "model.epochs=2")
    assert detector.metrics["test/runs_flagged_from_start"] == 10
    train(*data, "model=threshold")
    (row,) = (it for it in board("--alias", "best-10min") if it["version"] == 1)
    assert (row["test_tpr"], row["qualifies"]) == (0, False)
