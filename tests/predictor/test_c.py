"""The contract between each stage's Python and its C: the same outputs, from clean code."""

import re
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from predictor.compiled import (
    BUILDS,
    assert_same,
    built,
    call,
    in_c,
    in_python,
    samples_of,
    spoilt,
)
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import FORMAT_1
from torch import nn

import forewarn
from forewarn.api.arguments import config_of
from forewarn.api.fit import problem_in_memory
from forewarn.predictor.chain import Chain
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.features import Multiscale, Window
from forewarn.predictor.gate import Gate
from forewarn.predictor.health import Health
from forewarn.predictor.policy import Plan, Policy, Trigger
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.predictor.scaling import Scaling
from forewarn.predictor.stand_ins import StandIns
from forewarn.predictor.storage import READOUTS
from forewarn.simulate.tokamak import simulate_tokamak

TIMES = (0, 0.03, 0.2, 1.2)  # of the two triggers; the last is beyond the knots
FEW_TREES = {"model.rounds": 15, "model.alarm_rounds": 15, "model.epochs": 3}


class Activations(nn.Sequential):
    def __init__(self, inputs):
        kinds = (nn.ReLU, nn.Tanh, nn.ELU, nn.GELU, nn.LeakyReLU, nn.SiLU, nn.SELU, nn.ReLU6)
        layers = [part for kind in kinds for part in (kind(), nn.Linear(6, 6))]
        super().__init__(nn.Linear(inputs, 6), *layers, nn.BatchNorm1d(6), nn.Linear(6, 1))


@cache
def table():
    return simulate_tokamak("cmod", 150).to_pandas()


def fitted(model, settings=None, data=None, dataset="cmod", alarm_trees=False):
    data = table() if data is None else data
    settings = {"model.slices": 3000, **(settings or {})}
    config = config_of(data, None, settings, None, dataset=dataset, model=model)
    fitter = problem_in_memory(config, data).fitter
    with mock.patch("forewarn.models.hazard.CLEAR_GAIN", -1 if alarm_trees else 1):
        fit = fitter.fit({})
    chain = fitter.finished(replace(fitter.chain(fit), network=OnnxNetwork(fit.export())))
    assert bool(getattr(chain.readout, "alarm_share", 0)) == alarm_trees
    return Predictor(chain, fitter.policy(chain), {})


def changed(predictor, hold=0.0, **clocking):
    chain = predictor.chain
    chain = replace(chain, hold=hold, clocking=replace(chain.clocking, **clocking))
    return replace(predictor, chain=chain)


def lifted(predictor):
    lifts = tuple(np.geomspace(0.5, 4, len(predictor.chain.lifts)).tolist())
    return replace(predictor, chain=replace(predictor.chain, lifts=lifts, hold=0.02))


def on_logs(predictor):
    """With a clock that gathers readings, lets them expire, and adds up two of them."""
    signals = predictor.chain.clocking.inputs
    inputs, sums = (*signals, "ip_prog"), dict.fromkeys(signals, 1) | {signals[-1]: 2}
    ages = tuple(2 + place % 3 for place in range(len(inputs)))
    logs = {"inputs": inputs, "sums": sums, "longest_ages": ages, "gathers": True}
    return changed(predictor, **logs, gate=None, health=None, polarity=())


MODELS = {
    "cph": lambda: changed(fitted("cph"), missing_values=(-9999.0, 1.5)),
    "dcph": lambda: changed(fitted("dcph", {"model.width": 41}), hold=0.04),
    "dsm": lambda: fitted("dsm", {"model.scaling": "robust"}),
    "lognormal dsm": lambda: fitted("dsm", {"model.family": "lognormal", "model.width": 20}),
    "rf": lambda: fitted("rf", {"model.trees": 25, "model.scaling": "none"}),
    "km": lambda: fitted("km", {"model.trees": 12, "model.features": "multiscale"}),
    "hazard": lambda: fitted("hazard", FEW_TREES),
    "alarmed hazard": lambda: lifted(fitted("hazard", FEW_TREES, alarm_trees=True)),
    "threshold": lambda: changed(fitted("threshold"), gate=Gate("ip", least=5e5, most=1e6)),
    "logs": lambda: on_logs(fitted("cph")),
    "logs on change": lambda: changed(
        on_logs(fitted("cph")), on_change=("li", "q95", "ip_prog"), averages={"ip": 1, "kappa": 4}
    ),
    "failed fits": lambda: changed(fitted("cph"), zero_is_missing=("li", "q95", "kappa")),
    **{
        f"format 1 {name}": lambda name=name: forewarn.load(FORMAT_1 / name)
        for name in ("cph", "dsm", "hazard", "km")
    },
}
OWN_MODELS = {
    "extra trees": lambda: fitted(ExtraTreesClassifier(10, max_depth=8)),
    "boosting": lambda: fitted(HistGradientBoostingClassifier(max_iter=10)),
    "logistic": lambda: fitted(make_pipeline(StandardScaler(), PCA(20), LogisticRegression())),
    "perceptron": lambda: fitted(MLPClassifier(30, tol=0.01)),
    "discriminant": lambda: fitted(LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)),
    "torch": lambda: fitted(Activations, {"model.epochs": 3}),
}


