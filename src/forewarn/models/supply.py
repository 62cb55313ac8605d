"""Each supply's temperature and voltage, predicted from its own current's history.

After Lobach and Borland (arXiv:2405.18321), who did this for temperatures. Cooling water and
warm-up move many magnets together, so the residuals' commonest patterns are removed as well. One
magnet's fault is no such pattern, and stays. A hunting regulator heats nothing, so the current's
ripple counts as one more reading.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.optimize import nnls
from sklearn.utils.extmath import randomized_svd

from forewarn import magnets
from forewarn.arrays import Floats, Ints
from forewarn.models.export import graph, nodes_of
from forewarn.models.model import Model
from forewarn.models.task import Fit, Task
from forewarn.predictor.anomaly import Residuals, start_symptoms, symptoms
from forewarn.predictor.clock import Clocking
from forewarn.predictor.features import Features, Heating
from forewarn.predictor.runtime import OnnxNetwork

THERMAL_LAGS = (40, 120, 360, 1080)  # s
NOISE_TICKS = 2000
GAIN_SPREAD = 0.15  # expected between magnets of one family
BASELINE = 2400.0  # s
WELL_KNOWN = 3  # patterns that every run shows; the rarer ones may be off by `pattern_error`
RIPPLE = "ripple"
RIPPLE_ALLOWANCE = 3.0  # orbit feedback makes ripple come in bursts


class Supply(Model):
    gives_survival = False
    feature_kinds = ("heating",)
    patterns: NonNegativeFloat  # how many to remove, as a share of the readings
    model_error: PositiveFloat  # the share of a predicted change that may be wrong
    pattern_error: PositiveFloat  # the same, of a change that the patterns explain
    quick: PositiveFloat  # s
    slow: PositiveFloat

    @classmethod
    def make_features(cls, kind: str, clocking: Clocking, limit: float) -> Features:
        currents = magnets.of_quantity(clocking.signals, magnets.CURRENT)
        return Heating(len(currents), tuple(lag / clocking.tick for lag in THERMAL_LAGS))

    def fit(self, task: Task) -> Fit:
        x, runs = task.train.x, task.train.shot
        currents = magnets.of_quantity(task.signals, magnets.CURRENT)
        place = {magnets.magnet_of(name): index for index, name in enumerate(currents)}
        # The features hold the currents, then the readings, then the averages of heating.
        names = [*task.signals[len(place) :], *(f"{magnet}:{RIPPLE}" for magnet in place)]
        columns = slice(len(place), len(place) + len(names))
        readings = x[:, columns]
        averages = np.arange(len(place) + len(names), x.shape[1], len(place))
        owner = np.array([place[magnets.magnet_of(name)] for name in names])
        heated, ripples = (np.char.endswith(names, it) for it in (magnets.TEMPERATURE, RIPPLE))
        families = np.unique([name.split(":", 1)[-1] for name in names], return_inverse=True)[1]

        # A temperature follows the averages of the current's square, and the rest the current.
        drives = owner[:, None] + heated[:, None] * averages
        water = np.median(_centred(readings[:, heated]), axis=1) if heated.sum() > 2 else 0 * runs
        responses = _fit_responses(x, readings - np.outer(water, heated), drives, families, runs)
        noise = _noise(task, columns)
        residual = np.nan_to_num(readings - _predicted(responses, x)) / noise * ~ripples
        patterns = _patterns(residual, runs, round(self.patterns * (~ripples).sum()), task.seed)

        network = OnnxNetwork(_graph(responses, noise, patterns, self, len(place), x.shape[1]))
        constants = tuple(max(it / task.tick, 1.0) for it in (self.quick, self.slow, BASELINE))
        allowances = _allowances(network, task, constants, families)
        allowances[:, ripples] *= RIPPLE_ALLOWANCE
        members = [np.resize(np.flatnonzero(owner == index), 3) for index in range(len(place))]
        readout = Residuals(tuple(place), np.array(members), constants, allowances)
        return Fit(network, lambda: network.model, readout)


@dataclass(frozen=True)
class Responses:
    """Reading r is predicted as offset[r] + Σₖ weights[r, k] · features[drives[r, k]]."""

    drives: Ints
    weights: Floats
    offset: Floats


def _centred(values: Floats) -> Floats:
    return np.nan_to_num(values - _mean(values))


def _mean(values: Floats) -> Floats:
    seen = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    return (np.nansum(values, axis=0, dtype=np.float64) / seen).astype(np.float32)


def _noise(task: Task, readings: slice) -> Floats:
    """From the change between ticks, less the largest changes, which are real."""
    changes: list[Floats] = []
    for batch in chain.from_iterable(task.inputs.series(task.train.slices)):
        changes.append(np.diff(batch[:, readings], axis=0))
        if sum(map(len, changes)) >= NOISE_TICKS:
            break
    steps = np.sort(np.abs(np.concatenate(changes)), axis=0)  # NaN sorts last
    noise = _mean(steps[: max(1, len(steps) * 98 // 100)])
    return np.maximum(noise, max(float(np.median(noise)) / 100, 1e-9))


def _predicted(responses: Responses, x: Floats) -> Floats:
    return sum(
        (
            x[:, drive] * weight
            for drive, weight in zip(responses.drives.T, responses.weights.T, strict=True)
        ),
        start=responses.offset,
    )


def _fit_responses(
    x: Floats, readings: Floats, drives: Ints, families: Ints, runs: Ints
) -> Responses:
    """One magnet's current varies too little to tell its lags, so a family of magnets shares them.

    Each magnet then has its own gain, drawn towards the family's as far as its data is weak.
    """
    step = len(x) // 1500 + 1
    x, readings = x[::step], readings[::step]
    weights = np.zeros(drives.shape, dtype=np.float32)
    for family in np.unique(families):
        members = families == family
        inputs, target = _centred(x[:, drives[members]]), _centred(readings[:, members])
        flat = inputs.reshape(-1, drives.shape[1]).astype(np.float64)
        shape = nnls(flat, target.ravel().astype(np.float64))[0]  # more current never cools
        expected = inputs @ shape
        error = target - expected
        # A run's samples share their errors, so a run counts as a few independent ones.
        doubt = (error**2).sum(axis=0) / (3 * len(np.unique(runs))) / GAIN_SPREAD**2
        gain = 1 + (expected * error).sum(axis=0) / ((expected**2).sum(axis=0) + doubt + 1e-30)
        weights[members] = gain[:, None] * shape
    predicted = _predicted(Responses(drives, weights, np.zeros(len(drives), np.float32)), x)
    return Responses(drives, weights, _mean(readings - predicted))


def _patterns(residual: Floats, runs: Ints, count: int, seed: int) -> Floats:
    """The main directions in which the residuals move within a run, as patterns × readings."""
    blocks = []
    for run in np.unique(runs):
        within = _centred(residual[runs == run])
        starts = np.arange(0, len(within), 4)  # averaged, so that noise makes no pattern
        blocks.append(np.add.reduceat(within, starts))
    moves = np.concatenate(blocks)
    if count < 1:
        return np.zeros((1, residual.shape[1]), dtype=np.float32)
    return randomized_svd(moves, min(count, *moves.shape), random_state=seed)[2]


def _allowances(
    network: OnnxNetwork, task: Task, constants: tuple[float, ...], families: Ints
) -> Floats:
    """Each symptom's usual size in each family, on runs that the fit has not seen."""
    squares, counts = np.zeros((2, 4, len(families)))
    for stretch in task.inputs.series(task.validation.slices):
        memory = start_symptoms(constants, 2 * len(families))
        for batch in stretch:
            sizes = symptoms(memory, network(batch))[0][:, ::3]
            squares += np.nansum(sizes**2, axis=1)
            counts += (~np.isnan(sizes)).sum(axis=1)
    own = squares / np.maximum(counts, 1)
    usual = np.stack(
        [np.median(own[:, families == it], axis=1) for it in range(families.max() + 1)]
    )
    return np.sqrt((own + usual.T[:, families]) / 2 + 1e-6)


