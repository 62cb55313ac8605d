"""White noise scores at chance, however its two classes were sampled, smoothed or logged."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import noise_shots
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import forewarn
from forewarn.simulate.tokamak import simulate_tokamak

CASES = Path(__file__).with_name("cases")
FOREST = {"model.trees": 30, "model.slices": 6000, "model.slices_per_tree": 2000}
HALF_TEST = {"split.shares": [0.4, 0.1, 0.5]}

# A class's usual step and its step in the last 150 ms, in ms; then its smoothing and its gaps.
ways = st.tuples(
    st.sampled_from([2, 5, 10]),
    st.sampled_from([1, 10, 20]),
    st.sampled_from([0.0, 0.3, 0.8]),
    st.sampled_from([0.0, 0.1, 0.4]),
)


def noise_of(stable, disruptive, shots=400, seed=0):
    """`a` and `b` are smoothed and have gaps as their class says. `plain` is white in both."""
    generator, frames = np.random.default_rng(seed), []
    for shot in range(shots):
        step, last_step, smoothing, gaps = disruptive if shot % 2 else stable
        time = (
            np.append(np.arange(0, 450, step), np.arange(450, 601, last_step if shot % 2 else step))
            / 1000
        )
        values = generator.normal(size=(len(time), 3))
        values[:, :2] = lfilter([1 - smoothing], [1, -smoothing], values[:, :2], axis=0)
        values[:, :2][generator.random((len(time), 2)) < gaps] = np.nan
        label = 0.6 - time if shot % 2 else np.nan
        frames.append(
            pd.DataFrame(values, columns=["a", "b", "plain"]).assign(
                shot=shot, time=time, time_until_disrupt=label
            )
        )
    return pd.concat(frames)


def assert_at_chance(table, **more):
    result = forewarn.fit(table, "rf", trials=0, settings=FOREST | HALF_TEST | more)
    for name in ("auroc_10ms", "auroc_50ms"):
        assert result.scores[f"test/{name}"] < 0.62  # three standard errors above 0.5
    return result


@settings(max_examples=12, phases=[Phase.generate])
@given(ways, ways)
def test_noise_scores_at_chance_whatever_each_classs_cadence_smoothing_and_gaps(stable, disruptive):
    assert "plain" in assert_at_chance(noise_of(stable, disruptive)).signals


def test_rows_that_come_more_slowly_before_a_disruption_set_the_tick():
    report = forewarn.inspect(CASES / "mast_cadence_leak.csv.gz")
    assert report["tick"] == 0.01
    result = forewarn.fit(
        CASES / "mast_cadence_leak.csv.gz", "rf", trials=0, settings=FOREST | HALF_TEST
    )
    assert result.scores["test/auroc_50ms"] < 0.75  # it has few shots


@pytest.mark.parametrize("how", ["one last gap", "jittered slow rows"])
def test_gaps_that_only_disruptive_shots_have_are_covered_too(how):
    table = noise_of((5, 5, 0, 0), (5, 5 if how == "one last gap" else 20, 0, 0))
    if how == "one last gap":
        table = table[~table.time_until_disrupt.between(0.001, 0.034)]
    else:
        slow = table.time_until_disrupt.between(0.011, 0.14)
        jitter = slow * np.random.default_rng(0).uniform(-0.003, 0.003, len(table))
        table = table.assign(
            time=table.time + jitter, time_until_disrupt=table.time_until_disrupt - jitter
        )
    assert assert_at_chance(table).report["tick"] > 0.02


def test_one_odd_shot_and_gaps_in_both_classes_do_not_set_the_tick():
    table = noise_shots(shots=100)
    table = table[np.random.default_rng(0).random(len(table)) > 0.1]
    table = table.assign(time=table.time * np.where(table.shot == 0, 5, 1))
    assert forewarn.inspect(table)["tick"] == 0.02


def test_a_column_interpolated_in_stable_shots_alone_is_left_out_unless_it_is_named():
    table = noise_shots(shots=100, gaps=0)
    table["a"] = table.a.where(table.shot % 2 == 1, (table.a + table.a.shift()) / 2)
    report = forewarn.inspect(table)
    assert report["signals"] == list("bcd")
    assert "gives the label away far from any event" in report["ignored"]["a"]
    assert "efit_nickname_setting" in repr(report)
    assert forewarn.inspect(table, settings={"dataset.signals": ["a", "b"]})["signals"] == [
        "a",
        "b",
    ]
    with pytest.raises(forewarn.ForewarnError, match=r"no usable signal.*efit_nickname_setting"):
        forewarn.inspect(table.drop(columns=list("bcd")))


@pytest.mark.parametrize("seed", range(3))
def test_real_physics_is_not_taken_for_texture(seed, real_data):
    report = forewarn.inspect(real_data / "mast/shots.parquet", settings={"split.seed": seed})
    assert (len(report["signals"]), report["tick"], report["shots"]) == (16, 0.005, 519)


def test_the_same_shot_under_two_ids_counts_once():
    table = noise_shots(shots=20)
    copies = table[table.shot < 5].assign(shot=lambda it: it.shot + 100)
    report = forewarn.inspect(pd.concat([table.assign(field=1.0), copies.assign(field=2.0)]))
    assert report["dropped"] == {str(it): "a copy of an earlier shot" for it in range(100, 105)}


def test_clocks_labels_and_columns_that_read_ahead_are_no_signals():
    table = noise_shots(shots=20)
    odd = {
        "tempo": 1000 * table.time + 7,
        "remaining": table.groupby("shot").time.transform("max") - table.time,
        "counter": np.arange(len(table)),
        **dict.fromkeys(
            ["is_disruptive", "v_surf", "v_loop_efit", "p_oh", "rad_loss_frac"], table.b
        ),
    }
    report = forewarn.inspect(table.assign(**odd))
    assert (report["signals"], set(report["ignored"])) == (list("abcd"), set(odd))
    assert any("no intentional_disruption column" in note for note in report["notes"])
    d3d = simulate_tokamak("d3d", 10).to_pandas()
    assert "reads ahead" in forewarn.inspect(d3d, dataset="d3d")["ignored"]["v_loop"]


@pytest.mark.parametrize(
    ("case", "log", "signals"),
    [
        ("sdds_clock_columns", "monitor.sdds", ["Q1Current", "Q1Temp"]),
        ("label_named_anomaly", "log.csv", ["Current"]),
    ],
)
def test_a_loggers_clocks_and_labels_are_no_signals(case, log, signals):
    report = forewarn.inspect(CASES / case / log, "autoencoder", runs=CASES / case / "runs.csv")
    assert report["signals"] == signals


def test_score_shows_what_row_spacing_alone_scores():
    table = noise_shots("d3d", shots=40)
    found = forewarn.score(table.assign(risk=-table.groupby("shot").time.diff().round(4).fillna(1)))
    assert found["auroc_50ms"] == found["spacing/auroc_50ms"] == 1
    assert "row spacing alone" in repr(found)
    regular = table[(table.time / 0.025 + 1e-6) % 1 < 1e-5].assign(risk=lambda it: it.a.fillna(0))
    assert forewarn.score(regular)["spacing/auroc_50ms"] == 0.5
