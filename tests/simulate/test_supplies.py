import numpy as np
import pandas as pd
import pytest

from forewarn.simulate.faults import Fault, draw_fault
from forewarn.simulate.magnets import build_magnets
from forewarn.simulate.supplies import log_run

MAGNETS = build_magnets(2)
SECONDS, PACE = 300, 0.1


def change_from(fault):
    """The same run with and without the fault, noise and all, less the trip."""
    faulty, healthy = (
        pd.DataFrame(log_run(MAGNETS, 0, SECONDS, PACE, cause, np.random.default_rng(0)))
        for cause in (fault, None)
    )
    return (faulty - healthy).iloc[:-1].fillna(0)


def step_in(name, **effects):
    step = np.arange(SECONDS) > 100
    magnet = list(MAGNETS.names).index(name)
    return Fault(magnet, 100, **{effect: size * step for effect, size in effects.items()})


@pytest.mark.parametrize("seed", range(15))
def test_a_fault_shows_after_its_onset_and_never_before(seed):
    fault = draw_fault(MAGNETS, SECONDS, np.random.default_rng(seed))
    change = change_from(fault)
    # Rounding may tip a rare reading over a converter's step.
    assert (change.iloc[: fault.onset + 1] != 0).to_numpy().mean() < 1e-3
    # A fault may be smaller than the noise, but it always moves the magnet's own readings.
    assert (change.filter(like=MAGNETS.names[fault.magnet]).iloc[-20:] != 0).mean().max() > 0.2


def test_every_kind_of_magnet_fails():
    rng = np.random.default_rng(0)
    failed = [draw_fault(MAGNETS, SECONDS, rng).magnet for _ in range(40)]
    assert set(MAGNETS.kind[failed]) == set("HVQS")


def test_heat_comes_with_a_lag_and_raises_the_voltage():
    change = change_from(step_in("S1A:Q2", warming=0.5))
    warmer = change["S1A:Q2:MagTempAI"]
    assert 0 < warmer[102] < 0.3 * warmer[290]
    assert change["S1A:Q2:OutVoltageAI"][290] > 0.1
    assert not change.filter(like="CurrentAI").to_numpy().any()


def test_orbit_feedback_spreads_an_error_to_correctors_of_that_plane():
    moved = change_from(step_in("S1A:H2", field=0.1)).filter(like="CurrentAI").iloc[-1].abs() > 0.02
    assert {name.split(":")[1][0] for name in moved.index[moved]} == {"H"}
    assert len({name.split(":")[0] for name in moved.index[moved]}) > 1
