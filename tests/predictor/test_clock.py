from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forewarn.episodes import Episodes, offsets_of
from forewarn.errors import ForewarnError
from forewarn.predictor.chain import Inputs
from forewarn.predictor.clock import Clock
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.features import HeatBalance, Heating, Multiscale, Present, Window
from forewarn.predictor.filters import RunningAverages
from forewarn.predictor.gate import Gate
from forewarn.predictor.health import Health
from forewarn.predictor.scaling import Scaling
from forewarn.predictor.slices import clock_episodes
from forewarn.preparation.cadence import cadence
from forewarn.preparation.flattop import choose_gate
from forewarn.settings.dataset import Dataset

NAN = np.nan


def shot(time, **columns):
    values = np.array(list(columns.values()), dtype=np.float32).T
    time = np.array(time, dtype=float)
    return Episodes(
        np.array(["1"]), offsets_of([len(time)]), np.array([NAN]), time, values, tuple(columns)
    )


def clock_shots(raw, clocking):
    return clock_episodes([raw], clocking)


def gate_of(column):
    return choose_gate([column], Dataset())


def test_a_tick_takes_the_latest_row_and_fills_gaps_from_ticks_alone():
    raw = shot([0, 0.5, 1, 1.9, 4.2], a=[1, 99, NAN, 3, 7], b=[NAN, 99, NAN, 5, 5])
    found = clock_shots(raw, Clocking(1.0, ("a", "b")))
    np.testing.assert_array_equal(found.values.T, [[1, 1, 3, 3, 3], [NAN, NAN, 5, 5, 5]])


def test_the_paper_protocol_interpolates():
    raw = shot([0, 2, 4], a=[0, NAN, 8], b=[NAN, 2, 4])
    found = clock_shots(raw, Clocking(1.0, ("a", "b"), interpolate=True))
    np.testing.assert_array_equal(found.values.T, [[0, 2, 4, 6, 8], [NAN, NAN, 2, 3, 4]])


def test_float32_jitter_moves_no_row_off_its_tick():
    raw = shot(np.float32(0.06 + 0.02 * np.arange(400)), a=np.arange(400))
    assert cadence(raw) == 0.02
    np.testing.assert_array_equal(clock_shots(raw, Clocking(0.02, ("a",))).values, raw.values)


def test_cadence_is_the_step_that_covers_most_time_not_most_rows():
    time = np.concatenate([np.arange(50) * 0.02, 1 + np.arange(200) * 0.001])
    assert cadence(shot(time, a=time)) == 0.02


@pytest.mark.parametrize(
    ("gate", "readings", "armed"),
    [
        ("ip_prog", [0, 4e5, 8e5, 8e5, 8.5e5, 4e5, 4e5, 9e4, 9e4], [3, 4, 6]),
        ("ip_prog", [-2e5, NAN, -6e5, NAN, -6e5, NAN, -6e5, -2e5, NAN], [4, 5, 6]),
        ("time_domain", [1, 1, 2, NAN, 2, 3, 2, 2, 3], [2, 3, 4, 6, 7]),
        ("dipprog_dt", [NAN, 1e6, 0, -5e4, -7e4, 0, 1e6, 1e6, 1e6], [2, 3, 5]),
    ],
)
def test_only_flattop_is_armed(gate, readings, armed):
    raw = shot(range(9), a=range(9), **{gate: readings})
    assert clock_shots(raw, Clocking(1.0, ("a",), gate_of(gate))).time.tolist() == armed


def test_a_row_gap_in_a_ramp_does_not_look_flat():
    raw = shot([0, 1, 5, 6], a=range(4), ip_prog=[2e5, 3e5, 7e5, 8e5])
    assert not len(clock_shots(raw, Clocking(1.0, ("a",), gate_of("ip_prog"))).time)


def test_signals_follow_the_sign_of_the_current():
    raw = shot([0, 1], ip=[-5, 5], v_loop=[-1, 1], li=[-2, -2])
    found = clock_shots(raw, Clocking(1.0, raw.signals, polarity=("ip", "v_loop")))
    np.testing.assert_array_equal(found.values, [[5, 1, -2], [5, 1, -2]])


