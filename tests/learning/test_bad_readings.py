import numpy as np
import pytest
from generated import noise_shots
from hypothesis import given
from hypothesis import strategies as st

import forewarn
from forewarn.episodes import Episodes
from forewarn.learning.scaling import fit_scaling

NAN = np.nan


def one_shot(values):
    values = np.array(values, dtype=np.float32)
    time, ids = np.arange(len(values), dtype=float), np.array(["1"])
    return Episodes(ids, np.array([0, len(time)]), np.array([NAN]), time, values, ())


def scaled(scaling, values):
    values = np.array(values, np.float32).reshape(len(values), -1)
    return scaling.step(scaling.start(values.shape[1], 1.0), values)


@pytest.fixture(scope="module")
def scaling():
    noise = np.random.default_rng(0).normal(size=(5000, 1))
    noise[::400] = -9999
    return fit_scaling(one_shot(noise), "standard", safeguards=True)


@pytest.mark.parametrize("method", ["standard", "robust"])
def test_scaling_copes_with_densities_constants_and_empty_columns(method):
    slices = one_shot([[1e20, 7, NAN], [3e20, 7, NAN], [NAN, 7, NAN]])
    plain, guarded = (fit_scaling(slices, method, it)(slices.values) for it in (False, True))
    np.testing.assert_allclose(plain[:2, :2], [[-1, 0], [1, 0]], atol=1e-6)
    assert guarded[1, 0] - guarded[0, 0] == pytest.approx(1.3, abs=0.1)
    assert not guarded[:, 1].any()


def test_wild_readings_do_not_move_the_scale(scaling):
    assert (scaling.center[0], scaling.scale[0]) == pytest.approx((0, 1), abs=0.05)


@pytest.mark.parametrize("place", [0, 1, 4])
def test_one_spike_is_not_believed(scaling, place):
    assert abs(scaled(scaling, np.insert(np.ones(6), place, 1e5))).max() < 1.1


def test_a_precursor_that_spans_decades_rises_all_the_way_and_a_leap_waits_one_tick(scaling):
    growing = np.geomspace(0.1, 1e5, 25)
    np.testing.assert_array_equal(scaled(scaling, growing)[:, 0], scaling(np.float32(growing))[0])
    assert (np.diff(scaled(scaling, growing)[:, 0]) > 0).all()
    assert (scaled(scaling, [0, 0, 500, 500, 500])[:, 0] > 10).tolist() == [0, 0, 0, 1, 1]


@given(st.lists(st.sampled_from([NAN, 0, 1, -50, 1e9]), min_size=1))
def test_it_gives_the_same_whole_or_tick_by_tick(scaling, values):
    memory = scaling.start(1, 1.0)
    single = [scaling.step(memory, np.float32([[value]])) for value in values]
    np.testing.assert_array_equal(np.concatenate(single), scaled(scaling, values))


@pytest.mark.parametrize("model", ["cph", "dsm", "rf", "hazard", "threshold"])
def test_a_few_placeholders_or_spikes_cost_a_model_little(model):
    table = noise_shots(shots=400, gaps=0.02)
    table["c"] += 4 * (1 - table.time_until_disrupt / 0.3).clip(0, 1).fillna(0)
    generator, signals = np.random.default_rng(1), list("abcd")
    hit = generator.random((len(table), 4)) < 0.002
    spikes = generator.choice([-1, 1], hit.shape) * 10 ** generator.uniform(2, 6, hit.shape)

    def auroc(wild):
        spoilt = table.assign(**table[signals].mask(hit, wild))
        return forewarn.fit(spoilt, model, trials=0, settings={"model.slices": 4000}).scores[
            "test/auroc_50ms"
        ]

    clean = auroc(table[signals])
    assert clean > 0.8
    assert min(auroc(-9999), auroc(spikes)) > clean - 0.03


def test_a_declared_code_is_missing_in_the_saved_predictor_too():
    table = noise_shots(shots=40)
    result = forewarn.fit(table, "cph", trials=0, settings={"dataset.missing_values": [7]})
    coded, empty = (result.predict(table.assign(a=it)).risk for it in (7.0, NAN))
    np.testing.assert_array_equal(coded, empty)
