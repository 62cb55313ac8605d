"""Finding the quench, and cutting shots so that their ends tell nothing."""

import numpy as np
import pandas as pd
import pytest
from currents import MACHINES, whole_shots
from sklearn.metrics import roc_auc_score

import forewarn


def labelled(frame, **options):
    return forewarn.label(frame, details=True, **options)


def drawn(*corners, step=0.002, shot=1):
    """A shot of 1 MA, in straight lines between (time, share) corners."""
    times, shares = zip(*corners, strict=True)
    time = np.arange(0, times[-1] + step / 2, step).round(6)
    noise = np.random.default_rng(shot).normal(0, 0.003, len(time))
    ip = 1e6 * (np.interp(time, times, shares) + noise)
    return pd.DataFrame({"shot": shot, "time": time, "ip": ip})


RISE = ((0, 0), (0.3, 1))
STABLE = (*RISE, (1.5, 1), (2, 0), (2.2, 0))


def found_beside_a_stable_shot(shot, **options):
    return labelled(pd.concat([shot, drawn(*STABLE, shot=2)]), **options).shots.iloc[0]


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(("noise", "faults"), [(0, False), (0.01, True)])
def test_the_defaults_suit_any_machine(machine, noise, faults):
    frame, truth = whole_shots(machine, 60, noise, faults)
    found = labelled(frame)
    shots, disruptive = found.shots, truth.quench == "flattop"
    assert ((shots.quench == "flattop") == disruptive).all()
    assert (shots.quench == truth.quench).mean() >= 0.95
    assert (shots.quench_time - truth.spike)[disruptive].abs().max() < 3 * MACHINES[machine].step
    assert (shots.kept_to < truth.fall)[disruptive].all()
    times = (found.frame.time + found.frame.time_until_disrupt).groupby(found.frame.shot).max()
    np.testing.assert_allclose(times, shots.quench_time.where(disruptive), atol=1e-9)
    assert not (found.frame.time_until_disrupt <= 0).any()


def test_units_signs_and_the_order_of_rows_change_nothing():
    frame = whole_shots("spherical", 20)[0]
    other = frame.assign(Ip_MA=-frame.ip / 1e3, time=frame.time * 1e3).drop(columns="ip")
    found = labelled(other.sample(frac=1, random_state=0), columns={"ip": "Ip_MA"}, time_unit="ms")
    names = ["shot", "quench", "quench_time", "kept_from", "kept_to"]
    pd.testing.assert_frame_equal(found.shots[names], labelled(frame).shots[names], atol=1e-6)


@pytest.mark.parametrize(
    ("corners", "quench", "time", "doubt"),
    [
        ([(1, 1), (1.01, 0.4)], "flattop", 1, "ends in the quench"),
        ([(1, 1), (1.002, 0)], "flattop", 1, ""),
        ([(1, 1)], "unknown", None, "ends at full current"),
        ([(1, 1), (1.004, 1.1)], "unknown", None, "ends at full current"),
        ([(1.5, 1), (1.7, 0.6)], "none", None, ""),
        # A plateau of runaway electrons.
        ([(1, 1), (1.01, 0.6), (1.3, 0.55), (1.31, 0), (2, 0)], "flattop", 1, "survives"),
        # A minor disruption, a dropout, and a glitch long after the plasma.
        ([(1, 1), (1.01, 0.6), (1.1, 1), *STABLE[2:]], "none", None, ""),
        ([(1, 1), (1.002, 0), (1.05, 0), (1.052, 1), *STABLE[2:]], "none", None, ""),
        ([*STABLE[2:], (2.202, 1), (2.22, 1), (2.222, 0), (20, 0)], "none", None, ""),
        # An overshoot does not make the flattop look like a ramp-down.
        ([(0.35, 1.4), (0.5, 1), (1.5, 1), (1.51, 0), (2, 0)], "flattop", 1.5, ""),
        ([(1, 1), (1.2, 0.6), (1.8, 0.6), (1.81, 0), (2, 0)], "ramp-down", 1.8, "lower flattop"),
        ([(1.5, 1), (1.62, 0), (2, 0)], "flattop", 1.5, "slow for a quench"),
        ([(1.5, 1), (1.68, 0), (2, 0)], "none", None, "fast for a ramp-down"),
        # A long pulse's ramp-down is a small share of it.
        ([(60, 1), (61, 0), (62, 0)], "none", None, ""),
        ([(60, 1), (60.02, 0), (62, 0)], "flattop", 60, ""),
    ],
)
def test_odd_endings(corners, quench, time, doubt):
    shot = found_beside_a_stable_shot(drawn(*RISE, *corners))
    assert shot.quench == quench
    assert shot.quench_time == pytest.approx(time or np.nan, abs=0.005, nan_ok=True)
    assert doubt in shot.doubt
    assert bool(doubt) == bool(shot.doubt)
    assert np.isnan(shot.kept_to) == (quench == "unknown")


