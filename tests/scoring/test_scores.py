import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import noise_shots
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, trim_mean
from sklearn.metrics import roc_auc_score
from support import command

import forewarn
from forewarn.episodes import Episodes, offsets_of
from forewarn.protocol import PROTOCOLS
from forewarn.scoring import operating
from forewarn.scoring.calibration import calibration
from forewarn.scoring.objective import Objective
from forewarn.scoring.records import record_highs
from forewarn.scoring.rmst import rmst_errors, rmst_jitter
from forewarn.scoring.scores import (
    Scoring,
    bootstrap,
    chance_auroc,
    chance_caught,
    once_each,
    resamples,
    scores,
)

CASES = Path(__file__).with_name("alarm_cases")
EXPECTED = json.loads((CASES / "expected.json").read_text())
STEP = 1 / 64  # exact in binary


def shots_of(risks, disruptive, step=STEP):
    """Each disruption comes on its shot's last slice."""
    lengths = np.array([len(risk) for risk in risks])
    time = np.concatenate([np.arange(length) for length in lengths]) * step
    events = np.where(disruptive, (lengths - 1) * step, np.nan)
    risk = np.concatenate(risks).astype(float)
    ids = np.arange(len(risks)).astype(str)
    return Episodes(ids, offsets_of(lengths), events, time, risk[:, None], ("risk",)), risk


@pytest.mark.parametrize("protocol", ["causal", "paper"])
@pytest.mark.parametrize("case", EXPECTED)
def test_worked_examples(case, protocol):
    found = json.loads(command("score", CASES / f"{case}.csv", "--protocol", protocol, "--json"))
    for name, value in EXPECTED[case][protocol].items():
        assert found[name] == pytest.approx(value, abs=1e-9), name


