"""Requirements with a false-positive rate, and the rule that an alias keeps."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ranking.stores import DATA, STRONG, WEAK, board, graded_shots, holder, report_text
from scipy.stats import beta
from support import command, train

import forewarn
from forewarn.ranking.goals import parse_alias
from forewarn.ranking.rules import Rule
from forewarn.scoring import operating
from forewarn.tracking.registry import aliases_of, jobs_of
from forewarn.tracking.store import open_store

ASKED = ("custom", "--warning-time", "20ms", "--false-positive-rate", "0.02")


def stable_peaks(predictor, job, part):
    table = pd.read_parquet("shots.parquet")
    chosen = table.shot.astype(str).isin(job.read_json("data/split.json")[part])
    return predictor.predict(table[chosen & (table.shot % 2 == 0)]).groupby("shot").risk.max()


def test_a_rate_gives_the_best_model_that_threshold_with_no_retraining(pair):
    assert "a copy, which is v2 (cph) with a new threshold" in command(
        "promote", *ASKED, "--dry-run"
    )
    assert len(jobs_of(open_store(), "custom")) == 2
    assert "best-20ms-2pct goes to v3 (cph), which is v2" in command("promote", *ASKED)
    assert aliases_of(open_store(), "custom") == {"best-20ms-2pct": 3}

    copy, source = forewarn.load("models:/custom@best-20ms-2pct"), forewarn.load("models:/custom/2")
    assert copy.network.model == source.network.model
    assert copy.threshold == pytest.approx(stable_peaks(copy, pair[1], "val").max())  # 1 in 61
    assert copy.threshold > source.threshold == pair[1].metrics["threshold"]
    job, false = (
        jobs_of(open_store(), "custom")[0],
        stable_peaks(copy, pair[1], "test") > copy.threshold,
    )
    assert job.metrics["threshold"] == copy.threshold
    assert job.metrics["test/fpr"] == copy.about["operating_point"]["fpr"]["value"] == false.mean()

    assert [row["qualifies"] for row in board("--alias", "best-50ms") if row["version"] == 3] == [
        False
    ]
    assert "best-20ms-2pct stays with v3" in command("promote", "custom")
    command("promote", "custom", "--alias", "best-50ms-2pct")
    assert (holder(), holder("best-50ms-2pct")) == (2, 3)
    assert len(jobs_of(open_store(), "custom")) == 3
    assert train(*DATA, STRONG).version == 2
    assert {(row["score"], row["rule"]) for row in board(*ASKED)} == {
        ("caught_20ms_at_2pct", "2% FPR")
    }
    # Only a sixth of a disruptive shot's ticks are 500 ms ahead, so chance is far below the rate.
    assert 0.01 < board("--alias", "best-500ms-10pct")[0]["chance"] < 0.03
    assert "best-20ms-2pct" in report_text()


def test_an_alias_keeps_its_holders_rule(workspace):
    graded_shots(600).to_parquet("shots.parquet")
    train(*DATA, WEAK, "alarm.false_positive_rate=0.02")
    command("promote", "custom")
    challenger = train(*DATA, STRONG)
    assert "keeps its holder's rule, 2% FPR. This model's own was 5%" in command(
        "promote", "custom"
    )
    assert set(aliases_of(open_store(), "custom").values()) == {3}
    served = forewarn.load("models:/custom@best-50ms")
    assert served.signals == ["a", "c"]
    assert served.threshold == pytest.approx(stable_peaks(served, challenger, "val").max())
    printed = command("promote", "custom", "--alias", "best-50ms", "--version", "2")
    assert "changes the alias's rule from 2% FPR to 5% FPR" in printed


def test_an_alias_with_a_rate_never_keeps_another_threshold(pair):
    command("promote", *ASKED, "--version", "1")
    assert forewarn.load("models:/custom@best-20ms-2pct").signals == ["a", "weak"]
    assert holder("best-20ms-2pct") == 3
    pair[1].client.set_registered_model_alias("custom", "best-20ms-2pct", "2")
    command("promote", "custom")
    assert "2%" in forewarn.load("models:/custom@best-20ms-2pct").about["operating_point"]["rule"]


def test_a_rate_that_the_shots_cannot_show_is_not_promised(pair):
    printed = command("promote", *ASKED, "--at-most")
    assert "at most 2% FPR needs 149 stable validation shots, not 60" in printed
    with pytest.raises(SystemExit, match="needs 199 stable"):
        command("promote", "custom", "--alias", "best-20ms-0p5pct", "--version", "2")
    assert not aliases_of(open_store(), "custom")
    assert "FPR ≤ 10%: " in command("promote", *ASKED[:-1], "0.1", "--at-most")
    bound = forewarn.load("models:/custom@best-20ms-max10pct")
    assert (stable_peaks(bound, pair[1], "val") > bound.threshold * (1 + 1e-6)).sum() == 1


@pytest.mark.parametrize(("shots", "rate"), [(59, 0.05), (149, 0.02), (900, 0.02), (5000, 0.1)])
def test_a_bound_holds_with_95_percent_confidence_and_no_more_caution(shots, rate):
    allowed = Rule(rate, at_most=True).allowed(shots)
    # The true rate above the kth highest of n peaks is Beta(k, n + 1 − k).
    within = beta.cdf(rate, np.array([1, 2]) + allowed, shots - allowed - np.array([0, 1]))
    assert within[0] >= 0.95 > within[1]


@pytest.mark.parametrize(
    ("false", "bound", "aim"),
    [
        (20, "FPR ≤ 5%: met", None),
        (47, "FPR ≤ 5%: too few shots to tell", None),
        (80, "FPR ≤ 5%: not met", "FPR of about 5%: not met"),
    ],
)
def test_false_alarms_get_a_verdict_too(false, bound, aim):
    found = operating.rate(false, 1000)
    assert (Rule(0.05, at_most=True).verdict(found), Rule(0.05).verdict(found)) == (bound, aim)


@pytest.mark.parametrize("alias", ["best-20ms-2pct", "paper-best-1min-max0p5pct", "best-rmst"])
def test_an_alias_says_what_it_stands_for(alias):
    protocol, goal = parse_alias(alias)
    assert goal.alias(protocol) == alias
    assert not any(map(parse_alias, ["production", "best-20ms-200pct", "best-rmst-2pct", "best-x"]))


@pytest.mark.parametrize("words", [["--false-positive-rate", "2"], ["--at-most"]])
def test_a_mistyped_rate_is_explained(workspace, words):
    with pytest.raises(SystemExit, match=r"0\.02"):
        command("promote", "custom", *words)


def test_the_rates_of_an_edited_threshold_are_its_own(pair):
    command("promote", "custom")
    file = Path(pair[1].artifacts, "model/data/predictor/predictor.json")
    saved = json.loads(file.read_text())
    saved["alarm"]["threshold"] = 0.0
    file.write_text(json.dumps(saved))
    (row,) = (it for it in board("--alias", "best-50ms") if it["version"] == 2)
    assert (row["rule"], row["test_fpr"], row["qualifies"]) == ("edited by hand", 1.0, False)
    printed = command("promote", "custom", "--alias", "best-50ms")
    assert "test FPR 100.0%" in printed
    assert "at 30 ms: too few shots to tell, with 100.0% false alarms" in printed
    report_text()
    assert (
        pd.read_csv("report_files/custom-aliases.csv").false_positive_rate[0].startswith("100.0%")
    )
