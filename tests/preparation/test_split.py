import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forewarn.episodes import Episodes
from forewarn.models.sampling import sample_rows
from forewarn.preparation.split import TEST, TRAIN, VAL, assign_parts, class_counts
from forewarn.settings.config import Split


def campaign(count, length=2):
    events = np.where(np.arange(count) % 5 == 0, (length - 1) * 0.02, np.nan)
    time = np.tile(np.arange(length) * 0.02, count)
    ids, offsets = np.arange(count).astype(str), np.arange(count + 1) * length
    return Episodes(ids, offsets, events, time, np.zeros((len(time), 1), np.float32), ("a",))


def test_the_split_is_stratified_and_blind_to_order():
    shots = campaign(1000)
    parts = assign_parts(shots, Split())
    counts = class_counts(shots.disruptive, parts)
    assert [tuple(count.values()) for count in counts.values()] == [
        (120, 480),
        (40, 160),
        (40, 160),
    ]
    order = np.random.default_rng(0).permutation(1000)
    assert (assign_parts(shots.take(order), Split()) == parts[order]).all()
    assert (assign_parts(shots, Split(seed=1)) != parts).mean() > 0.4


def test_added_shots_move_few_others():
    before, after = (assign_parts(campaign(count), Split()) for count in (1000, 1100))
    assert (before != after[:1000]).mean() < 0.03


def test_the_chronological_split_trains_on_the_past():
    parts = assign_parts(campaign(100), Split("chronological"))
    assert parts.tolist() == [TRAIN] * 60 + [VAL] * 20 + [TEST] * 20


@pytest.mark.parametrize("faults", [1, 2, 3, 4, 7, 26])
def test_detectors_halve_the_faults_and_never_choose_on_a_supervised_test_run(faults):
    shots = campaign(5 * faults)
    halves, supervised = (assign_parts(shots, Split(), it) for it in (False, True))
    assert np.bincount(halves[shots.disruptive]).tolist() == [0, faults // 2, faults - faults // 2]
    assert (halves[supervised == TEST] == TEST).all()
    assert (halves[supervised == VAL] == VAL).all()


@given(st.lists(st.booleans(), min_size=3, max_size=40), st.sampled_from(["hash", "chronological"]))
def test_a_run_that_tests_supervised_models_tests_detectors_too(faults, method):
    shots = campaign(len(faults))
    shots.event_time[:] = np.where(faults, 0.02, np.nan)
    halves, supervised = (assign_parts(shots, Split(method), it) for it in (False, True))
    assert (halves[supervised == TEST] == TEST).all()
    assert (halves[(supervised == VAL) & shots.disruptive] == VAL).all()
    assert not (halves[shots.disruptive] == TRAIN).any()


def test_a_sample_keeps_slices_near_events_and_weighs_as_much_as_the_whole():
    slices = campaign(200, length=100)
    rows, weight = sample_rows(slices, 3000, near=0.39, seed=0)
    assert len(rows) == 3000
    assert set(np.flatnonzero(slices.time_to_event <= 0.39)) <= set(rows)
    stable = np.isnan(slices.time_to_event)
    assert (weight[stable[rows]].sum(), weight.sum()) == (stable.sum(), len(stable))
