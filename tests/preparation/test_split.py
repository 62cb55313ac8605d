from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from generated import precursor_shots
from hypothesis import given
from hypothesis import strategies as st

import forewarn
from forewarn import ForewarnError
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


def test_the_chronological_split_tests_on_each_machines_latest_shots():
    machines = np.repeat(["cmod", "east"], [80, 20])
    shots = campaign(100)
    shots = replace(shots, ids=machines + ":" + shots.ids, group=machines)
    parts = assign_parts(shots, Split("chronological"))
    assert parts[:80].tolist() == [TRAIN] * 48 + [VAL] * 16 + [TEST] * 16
    assert parts[80:].tolist() == [TRAIN] * 12 + [VAL] * 4 + [TEST] * 4


def test_groups_stay_whole_for_a_detector_too():
    shots = replace(campaign(120), group=np.repeat(np.arange(12), 10).astype(str))
    parts = assign_parts(shots, Split("grouped"), faults_train=False).reshape(12, 10)
    assert (parts == parts[:, :1]).all()
    assert set(parts[:, 0]) == {TRAIN, VAL, TEST}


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


def split_of(table, **split):
    settings = {"split" if key == "method" else f"split.{key}": it for key, it in split.items()}
    return forewarn.fit(table, "threshold", settings=settings).split


def test_the_shares_can_be_set():
    parts = assign_parts(campaign(1000), Split(shares=(0.5, 0.1, 0.4)))
    assert np.bincount(parts).tolist() == [500, 100, 400]
    with pytest.raises(ForewarnError, match="shares"):
        split_of(precursor_shots(shots=40), shares=[0.9, 0.2, 0.2])


@pytest.mark.parametrize("told_by", ["a named column", "run_day", "dated ids"])
def test_the_grouped_split_keeps_each_group_in_one_part(told_by):
    table = precursor_shots(shots=120)
    table["shot"] = 1120601001 + table.shot // 6 * 1000 + table.shot % 6
    column = {"a named column": "scenario", "run_day": "run_day"}.get(told_by)
    group = table.shot // (2000 if column else 1000)
    split = split_of(
        table.assign(**{column: group} if column else {}),
        method="grouped",
        column=column if column == "scenario" else None,
    )
    groups = [set(group[table.shot.astype(str).isin(ids)]) for ids in split.values()]
    assert sum(map(len, groups)) == group.nunique()
    assert [len(ids) for ids in split.values()] == pytest.approx([72, 24, 24], abs=6)


@pytest.fixture
def two_machines():
    table = precursor_shots(shots=80)
    return table.assign(machine=np.where(table.shot < 40, "cmod", "east"), shot=table.shot % 40)


def test_a_listed_machine_gives_zero_shot_and_few_shot_tests(two_machines):
    zero = split_of(two_machines, method="listed", test=["east"])
    assert zero["test"] == [f"east:{shot}" for shot in range(40)]
    assert (len(zero["train"]), len(zero["val"])) == (30, 10)
    few = split_of(two_machines, method="listed", test=["east"], train=["cmod", "east:1", "east:2"])
    assert set(zero["test"]) - set(few["test"]) == {"east:1", "east:2"}
    assert {"east:1", "east:2"} <= set(few["train"])


def test_lists_may_be_files_and_their_mistakes_are_named(empty_folder):
    table = precursor_shots(shots=40)
    Path("test.txt").write_text("0\n1\n2\n3\n")
    lists = {"method": "listed", "test": "test.txt", "val": [4, 5]}
    split = split_of(table, **lists, train=list(range(6, 30)))
    assert (split["test"], split["val"], len(split["train"])) == (list("0123"), list("45"), 24)
    with pytest.raises(ForewarnError, match="names 3 in two lists"):
        split_of(table, **lists, train=[3, 6])
    with pytest.raises(ForewarnError, match="names 99, which the data has as no shot"):
        split_of(table, **lists, train=[99])
