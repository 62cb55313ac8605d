from functools import cache

import numpy as np
import pytest
from generated import CADENCES

from forewarn.errors import ForewarnError
from forewarn.simulate.tokamak import simulate_tokamak

both_machines = pytest.mark.parametrize("machine", CADENCES)


@cache
def campaign(machine, shots):
    return simulate_tokamak(machine, shots).to_pandas()


def ticks_of(rows, machine):
    count = (rows.time - rows.groupby("shot").time.transform("first")) / CADENCES[machine][0]
    return rows[(count - count.round()).abs() < 1e-3]


def verdicts(rows, machine):
    """The flattop rules, written out apart from the simulator's plan."""
    cadence = CADENCES[machine][0]
    ticks = ticks_of(rows, machine)
    slope = ticks.groupby("shot").ip_prog.diff() / cadence
    armed = ticks[(ticks.ip_prog.abs() >= 1e5) & (slope.abs() < 6e4)].groupby("shot")
    shots = rows.groupby("shot").first()
    shots["disruptive"] = shots.time_until_disrupt.notna()
    shots["short"] = armed.size().reindex(shots.index, fill_value=0) * cadence < 0.15
    shots["late"] = armed.time_until_disrupt.min().reindex(shots.index) > cadence
    shots["kept"] = ~(shots.short | shots.late | (shots.intentional_disruption == 1))
    return shots


@pytest.mark.parametrize(
    ("machine", "shots", "kept", "disruptive"),
    [("cmod", None, 5682, 630), ("d3d", None, 7417, 548), ("cmod", 1000, 1000, 111)]
    + [(machine, 10, 10, 5) for machine in CADENCES],
)
def test_counts_after_filtering_are_exact(machine, shots, kept, disruptive):
    found = verdicts(campaign(machine, shots), machine)
    assert (found.kept.sum(), (found.kept & found.disruptive).sum()) == (kept, disruptive)
    assert found.late.any()
    assert found.intentional_disruption.any()
    assert set(found[found.short].disruptive) == {True, False}


@pytest.mark.parametrize(
    ("machine", "own"),
    [("cmod", {"n_equal_1_normalized", "z_error"}), ("d3d", {"n1rms_normalized", "zcur"})],
)
def test_columns_look_like_an_export(machine, own):
    rows = campaign(machine, 1000)
    assert len(rows.columns) == 5 + 16
    assert own < set(rows.columns)
    assert rows.shot.dtype == np.int64
    assert rows.shot.is_monotonic_increasing
    assert (rows.dtypes.drop("shot") == np.float32).all()
    assert not np.isinf(rows.to_numpy()).any()
    assert set(np.sign(rows.ip_prog)) == {-1, 1}
    assert rows.n_e.isna().groupby(rows.shot).all().any()


@both_machines
def test_fast_rows_come_only_just_before_a_disruption(machine):
    _, fast, span = CADENCES[machine]
    rows = campaign(machine, 1000)
    assert (rows.groupby("shot").time.diff().dropna() > 0).all()
    extra = rows.drop(ticks_of(rows, machine).index)
    expected = np.arange(span, -fast / 2, -fast)
    disruptive = rows.dropna(subset="time_until_disrupt").shot.nunique()
    np.testing.assert_allclose(extra.time_until_disrupt, np.tile(expected, disruptive), atol=1e-6)


@both_machines
def test_gaps_and_noise_do_not_give_the_label_away(machine):
    ticks = ticks_of(campaign(machine, None), machine)
    ticks = ticks[ticks.groupby("shot").ip_prog.diff() == 0]
    doomed = ticks.time_until_disrupt.notna()
    for signal in ("ip", "q95", "n_e", "radiated_fraction"):
        shots = ticks[signal].groupby(ticks.shot)
        gaps = ticks[signal].isna()[shots.transform("count") > 0].groupby(doomed).mean()
        assert gaps[True] == pytest.approx(gaps[False], rel=0.3)
        steps = (shots.diff() / ticks[signal]).abs()
        early = steps[~(ticks.time_until_disrupt < 0.3)].groupby(doomed).median()
        assert early[True] == pytest.approx(early[False], rel=0.15)


@pytest.mark.parametrize(("machine", "minor_radius"), [("cmod", 0.22), ("d3d", 0.6)])
def test_density_agrees_with_the_greenwald_fraction(machine, minor_radius):
    rows = campaign(machine, 1000).query("abs(ip_prog) > 5e5").astype(float).dropna()
    limit = 1e20 * rows.ip.abs() / 1e6 / (np.pi * minor_radius**2)
    assert (rows.n_e / limit / rows.greenwald_fraction - 1).abs().median() < 0.01


def test_the_seed_alone_decides():
    first, again, other = (simulate_tokamak("cmod", 20, seed).to_pandas() for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [(("jet",), "cmod, d3d"), (("cmod", 9), "10 or more"), (("cmod", 20, -1), "0 or more")],
)
def test_mistakes_name_the_remedy(arguments, remedy):
    with pytest.raises(ForewarnError, match=remedy):
        simulate_tokamak(*arguments)