def eventful(predictor, samples, two_actions):
    """With thresholds that only some shots reach, so that a wrong decision would show."""
    readout, rows = predictor.chain.readout, []
    two_actions = two_actions and readout.gives_survival
    for sample, shot in zip(samples, samples[:, 0].cumsum(), strict=True):
        if sample[0]:
            stream = predictor.stream()
        if (step := stream.step(sample[2], sample[3:])).armed:
            curve = readout.survival(stream.state, np.array(TIMES))[0] if two_actions else TIMES
            rows.append((shot, step.risk, curve[0] - curve[1], curve[2] - curve[3]))
    peaks = (np.unique(it) for it in pd.DataFrame(rows).groupby(0).max().T.to_numpy())
    alarm, mitigate, ramp_down = (float(it[len(it) // 2 - 1 :][:2].mean()) for it in peaks)
    plan = Plan(Trigger(*TIMES[2:], ramp_down), Trigger(*TIMES[:2], mitigate), "ramp_down")
    policy = replace(predictor.policy, threshold=alarm, plan=plan if two_actions else None)
    return replace(predictor, policy=policy)


def hold_to_contract(predictor, shots, folder, builds, two_actions=True):
    healthy = samples_of(shots, predictor.signals)
    eventful(predictor, healthy, two_actions).save(folder, c=True)
    predictor = forewarn.load(folder)
    samples = np.concatenate([healthy, spoilt(healthy, predictor.chain.clocking)])
    expected = in_python(predictor, samples)
    for name in ("alarm", "trusted", "armed", "bad_time"):
        assert set(expected[name]) == {0, 1}, name
    assert set(expected.action) == ({0, 1, 2} if predictor.policy.plan else {0, 2})
    assert expected.risk.nunique() > 50

    for build in builds:
        found, size = in_c(build, folder, samples)
        assert_same(found, expected)
    sheet = (folder / "forewarn_sheet.txt").read_text()
    assert re.search(rf"the caller owns +{size:,}\n", sheet)
    selftest = built("clang -O0", folder, *folder.glob("*.c"))
    assert call(selftest).stdout.startswith(b"Passed")


@pytest.mark.parametrize("name", [*MODELS, *OWN_MODELS])
def test_c_equals_python_on_healthy_and_spoilt_shots(name, tmp_path):
    shots = table()[table().shot.isin(table().shot.unique()[:11])]
    two_actions = name not in ("dcph", "rf", "hazard", "format 1 dsm")
    # Every model meets both compilers and the sanitizers. These few hold nearly every line of C.
    builds = BUILDS if name in ("alarmed hazard", "dsm", "km", "logs") else BUILDS[::3]
    hold_to_contract((MODELS | OWN_MODELS)[name](), shots, tmp_path / "c", builds, two_actions)


@pytest.mark.parametrize("model", ["hazard", "km", "dsm"])
def test_c_equals_python_on_real_shots(model, real_data, tmp_path):
    mast = pd.read_parquet(real_data / "mast/shots.parquet")
    numbers = mast.shot.unique()
    settings = {"hazard": FEW_TREES, "km": {"model.trees": 20}}.get(model)
    predictor = fitted(model, settings, mast[mast.shot.isin(numbers[::3])], None, model == "hazard")
    shots = mast[mast.shot.isin(numbers[1::20])]
    hold_to_contract(predictor, shots, tmp_path / "c", BUILDS[:1])


def test_no_saved_constant_is_unknown_to_the_c():
    """So a new field of a stage fails here until it has its C, even if no model above sets it."""
    folder = Path(forewarn.__file__).with_name("predictor")
    texts = [file.read_text() for file in (*folder.rglob("*.jinja"), folder / "c/source.py")]
    words = set(re.findall(r"\w+", re.sub(r"/\*[^{]*?\*/", "", " ".join(texts))))
    readouts = [it for it in READOUTS if it.gives_survival]
    stages = (Chain, Clocking, Gate, Health, Scaling, Window, Multiscale, StandIns, Policy, Plan)
    unknown = {it.name for stage in (*stages, Trigger, *readouts) for it in fields(stage)} - words
    through_methods = "farthest fit_window longest_ages longest_jump missing_after spare unused"
    assert unknown <= {*through_methods.split(), "shortest", "stale_after"}  # two for reports only