def plain_loop(risks, disruptive, thresholds, protocol, required, cutoff):
    def warning(risk, threshold):
        return next(((len(risk) - 1 - i) * STEP for i, r in enumerate(risk) if r > threshold), 0.0)

    stable = [risk for risk, event in zip(risks, disruptive, strict=True) if not event]
    events = [risk for risk, event in zip(risks, disruptive, strict=True) if event]
    groups = {}
    for threshold in thresholds:
        rate = np.mean([max(risk) > threshold for risk in stable])
        groups.setdefault(rate, []).append([warning(risk, threshold) for risk in events])
    rates = sorted(groups)
    low = [rate for rate in rates if rate <= cutoff]
    if protocol == "causal":
        in_time = [
            [r for i, r in enumerate(risk) if (len(risk) - 1 - i) * STEP > required]
            for risk in events
        ]
        peaks = [max(risk, default=-9) for risk in in_time + stable]
        auroc = roc_auc_score([1] * len(events) + [0] * len(stable), peaks)
        means = [trim_mean(groups[rate][0], 0.25) for rate in low]
        return auroc, 1e3 * np.diff([*low, cutoff]) @ means
    auroc = np.trapezoid([np.mean(np.array(groups[rate]) > required) for rate in rates], rates)
    pooled = [np.sort(groups[rate], axis=None) for rate in low]
    means = [np.mean(w if len(w) < 3 else w[len(w) // 4 : 3 * len(w) // 4]) for w in pooled]
    return auroc, 1e3 * np.trapezoid([*means, means[-1]], [*low, cutoff])


traces = st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=9), min_size=1, max_size=8)


@given(traces, traces, st.sampled_from(["causal", "paper"]), st.sampled_from([0.05, 0.5, 1.0]))
def test_the_fast_scorer_equals_a_plain_loop_also_on_resamples(events, stable, protocol, cutoff):
    risks, disruptive = events + stable, [True] * len(events) + [False] * len(stable)
    shots, risk = shots_of(risks, disruptive)
    records, thresholds = record_highs(shots, risk), [-1, *np.unique(risk), 99]
    for counts in [np.ones(len(risks), int), *resamples(shots.disruptive, 2)]:
        drawn = np.repeat(np.arange(len(risks)), counts)
        expected = plain_loop(
            [risks[i] for i in drawn],
            np.array(disruptive)[drawn],
            thresholds,
            protocol,
            2 * STEP,
            cutoff,
        )
        found = scores(records, Scoring(PROTOCOLS[protocol], (2 * STEP,), cutoff), counts)
        assert list(found.values()) == pytest.approx(expected, abs=1e-9)


def test_resamples_keep_each_class_size_and_are_the_same_for_every_model():
    disruptive = np.arange(40) % 4 == 0
    counts = resamples(disruptive)
    assert counts.shape == (50, 40)
    assert (counts[:, disruptive].sum(axis=1) == 10).all()
    assert (counts.sum(axis=1) == 40).all()
    assert (counts == resamples(disruptive)).all()
    assert len({tuple(row) for row in counts}) == 50


def test_one_shot_of_a_class_gets_no_bootstrap():
    assert bootstrap(record_highs(*shots_of([[1, 2], [0], [3]], [1, 0, 0])), Scoring()) == {}


def test_ties_at_an_auwtc_of_zero_go_to_the_longer_mean_warning():
    def rank(first):
        risks = [first, *[[0] * 4] * 7, [1], [1]]
        return Objective("auwtc").rank(record_highs(*shots_of(risks, [1] * 8 + [0, 0])), Scoring())

    early, late = rank([5, 5, 5, 5]), rank([0, 0, 5, 5])
    assert early[0] == late[0] == 0
    assert early > late


def test_chance_is_what_random_risks_score():
    generator = np.random.default_rng(0)
    risks = [generator.random(12 if shot < 3000 else 30) for shot in range(6000)]
    shots, risk = shots_of(risks, np.arange(6000) < 3000)
    assert chance_auroc(shots, 0.05) == pytest.approx(8 / 38)
    assert scores(record_highs(shots, risk), Scoring())["auroc_50ms"] == pytest.approx(
        8 / 38, abs=0.02
    )


@pytest.mark.parametrize("onset", [np.nan, 20 * STEP])
def test_random_risks_catch_more_than_their_false_alarms_in_longer_shots(onset):
    generator = np.random.default_rng(0)
    risks = [generator.random(64 if shot < 4000 else 10) for shot in range(8000)]
    shots, risk = shots_of(risks, np.arange(8000) < 4000)
    shots = replace(shots, onset=np.where(shots.disruptive, onset, np.nan))
    records = record_highs(shots, risk)
    drawn = operating.catch_rate(records, 0.05, 0.1, once_each(records))
    assert chance_caught(shots, 0.05, 0.1) == pytest.approx(drawn, abs=0.03)
    assert drawn > 0.19


def test_rmst_error_integrates_the_last_second_and_a_half():
    shots, _ = shots_of([np.zeros(3001)] * 2, [True, False], step=0.001)
    errors = rmst_errors(shots, np.full(6002, 0.5), Scoring())
    assert errors == pytest.approx([0.5 * 0.25 + 1 / 12, 1.5 * 0.25], abs=1e-5)


def test_jitter_is_zero_for_the_ideal_and_measures_a_flicker():
    shots, _ = shots_of([np.zeros(100)] * 2, [True, False])
    ideal = np.fmin(shots.time_to_event, 1)
    assert rmst_jitter(shots, ideal, 1) == 0
    assert rmst_jitter(shots, ideal - 0.1 * (np.arange(200) % 2), 1) == pytest.approx(0.1)


def test_calibration_recovers_a_true_probability_despite_censoring():
    life = np.random.default_rng(0).exponential(1.0, 20000)
    lengths = (np.minimum(life, 0.5) / STEP).astype(int) + 1
    shots, _ = shots_of([np.zeros(length) for length in lengths], life < 0.5)
    shots.event_time[:] = np.where(life < 0.5, life, np.nan)
    true = 1 - np.exp(-0.25)
    found = calibration(shots, np.full(len(shots.time), true), 0.25)
    assert found.observed == pytest.approx([true], rel=0.04)
    assert found.brier == pytest.approx(true * (1 - true), rel=0.04)
    assert calibration(shots, np.full(len(shots.time), 0.6), 0.25).brier > 1.5 * found.brier


@pytest.mark.parametrize(
    ("shots", "expected"), [(100, (96, True)), (19, (19, True)), (18, (18, False))]
)
def test_threshold_for_a_false_positive_rate(shots, expected):
    assert operating.threshold_for_rate(np.arange(shots, 0, -1.0), 0.05) == expected


def with_onsets(risks, disruptive, onsets):
    """The record highs of runs whose faults begin at the given ticks."""
    runs, risk = shots_of(risks, disruptive)
    onset = np.where(disruptive, np.multiply(onsets, STEP), np.nan)
    return record_highs(replace(runs, onset=onset), risk)


@given(traces, traces, st.sampled_from(["causal", "paper"]), st.sampled_from([0, 2]))
def test_resamples_score_the_same_together_as_one_by_one(events, stable, protocol, onset):
    records = with_onsets(events + stable, [1] * len(events) + [0] * len(stable), onset)
    records = replace(records, rmst_error=np.arange(len(records.ids), dtype=float))
    scoring, counts = Scoring(PROTOCOLS[protocol], (STEP,), 0.4), resamples(records.disruptive, 4)

    def everything(counts):
        found = scores(records, scoring, counts) | operating.catch_scores(records, scoring, counts)
        return found | operating.threshold_scores(records, 5, STEP, counts)

    together = everything(counts)
    for index, row in enumerate(counts):
        assert {name: it[index] for name, it in together.items()} == pytest.approx(everything(row))


@given(traces, traces, st.sampled_from([0, 0.3, 0.5]), st.sampled_from([0, 2]))
def test_the_catch_rate_is_the_best_that_any_threshold_gives(events, stable, rate, onset):
    records = with_onsets(events + stable, [1] * len(events) + [0] * len(stable), onset)
    tried = (operating.rates_at(records, threshold, STEP) for threshold in range(-1, 14))
    best = max(it.true_positives.value for it in tried if it.false_positives.value <= rate)
    assert operating.catch_rate(records, STEP, rate, once_each(records)) == best


@given(traces, traces, st.sampled_from([0.05, 0.3, 0.9]), st.sampled_from([0, 2]))
def test_no_threshold_costs_less_than_the_chosen_one(events, stable, rate, onset):
    records = with_onsets(events + stable, [1] * len(events) + [0] * len(stable), onset)

    def cost(threshold):
        rates = operating.rates_at(records, threshold, STEP)
        caught, false = rates.true_positives.value, rates.false_positives.value
        return rate * (caught + 6 * (1 - caught)) + (1 - rate) * false

    chosen = operating.threshold_for_cost(records, STEP, 6, rate)
    assert cost(chosen) == pytest.approx(min(map(cost, range(-1, 14))))


@pytest.mark.parametrize(
    ("caught", "shots", "verdict"),
    [(72, 72, "met"), (71, 71, "too few shots to tell"), (80, 100, "not met"), (0, 3, "not met")],
)
def test_exact_bounds_decide_the_verdict(caught, shots, verdict):
    rate = operating.rate(caught, shots)
    assert (rate.low, rate.high) == pytest.approx(binomtest(caught, shots).proportion_ci())
    assert operating.verdict(rate, 0.95) == verdict


def test_an_alarm_before_the_onset_is_false_and_catches_nothing():
    records = with_onsets([[9, 9, 9, 9], [0, 9, 9, 9]], [1, 1], onsets=1)
    rates = operating.rates_at(records, 5, STEP)
    assert (rates.missed, rates.false_alarms) == (["0"], ["0 (before onset)"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.rename(columns={"risk": "p"}), "--column risk=NAME"),
        (lambda table: table[table.time_until_disrupt.isna()], "only stable shots"),
        (lambda table: table.assign(risk=table.risk.where(table.index != 3)), "first in shot 1"),
    ],
)
def test_a_table_that_cannot_be_scored_is_refused(change, message, tmp_path):
    change(pd.read_csv(CASES / "tiny.csv")).to_csv(tmp_path / "risks.csv", index=False)
    with pytest.raises(SystemExit, match=message):
        command("score", tmp_path / "risks.csv")


@pytest.mark.parametrize("protocol", ["causal", "paper"])
def test_recognising_a_run_earns_nothing_where_seeing_its_onset_earns_all(protocol):
    def scored(before, after):
        risks = [[run] for run in range(30)]
        risks += [[before + run, *[after + run] * 9] for run in range(8)]
        records = with_onsets(risks, np.arange(38) >= 30, onsets=1)
        return scores(records, Scoring(PROTOCOLS[protocol], (STEP,), 0.5))

    assert scored(50, 50) == {"auroc_15625us": 0, "auwtc_ms": 0}
    assert scored(0.5, 50)["auroc_15625us"] > 0.99


def test_score_takes_the_rmst_limit_that_suits_short_shots():
    table = noise_shots(shots=20, ticks=15)
    table = table.assign(
        risk=table.a.fillna(0), rmst=table.time_until_disrupt.clip(0, 0.3).fillna(0.3)
    )
    found = [forewarn.score(table, rmst_limit=it)["rmst_error_stable"] for it in (None, "300ms", 1)]
    assert found == pytest.approx([0, 0, 0.7**2 * 0.3])
