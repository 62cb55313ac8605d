import numpy as np
import pytest

from forewarn.simulate.campaign import Route, plan_campaign
from forewarn.simulate.machines import MACHINES


def planned(machine):
    campaign = plan_campaign(MACHINES[machine], 30_000, np.random.default_rng(0))
    return campaign.precursors, ~np.isnan(campaign.disruption_time)


def test_a_quarter_of_cmod_disruptions_give_under_5_ms():
    precursors, disruptive = planned("cmod")
    assert np.mean(precursors.lead[disruptive, 0] <= 0.005) == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("machine", MACHINES)
def test_every_route_is_taken_and_some_stable_shots_have_near_misses(machine):
    precursors, disruptive = planned(machine)
    assert set(precursors.route[disruptive, 0]) == set(Route)
    assert not precursors.size[~disruptive, 0].any()
    assert 0.1 < precursors.size[~disruptive].any(axis=1).mean() < 0.5
