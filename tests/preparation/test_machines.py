"""Other machines' habits: their flattop, their shots' length and their placeholders."""

from pathlib import Path

import numpy as np
import pytest
from generated import noise_shots, precursor_shots
from support import assert_stream_equals_batch, command

import forewarn

CASES = Path(__file__).with_name("cases")


def test_the_files_own_flattop_marking_comes_before_our_rule():
    report = forewarn.inspect(CASES / "slow_rampdown.csv")
    # Of the 298 marked rows, 41 are of a shot that disrupts in its ramp-down.
    assert (report["gate"], report["slices"]) == ("time_domain", 257)
    assert list(report["dropped"]) == ["7"]


def test_an_empty_gate_is_said_to_be_empty():
    dropped = forewarn.inspect(CASES / "gate_missing_in_some_shots.csv")["dropped"]
    assert dropped == dict.fromkeys("01", "ip_prog, which tells flattop, is empty")


def test_a_name_with_brackets_is_ignored_and_a_typo_is_reported():
    report = forewarn.inspect(
        CASES / "ignore_bracket_name.csv", settings={"dataset.ignore": ["Bt [T]", "typo"]}
    )
    assert report["signals"] == ["ip [ka]"]
    assert "Names in dataset.ignore that match no column: typo." in report["notes"]


def test_flattop_limits_and_the_shortest_shot_are_settings_that_the_predictor_keeps(tmp_path):
    table = precursor_shots(shots=40).assign(
        ip_prog=lambda it: 15e3 + 1e3 * (it.time > 0.2) * it.time
    )
    limits = {
        "dataset.flattop_current": 1e4,
        "dataset.flattop_slope": 2e3,
        "dataset.shortest": "0.3",
    }
    forewarn.fit(table, "cph", trials=0, settings=limits).save(tmp_path)
    predictor = forewarn.load(tmp_path)
    assert predictor.chain.clocking.shortest == 0.3
    assert len(predictor.predict(table[table.shot == 0])) == 31 - 2  # the first, and the step


@pytest.mark.parametrize("model", ["hazard", "km"])
def test_a_machine_with_12_ms_shots_trains_on_time_scales_of_its_own(model):
    result = forewarn.fit(CASES / "short_pulse_machine.csv", model, trials=2)
    assert (result.report["shots"], result.report["tick"]) == (10, 1e-4)
    assert (result.about["metric"], result.about["rmst_limit"]) == ("auroc_500us", 0.01)
    assert result.trial.values["horizon"] <= 0.01


def test_times_that_the_user_sets_do_not_follow_the_data():
    shots = CASES / "short_pulse_machine.csv"
    asked = {"dataset.rmst_limit": 0.02, "dataset.horizon": 0.002, "dataset.warning_times": ["2ms"]}
    result = forewarn.fit(shots, "rf", trials=0, metric="auwtc", settings=asked)
    assert (result.about["rmst_limit"], result.trial.values["class_time"]) == (0.02, 0.002)
    assert "test/auroc_2ms" in result.scores
    with pytest.raises(forewarn.ForewarnError, match="50 ms before"):
        forewarn.fit(shots, "rf", trials=0, metric="auroc_50ms")


@pytest.mark.parametrize("protocol", ["causal", "paper"])
def test_an_export_with_no_fast_rows_keeps_its_disruptions(protocol):
    table = noise_shots(shots=100)
    table = table[abs((table.time + 0.01) % 0.02 - 0.01) < 1e-9]
    assert forewarn.inspect(table, settings={"protocol": protocol})["disruptive"] == 50


def test_signals_in_other_units_are_named(empty_folder, capsys):
    forewarn.fit(CASES / "scaled_input/train.csv", "cph", trials=0).save("predictor")
    said = command("predict", "predictor", CASES / "scaled_input/train.csv", "--out", "raw.csv")
    assert "No signal was found broken" in said
    said = command("predict", "predictor", CASES / "scaled_input/scaled.csv", "--out", "scaled.csv")
    assert "li, radiated_fraction: implausible in 20 of 20 shots" in said
    # A predictor with no health check still warns.
    paper = {"trials": 0, "settings": {"protocol": "paper"}}
    forewarn.fit(CASES / "scaled_input/train.csv", "cph", **paper).save("predictor")
    command("predict", "predictor", CASES / "scaled_input/scaled.csv", "--out", "scaled.csv")
    assert "their training range in most rows: li, radiated_fraction" in capsys.readouterr().err


def spoilt(table, wrong):
    cells = np.random.default_rng(1).random((len(table), 4)) < 0.01
    return table.assign(**table[list("abcd")].mask(cells, wrong))


@pytest.mark.parametrize("code", [-9999, 1e30])
def test_a_placeholder_is_named_and_read_as_missing_in_batch_and_stream(code):
    table = precursor_shots(shots=60)
    clean, coded = (forewarn.fit(spoilt(table, it), "cph", trials=0) for it in (np.nan, code))
    assert coded.scores == clean.scores
    assert f"Placeholders read as missing: {code:g}." in coded.report["notes"]
    assert_stream_equals_batch(coded, spoilt(table, code)[:300])


@pytest.mark.parametrize("limit", [-32768, 99])
def test_a_limit_that_signals_really_reach_is_no_placeholder(limit):
    table = precursor_shots(shots=60)
    for name in "ab":
        shares = (table[name].rank(pct=True) * 1.3).clip(upper=1)
        table[name] = (limit * shares).round()
    assert "Placeholders" not in repr(forewarn.inspect(table))
    table[["a", "b"]] = table[["a", "b"]].where(lambda it: it == limit, lambda it: it / 10)
    assert f"Placeholders read as missing: {limit}." in repr(forewarn.inspect(table))


def test_inspect_names_spikes():
    report = forewarn.inspect(spoilt(noise_shots(shots=60, gaps=0), 4321.0))
    assert {it["example"] for it in report["spikes"].values()} == {4321}
    assert "in a, such as 4321" in repr(report)
    assert forewarn.inspect(noise_shots(shots=60))["spikes"] == {}