def _graph(
    responses: Responses, noise: Floats, patterns: Floats, params: Supply, first: int, inputs: int
) -> bytes:
    steps = [
        ("Gather", ["features", "drives"], "driving"),
        ("Mul", ["driving", "weights"], "terms"),
        ("ReduceSum", ["terms", "last_axis"], "driven"),
        ("Gather", ["features", "readings"], "reading"),
        ("Sub", ["reading", "offset"], "shifted"),
        ("Sub", ["shifted", "driven"], "difference"),
        ("Div", ["difference", "noise"], "residual"),
        ("IsNaN", ["residual"], "missing"),
        ("Where", ["missing", "zero", "residual"], "filled"),
        ("MatMul", ["filled", "to_patterns"], "amounts"),
        ("MatMul", ["amounts", "patterns"], "common"),
        ("Sub", ["residual", "common"], "own"),
        ("Mul", ["driven", "model_error"], "model_doubt"),
        ("MatMul", ["amounts", "pattern_error"], "pattern_doubt"),
        ("Add", ["model_doubt", "pattern_doubt"], "doubt"),
        ("Concat", ["own", "doubt"], "raw"),
    ]
    nodes = nodes_of(steps, Gather={"axis": 1}, Concat={"axis": 1}, ReduceSum={"keepdims": 0})
    numbers = {
        "weights": responses.weights,
        "offset": responses.offset,
        "noise": noise,
        "zero": [0],
        "to_patterns": patterns.T,
        "patterns": patterns,
        "model_error": params.model_error / noise,
        "pattern_error": params.pattern_error
        * patterns
        * (np.arange(len(patterns)) >= WELL_KNOWN)[:, None],
    }
    places = {
        "drives": responses.drives,
        "readings": first + np.arange(len(noise)),
        "last_axis": [2],
    }
    constants = {name: np.array(value, dtype=np.float32) for name, value in numbers.items()}
    return graph(
        nodes, constants | {k: np.array(v, dtype=np.int64) for k, v in places.items()}, inputs
    )
