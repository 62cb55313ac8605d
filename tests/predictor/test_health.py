"""A broken diagnostic must never read as a safe plasma, nor a precursor as a broken diagnostic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated import precursor_shots
from support import assert_stream_equals_batch, command, streamed

import forewarn
from forewarn.predictor.slices import read_slices
from forewarn.preparation.prepare import open_for, prepare
from forewarn.settings.compose import compose

TICK = 0.02
BREAKS = 15 * TICK - 1e-6


def machine(shots, seed):
    """`c` has the precursor and `twin` follows it. Some signals are often constant or slow."""
    table = precursor_shots(shots, seed)
    generator, tick = np.random.default_rng([seed, 1]), np.rint(table.time / TICK)

    def noise():
        return generator.normal(size=len(table))

    return table.assign(
        twin=table.c.fillna(0) + 0.5 * noise(),
        density=1e20 * (1 + 0.05 * noise()),
        heating=np.where((table.shot % 3 == 0) | (tick < 10), 0, 4 + 0.1 * noise()),
        setpoint=table.shot // 2 % 4 + 1.0,
        slow=np.where(tick % 6 == 0, noise(), np.nan),
        ip=np.where(table.shot % 4 < 2, -1e6, 1e6) * (1 + 0.01 * noise()),
        v_loop=np.where(table.shot % 4 < 2, -1, 1) * (2 + 0.1 * noise()),
        ip_prog=1e6,
    )


@pytest.fixture(scope="module")
def hazard():
    names = [name for name in machine(2, 0) if name not in ("shot", "time", "time_until_disrupt")]
    settings = {"dataset.signals": names[:-1], "dataset.polarity": ["ip", "v_loop"]}
    return forewarn.fit(machine(400, 0), "hazard", trials=0, settings=settings)


@pytest.fixture(scope="module")
def fresh():
    return machine(200, 1)


def broken(table, name, how):
    after = table.time > BREAKS
    frozen = table[name].mask(after).groupby(table.shot).ffill()
    return table.assign(**{name: table[name].mask(after, how(table[name]) if how else frozen)})


def test_precursors_and_signals_that_are_constant_or_slow_are_no_faults(hazard, fresh):
    result = hazard.predict(fresh)
    assert (result.faults != "").groupby(result.shot).any().mean() < 0.02
    assert result.alarm.groupby(result.shot).any()[1::2].all()
    assert result.action.tolist() == np.where(result.alarm, "mitigate", "none").tolist()


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a", None),
        ("a", lambda it: 0),
        ("a", lambda it: np.nan),
        ("a", lambda it: -9999),
        ("a", lambda it: it * 1e4),
        ("a", lambda it: it / 1e4),
        ("density", lambda it: 0),
        ("density", lambda it: it / 1e6),
        ("density", lambda it: -it),
        ("heating", lambda it: np.nan),
        ("heating", lambda it: 4.5),
        ("setpoint", lambda it: np.inf),
        ("ip", lambda it: it / 1e3),
    ],
)
def test_a_fault_is_flagged_within_five_ticks_and_stays_so(hazard, fresh, name, how):
    shots = broken(fresh[fresh.shot < 12], name, how)
    result = hazard.predict(shots)
    assert (result.faults[result.time > BREAKS + 4 * TICK] == name).all()
    assert (result.faults[result.time < BREAKS] == "").all()
    assert result.trusted.all()  # it can do without any one
    assert_stream_equals_batch(hazard, shots[shots.shot < 2])


@pytest.mark.parametrize("reading", [9999.0, -9999.0])
def test_a_signal_that_is_broken_from_before_flattop_raises_no_alarm(hazard, fresh, reading):
    stable = fresh[(fresh.shot % 2 == 0) & (fresh.shot < 60)]
    wrong, missing = (hazard.predict(stable.assign(c=it)) for it in (reading, np.nan))
    assert wrong.risk.tolist() == missing.risk.tolist()
    assert set(wrong.faults[wrong.time > 4 * TICK]) == {"c"}
    assert_stream_equals_batch(hazard, stable[stable.shot == 0].assign(c=reading))


@pytest.mark.parametrize("reading", [np.nan, -9999.0])
def test_signals_whose_sign_is_not_known_are_missing(hazard, fresh, reading):
    shot = fresh[fresh.shot == 0].assign(ip=reading)
    late = hazard.predict(shot).iloc[4:]
    assert (set(late.faults), set(late.trusted)) == ({"ip v_loop"}, {False})
    assert_stream_equals_batch(hazard, shot)


def test_diagnostics_that_died_in_a_few_training_shots_are_still_watched(fresh):
    table = precursor_shots(400)
    few = table.shot % 50 == 0
    table[few] = broken(broken(table[few], "c", lambda it: np.nan), "b", None)
    predictor = forewarn.fit(table, "threshold", trials=0)
    result = predictor.predict(
        broken(broken(fresh[fresh.shot < 4], "c", lambda it: np.nan), "b", None)
    )
    assert set(result.faults[result.time > BREAKS + 4 * TICK]) == {"b c"}


def test_the_signals_that_are_slow_to_show_a_fault_are_named(hazard):
    assert any(note.endswith("show a fault: setpoint, slow.") for note in hazard.notes)


def test_a_precursor_may_grow_far_beyond_all_that_training_saw(hazard, fresh):
    shot = fresh[fresh.shot == 0]
    growing = 5 * 2.0 ** ((shot.time - BREAKS) / TICK)
    result = hazard.predict(shot.assign(c=shot.c.mask(shot.time > BREAKS, growing)))
    assert result.alarm.iloc[-1]
    assert (result.faults == "").all()


def test_a_broken_current_does_not_turn_the_other_signals_over(hazard, fresh):
    shots = fresh[fresh.shot < 4]
    missing, wrong = (broken(shots, "ip", how) for how in (lambda it: np.nan, lambda it: -9999))
    late = hazard.predict(missing).time > BREAKS + 4 * TICK
    np.testing.assert_allclose(hazard.predict(wrong).risk[late], hazard.predict(missing).risk[late])


def test_another_signal_stands_in_for_the_one_with_the_precursor(hazard, fresh):
    def rates(predictor, table):
        alarms = predictor.predict(table).groupby("shot").alarm.any()
        return alarms[::2].mean(), alarms[1::2].mean()

    false, caught = rates(hazard, fresh)
    chain, without = hazard.chain, fresh.assign(c=np.nan)
    assert rates(hazard, without)[0] <= 2 * max(false, 0.05)
    assert rates(hazard, without)[1] >= 0.9 * caught
    plain = replace(chain, features=replace(chain.features, stand_ins=None), lifts=None)
    risks = (
        replace(hazard, chain=it).predict(without).groupby("shot").risk for it in (chain, plain)
    )
    helped, alone = (it.last()[1::2].mean() for it in risks)
    assert helped > alone


def test_the_risk_is_not_trusted_with_more_faults_than_the_model_can_bear(hazard, fresh):
    shots = fresh[fresh.shot < 4]
    one = broken(shots, "a", None)
    two = hazard.predict(broken(one, "density", None))
    assert two.trusted.tolist() == (two.faults != "a density").tolist()
    assert not two.trusted.iloc[-1]
    assert not forewarn.fit(fresh, "cph", trials=0).predict(one).trusted.iloc[-1]
    needs = hazard.baseline.chain.readout.signal
    assert hazard.baseline.predict(one).trusted.all()
    assert not hazard.baseline.predict(broken(shots, needs, None)).trusted.iloc[-1]


@pytest.mark.parametrize("reading", [0, -9999, np.nan, 1e9])
def test_losing_the_flattop_signal_is_a_fault_and_no_disarming(hazard, fresh, reading):
    whole = fresh[fresh.shot == 1]
    shot = broken(whole, "ip_prog", lambda it: reading)
    result = hazard.predict(shot)
    assert result.risk.tolist() == hazard.predict(whole).risk.tolist()
    late = result[result.time > BREAKS + 3 * TICK]
    assert (set(late.faults), set(late.trusted)) == ({"ip_prog"}, {False})
    assert_stream_equals_batch(hazard, shot)


def test_a_stream_says_why_it_never_arms(hazard, fresh):
    stream = hazard.stream()
    for time in np.arange(5) * TICK:
        step = stream.step(time, np.full(len(hazard.signals), np.nan))
    assert (step.armed, step.faults, step.trusted) == (False, ("ip_prog",), False)


def test_a_machine_that_ends_its_flattop_with_a_step_has_no_fault_there():
    table = precursor_shots(60)
    table["ip_prog"] = np.where(table.time_until_disrupt.isna() & (table.time > 0.5), 0, 1e6)
    table.loc[(table.shot == 1) & (table.time > 0.3), "ip_prog"] = 0
    fitted = forewarn.fit(table, "threshold", trials=0)
    assert fitted.predict(table[table.shot == 0]).time.max() == pytest.approx(0.5)
    assert fitted.report["dropped"] == {"1": "disruption outside flattop"}


def test_what_comes_before_the_caller_arms_is_not_judged(hazard, fresh):
    stream, rows = hazard.stream(), fresh[fresh.shot == 0][hazard.signals].to_numpy().copy()
    rows[:10, hazard.signals.index("density")] = 0
    steps = [stream.step(tick * TICK, row, armed=tick >= 10) for tick, row in enumerate(rows)]
    assert {step.faults for step in steps} == {()}


def test_predict_ends_with_what_was_broken(hazard, fresh, empty_folder):
    hazard.save("model")
    shots = broken(broken(fresh[fresh.shot < 2], "a", None), "density", lambda it: 0)
    pd.concat([shots, fresh[fresh.shot == 2]]).to_csv("new.csv")
    assert command("predict", "model", "new.csv", "--out", "out.csv").splitlines()[1:] == [
        "Broken signals:",
        "  a: stuck in 2 of 3 shots (0, 1).",
        "  density: implausible in 2 of 3 shots (0, 1).",
        "  At some ticks the risk is not to be trusted, in 2 of 3 shots (0, 1).",
    ]


@pytest.mark.parametrize("bad", [1e9, 1e300, -5.0, np.nan, np.inf, 5.0])
def test_a_bad_timestamp_is_set_aside(hazard, fresh, bad):
    shot = fresh[fresh.shot == 0]
    stream, steps = hazard.stream(), []
    for tick, row in enumerate(shot[hazard.signals].to_numpy()):
        if tick == 15:
            step = stream.step(bad, row)
            assert (step.faults, step.trusted) == (("time",), False)
        steps.append(stream.step(tick * TICK, row))
    assert [step.risk for step in steps[1:]] == streamed(hazard, shot).risk.tolist()
    assert all(step.trusted for step in steps)


@pytest.mark.parametrize(
    "shift",
    [
        lambda tick: 1e9 * (tick >= 15),
        lambda tick: -100 * (tick >= 15),
        lambda tick: 1e9 * (tick == 0),
        lambda tick: 1e9 * (tick in (14, 15)),
        lambda tick: 0.3 * (tick == 15),
    ],
)
def test_a_stream_follows_a_clock_that_was_reset_with_bounded_work(hazard, fresh, shift):
    stream, evaluations = hazard.stream(), []
    network = stream._network
    stream._network = lambda vector: evaluations.append(1) or network(vector)
    for tick, row in enumerate(fresh[fresh.shot == 0][hazard.signals].to_numpy()):
        evaluations.clear()
        step = stream.step(time := tick * TICK + shift(tick), row)
        assert len(evaluations) <= 33
    assert (step.armed, step.trusted, step.faults, len(evaluations)) == (True, True, (), 1)
    assert step.time == pytest.approx(time, abs=TICK)


def test_a_clock_that_has_stopped_is_a_fault(hazard, fresh):
    stream = hazard.stream()
    rows = fresh[fresh.shot == 0][hazard.signals].to_numpy()
    steps = [stream.step(min(tick, 5) * TICK, row) for tick, row in enumerate(rows[:10])]
    assert [step.trusted for step in steps] == [True] * 9 + [False]


def test_a_long_pause_in_a_file_is_not_trusted_and_streams_alike(hazard, fresh):
    shot = fresh[fresh.shot == 0]
    shot = shot.assign(time=shot.time + 2 * (shot.time > BREAKS))
    result, steps = hazard.predict(shot), streamed(hazard, shot)
    assert not result.trusted[result.time.between(0.4, 2)].any()
    np.testing.assert_allclose(steps.risk[-10:], result.risk[-10:], atol=1e-5)


def test_training_sees_the_slices_that_prediction_would(fresh):
    faults = [("a", None), ("density", lambda it: 0), ("b", lambda it: np.nan), ("v_loop", None)]
    faults += [("ip_prog", lambda it: 0), ("ip", lambda it: -9999), ("time", lambda it: it + 1)]
    table = fresh.copy()
    for shot, (name, how) in enumerate(faults):
        table[table.shot == 2 * shot] = broken(table[table.shot == 2 * shot], name, how)
    settings = [
        "split=listed",
        f"split.test={list(range(40))}",
        "dataset.signals=[a,b,density,ip,v_loop]",
    ]
    config = compose(["dataset=custom", "dataset.polarity=[ip,v_loop]", *settings])
    source = open_for(config, table)
    prepared = prepare(source, config)
    whole = read_slices(source, prepared.clocking, prepared.slices.ids.tolist())
    assert len(set(whole.faults["id"])) >= len(faults)
    for name, value in vars(whole).items():
        np.testing.assert_array_equal(getattr(prepared.slices, name), value)