def test_a_gap_in_a_log_is_not_taken_for_readings():
    raw = shot([0, 1, 2, 3, 4, 20], a=[1, 1, 1, 1, 1, 2], b=[5, NAN, NAN, NAN, NAN, 6])
    found = clock_shots(raw, Clocking(1.0, ("a", "b"), longest_ages=(2, 2)))
    assert found.time.tolist() == [0, 1, 2, 3, 4, 5, 6, 20]
    np.testing.assert_array_equal(found.column("b"), [5, 5, 5, NAN, NAN, NAN, NAN, 6])


def test_a_logs_tick_takes_each_channels_latest_reading_from_whichever_row():
    raw = shot([0, 0.3, 0.6, 1, 2, 3, 4], a=[1, 2, NAN, NAN, 3, 4, 5], b=[NAN, 7, 8, *[NAN] * 4])
    found = clock_shots(raw, Clocking(1.0, ("a", "b"), longest_ages=(1, 2), gathers=True))
    np.testing.assert_array_equal(found.values.T, [[1, 2, 3, 4, 5], [NAN, 8, 8, 8, NAN]])


def test_an_averaged_channel_has_the_mean_of_enough_readings_or_no_value():
    raw = shot(range(10), a=[1, 2, 3, 7, NAN, 5, 6, 9, NAN, NAN], b=[1, 2, 3, *[NAN] * 7])
    clocking = Clocking(3.0, ("a", "b"), longest_ages=(2, 2), gathers=True, averages={"a": 3})
    for tables in ([raw], [raw.keep_signals(["a"]), raw.keep_signals(["b"])]):
        found = clock_episodes(tables, clocking)
        np.testing.assert_array_equal(found.values.T, [[NAN, 4, 5.5, NAN], [1, 3, 3, 3]])
        assert not len(found.faults)


def test_a_month_without_rows_costs_a_log_no_ticks():
    found = clock_shots(shot([0, 3e6], a=[1, 2]), Clocking(0.1, ("a",), longest_ages=(3,)))
    np.testing.assert_allclose(found.time, [0, 0.1, 0.2, 0.3, 3e6])


def test_an_absurd_time_is_refused_before_memory_runs_out():
    with pytest.raises(ForewarnError, match="unit"):
        clock_shots(shot([0, 1e9], a=[1, 2]), Clocking(0.02, ("a",)))


HEALTH = Health((0.5, -4), (4, 4), (0.5, 0), (0.01, 0.01), (False, True), (1, 2), (1, 3))
SHOTS = Clocking(1.0, ("a", "b"), Gate("gate", 1.5, 3.5, 0.3, 0.8), longest_jump=12)
LOGS = Clocking(1.0, ("a", "b", "gate"), longest_ages=(1, 3, 2), gathers=True)
CLOCKINGS = [
    SHOTS,
    replace(SHOTS, polarity=("b", "a"), health=HEALTH),
    replace(SHOTS, gate=Gate("gate", 2, 2, largest_step=0.8), health=HEALTH),
    replace(SHOTS, gate=None, health=HEALTH, missing_values=(-9999.0,)),
    LOGS,
    replace(LOGS, gathers=False),
    replace(LOGS, averages={"a": 2, "gate": 3}, on_change=("b",)),
]


def stepped(raw, clocking):
    """The time, values and causes of each armed tick."""
    rows = []
    for span in raw.spans():
        clock = Clock(clocking)
        for time, row in zip(raw.time[span].tolist(), raw.values[span], strict=True):
            first = clock.time_of(0)
            if not (ticks := clock.step(time, row[None].copy())):
                continue
            skipped = np.cumsum([ticks.skips.get(it, 0) for it in range(len(ticks.armed))])
            times = np.nan_to_num(first, nan=time) + np.arange(len(skipped)) + skipped
            causes = np.zeros((len(times), len(row))) if ticks.causes is None else ticks.causes
            rows += list(np.column_stack([times, ticks.values, causes])[ticks.armed])
    return np.array(rows)