def test_a_shot_whose_end_cannot_be_seen_is_left_out():
    shot = drawn(*RISE, (1, 1), (1.01, 0), (2, 0))
    hidden = shot[~shot.time.between(0.9, 1.3)]
    assert found_beside_a_stable_shot(hidden).doubt == "the flattop ends in a gap"
    brief = shot.assign(ip=shot.ip.mask(shot.time.between(0.99, 1.02)))
    assert found_beside_a_stable_shot(brief).doubt == "a gap at the quench"
    for dud in (drawn((0, 0), (2, 0)), shot.assign(ip=0), shot.assign(ip=np.nan), shot[:3]):
        assert found_beside_a_stable_shot(dud).doubt.startswith("no plasma")
    with pytest.raises(forewarn.ForewarnError, match=r"ends at full current \(1\). Export ip"):
        forewarn.label(shot[shot.time < 1])


def test_the_user_may_say_how_slow_a_quench_can_be():
    shot = drawn(*RISE, (1.5, 1), (1.62, 0), (2, 0))
    assert found_beside_a_stable_shot(shot, quench_time="20ms").quench == "none"


def ends(frame):
    """The AUROC of some numbers that describe each shot's first or last rows."""
    size = frame.ip.abs().groupby(frame.shot)
    last, earlier = (size.nth(row).to_numpy() for row in (-1, -5))
    numbers = {"level": last / size.quantile(0.9), "slope": last / earlier, "start": size.first()}
    disruptive = frame.groupby("shot").time_until_disrupt.count() > 0
    return disruptive, {name: roc_auc_score(disruptive, it) for name, it in numbers.items()}


@pytest.mark.parametrize("early_ramp_down", [0, 0.5])
def test_no_shots_end_gives_its_class_away(early_ramp_down):
    frame, truth = whole_shots("reactor", 240, 0.003, early_ramp_down=early_ramp_down)
    kept = forewarn.label(frame)
    assert set(kept) == {*frame, "time_until_disrupt"}
    disruptive, aurocs = ends(kept)
    shots = kept.groupby("shot")
    for name, values in {"ramping": shots.ramping.max(), "asked": shots.programme.last()}.items():
        aurocs[name] = roc_auc_score(disruptive, values)
    assert aurocs == pytest.approx(dict.fromkeys(aurocs, 0.5), abs=0.1)
    # Stable shots keep their flattop, or false alarms would be undercounted.
    stable = frame.shot.isin(truth.shot[truth.quench != "flattop"])
    whole = (frame.programme == 1)[stable].sum()
    assert (kept.programme == 1)[kept.time_until_disrupt.isna()].sum() > 0.9 * whole


def test_the_output_trains_and_signals_that_know_nothing_score_at_chance():
    kept = forewarn.label(whole_shots("spherical", 500, 0.003, early_ramp_down=0.3)[0])
    assert forewarn.fit(kept, "hazard", trials=0).scores["test/auroc_10ms"] < 0.62


def test_mast_labels_agree_with_the_logbook(real_data):
    found = labelled(real_data / "mast/uncut.parquet")
    shots = found.shots.merge(pd.read_csv(real_data / "mast/logbook.csv"))
    flattop = shots[shots.quench == "flattop"]
    assert ((flattop.quench_time - flattop.plasma_end_time).abs() <= 0.015).mean() >= 0.95
    assert flattop.mentions_disruption.sum() >= 39
    assert list(ends(found.frame)[1].values()) == pytest.approx([0.5] * 3, abs=0.06)
    report = forewarn.inspect(found.frame)
    assert {leak["leaks"] for leak in report["leaks"].values()} == {"no"}
    assert "disruption outside flattop" not in report["dropped"].values()