@pytest.mark.parametrize("clocking", CLOCKINGS)
@pytest.mark.parametrize("unrest", [0.03, 0.2, 0.7])
def test_the_clock_gives_the_same_for_whole_shots_as_row_by_row(clocking, unrest):
    generator = np.random.default_rng(0)
    lengths = generator.integers(0, 60, 50)
    offsets, count = offsets_of(lengths), lengths.sum()

    def mostly(usual, *others):
        return np.where(generator.random(count) < unrest, generator.choice(others, count), usual)

    odd = (NAN, NAN, np.inf, 0, 1, 1, 1.001, 8, 20, 50, -9999)
    a, b = (mostly(generator.uniform(low, 4, count), *odd) for low in (0.5, -4))
    columns = {"a": a, "b": b, "gate": mostly(2, NAN, 0, 2.2, 3, 9)}
    columns = {name: it[np.arange(count) - mostly(0, 1, 2)] for name, it in columns.items()}
    raw = replace(
        shot(mostly(1, 0, 0.25, 0.5, 0.5, 3.5, 9).cumsum(), **columns),
        ids=np.arange(len(lengths)).astype(str),
        offsets=offsets,
        event_time=np.full(len(lengths), NAN),
    ).keep_signals(clocking.columns)
    found = clock_shots(raw, clocking)
    causes = np.zeros((len(found.time), len(clocking.columns)))
    for _, rows, column, cause in found.fault_rows():
        causes[rows, column] = cause
    assert len(found.time) > 300
    whole = np.column_stack([found.time, found.values, causes])
    np.testing.assert_array_equal(whole, stepped(raw, clocking))


@given(
    st.integers(0, 99),
    st.integers(1, 80),
    st.sampled_from(
        [Window(), Multiscale((1, 4, 30)), Heating(2, (3, 9)), HeatBalance(2, 1, (3,), 4)]
    ),
)
def test_features_are_the_same_whole_or_tick_by_tick(seed, ticks, features):
    values = np.random.default_rng(seed).normal(size=(ticks, 3)).astype(np.float32)
    values[: seed % 5, 0] = NAN
    memory = features.start(3, 1.0)
    single = np.concatenate([features.step(memory, row[None]) for row in values])
    np.testing.assert_allclose(
        single, features.step(features.start(3, 1.0), values), rtol=1e-6, atol=1e-6
    )


@given(
    st.lists(st.integers(1, 50), min_size=1, max_size=20),
    st.sampled_from([Window(3), Present(), Multiscale((1, 4, 30))]),
    st.integers(1, 9),
)
def test_stretches_side_by_side_give_what_each_gives_alone(lengths, features, every):
    generator, count = np.random.default_rng(every), sum(lengths)
    time = np.arange(count) + np.repeat(np.arange(len(lengths)), lengths)
    values = np.where(generator.random((2, count)) < 0.1, NAN, generator.normal(size=(2, count)))
    slices, rows = shot(time, a=values[0], b=values[1]), np.arange(0, count, every)
    scaling = Scaling(np.array([0.0, 1]), np.array([1.0, 2]), knee=4, largest_leap=(1, 2))
    inputs = Inputs(Clocking(1.0, ("a", "b")), scaling, features)
    alone = np.concatenate([batch for stretch in inputs.series(slices) for batch in stretch])
    together = np.concatenate(list(inputs.vectors(slices, rows)))
    np.testing.assert_allclose(together, alone[rows], atol=1e-6)


def test_ripple_is_of_hunting_and_not_of_a_step_a_ramp_a_glitch_or_a_gap():
    ticks = np.arange(60)
    ramp = np.where(ticks == 30, NAN, ticks)
    currents = np.float32([np.sin(ticks / 2), ticks > 30, ramp, 50 * (ticks == 30)]).T
    features = HeatBalance(4, 0, (3,), 8)
    ripple = features.step(features.start(4, 1.0), currents)[16:, 4:8]
    assert ripple[:, 0].min() > 0.3
    assert not ripple[:, 1:].any()


def test_history_starts_afresh_at_each_arming():
    slices = shot([0, 1, 5, 6], a=[1, 2, NAN, 4])
    scaling = Scaling(np.zeros(1), np.ones(1))
    (found,) = Inputs(Clocking(1.0, ("a",)), scaling, Window(3)).vectors(slices)
    np.testing.assert_array_equal(found, [[0, 0, 1], [0, 1, 2], [0, 0, 0], [0, 0, 4]])


def test_running_averages_are_weighted_means_of_what_was_seen():
    values = np.random.default_rng(0).normal(size=(100, 1))
    values[[0, 40]] = NAN
    weights = np.exp(-np.arange(100)[::-1] / 7) * ~np.isnan(values[:, 0])
    expected = np.average(np.nan_to_num(values[:, 0]), weights=weights)
    assert RunningAverages((7.0,))(values)[0, -1, 0] == pytest.approx(expected)
