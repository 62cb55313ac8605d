"""`departure` with the magnets' physics: what each supply's own current leaves unexplained.

A magnet's heat balance is T + τ · dT/dt = water + gain · I², and its voltage follows its current
and its temperature. Lobach and Borland (arXiv:2405.18321) likewise predicted temperatures from
currents. The balance holds whatever came before, so a warm-up needs no example in training. The
water is what a half-sector's magnets have in common. A hunting regulator heats nothing, so the
current's ripple counts as one more reading.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PositiveFloat

from forewarn import magnets
from forewarn.arrays import Bools, Floats, Ints
from forewarn.models.model import Model
from forewarn.models.responses import (
    LEVELS,
    Responses,
    allowances,
    least_sizes,
    mean_of,
    usual_sizes,
)
from forewarn.models.task import Fit, Task
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.departures import BLOCK, JITTER, OFFSET, Departures
from forewarn.predictor.features import Features, HeatBalance
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.predictor.scaling import MUTED
from forewarn.predictor.slices import armed_stretches

AVERAGING = 240.0  # s, of the balance's terms: about a magnet's own thermal time
AVERAGING_TICKS = (4, 48)  # the least and the most
SPREAD = 0.25  # of a weight, between magnets of one family
ACROSS_RUNS = 0.2  # the weight of a run's mean in the fit: the flow of water differs between runs
ALIKE = 4  # neighbouring means that share their errors, and so count as one
RIPPLE = "ripple"
RIPPLE_SPAN = 40.0  # s, in which even a slowly hunting current turns round
RIPPLE_TICKS = (4, 8)
SCALES = 3  # the longest one's baseline reaches back 3 hours at 5 s
ONE_SIDED = 1.3  # ripple and jitter have longer upper tails than a residual
OFTEN_STILL = 1.5  # a despiked temperature often repeats, so its jitter has a longer tail yet
FEW_TICKS = 1.5  # the first scale has the most levels, and the longest tails
UNSEEN = 1.4  # for a scale that the runs are too short to show, over the scale before
FEW_OFFSETS = 2.0  # a run shows only one offset, so their usual size is poorly known
FEWEST_SHARING = 4  # magnets, for those in the middle to stand for their water


class Supply(Model):
    gives_survival = False
    feature_kinds = ("heating",)
    model_error: PositiveFloat  # the share of a predicted change that may be wrong

    @classmethod
    def make_features(cls, kind: str, clocking: Clocking, limit: float) -> Features:
        currents, sensors = (
            len(magnets.of_quantity(clocking.signals, it))
            for it in (magnets.CURRENT, magnets.TEMPERATURE)
        )
        span = int(np.clip(round(RIPPLE_SPAN / clocking.tick), *RIPPLE_TICKS))
        return HeatBalance(currents, sensors, (_averaging(clocking.tick),), span)

    def fit(self, task: Task) -> Fit:
        names, responses = _layout(task.signals)
        families = np.unique([name.split(":", 1)[-1] for name in names], return_inverse=True)[1]
        waters, ripples = _waters(names), np.char.endswith(names, RIPPLE)
        responses = _fitted(responses, task, families, waters, ripples)
        model = _graph(responses, waters, self.model_error, task.train.x)
        network = OnnxNetwork(model)
        least = least_sizes(
            task.train, np.where(ripples, responses.drives[:, 0], responses.readings)
        )
        usual = np.maximum(_pooled(usual_sizes(network, task, len(names)), families), least)
        allowed = allowances(network, task, usual, adapts=False)
        allowed[0] *= FEW_TICKS
        for scale in _unseen_scales(task):
            allowed[scale] = np.maximum(allowed[scale], UNSEEN * allowed[scale - 1])
        allowed[:, JITTER] *= ONE_SIDED
        allowed[..., ripples] *= ONE_SIDED
        allowed[:, JITTER, np.char.endswith(names, magnets.TEMPERATURE)] *= OFTEN_STILL
        allowed[:, OFFSET] *= FEW_OFFSETS
        owners = tuple(dict.fromkeys(map(magnets.magnet_of, names)))
        owner = np.array(list(map(magnets.magnet_of, names)))
        members = np.array([np.resize(np.flatnonzero(owner == it), 3) for it in owners])
        readout = Departures(owners, members, usual, allowed, LEVELS, adapts=False)
        return Fit(network, lambda: model, readout)


def _averaging(tick: float) -> float:
    return float(np.clip(AVERAGING / tick, *AVERAGING_TICKS))


def _layout(signals: tuple[str, ...]) -> tuple[list[str], Responses]:
    """Each reading's name, and where it and its two drives are among the features."""
    place = {name: index for index, name in enumerate(signals)}
    currents = magnets.of_quantity(signals, magnets.CURRENT)
    sensors = len(magnets.of_quantity(signals, magnets.TEMPERATURE))
    ripples, terms = len(signals), len(signals) + len(currents)
    rows = {}
    for current, name in enumerate(currents):
        magnet = magnets.magnet_of(name)
        rows[f"{magnet}:{RIPPLE}"] = (ripples + current, current, current)
        sensor = place.get(f"{magnet}:{magnets.TEMPERATURE}", current)
        if sensor != current:
            balance = (terms + sensor, terms + current, terms + sensor + sensors)
            rows[f"{magnet}:{magnets.TEMPERATURE}"] = balance
        if (voltage := f"{magnet}:{magnets.VOLTAGE}") in place:
            rows[voltage] = (place[voltage], current, sensor)
    table = np.array(list(rows.values()))
    zeros = np.zeros((len(rows), 2), np.float32)
    return list(rows), Responses(table[:, 0], table[:, 1:], zeros, zeros[:, 0])


def _waters(names: list[str]) -> list[Ints]:
    """The temperatures that share their water. Small half-sectors are taken together."""
    heated = np.flatnonzero(np.char.endswith(names, magnets.TEMPERATURE))
    halves = [magnets.half_sector_of(names[it]) for it in heated]
    _, half, sizes = np.unique(halves, return_inverse=True, return_counts=True)
    half[sizes[half] < FEWEST_SHARING] = -1
    groups = (heated[half == it] for it in np.unique(half))
    return [it for it in groups if len(it) >= FEWEST_SHARING]


def _fitted(
    responses: Responses, task: Task, families: Ints, waters: list[Ints], ripples: Bools
) -> Responses:
    """Least squares, twice: each magnet alone, then drawn towards its family's median.

    One magnet's current may vary too little to tell its weights.
    """
    moves = _moves(task)
    alone = np.setdiff1d(np.flatnonzero(~ripples), [it for water in waters for it in water])
    groups = [*waters, *alone[:, None]]
    weights, prior = np.zeros((2, *responses.weights.shape))
    for strength in (0.0, 1.0):
        for group in groups:
            target, drives = moves[:, responses.readings[group]], moves[:, responses.drives[group]]
            weights[group] = _least_squares(target, drives, prior[group], weights[group], strength)
        for family in np.unique(families):
            prior[families == family] = np.median(weights[families == family], axis=0)
    fitted = replace(responses, weights=weights.astype(np.float32))
    return replace(fitted, offset=mean_of(fitted.residuals(task.train.x)))


def _moves(task: Task) -> Floats:
    """The features' means over a few minutes, less their run's; then the runs', less their mean.

    The noise of single ticks would bias every time constant downwards.
    """
    within, across = [], []
    size = max(1, round(2 * _averaging(task.tick) / task.train.weight.mean()))
    starts = np.flatnonzero(np.diff(task.train.shot, prepend=-1, append=-1))
    for first, stop in pairwise(starts):
        run = np.ma.masked_invalid(task.train.x[first:stop].astype(np.float64))
        parts = np.array_split(run, max(1, len(run) // size))
        means = np.ma.stack([_mean_if_mostly_seen(it) for it in parts])
        across.append(means.mean(axis=0))
        within.append(means - across[-1])
    runs = np.ma.stack(across)
    return np.ma.concatenate([*within, ACROSS_RUNS * (runs - runs.mean(axis=0))]).filled(np.nan)


def _mean_if_mostly_seen(rows: Floats) -> Floats:
    return np.ma.masked_where(2 * np.ma.count(rows, axis=0) <= len(rows), rows.mean(axis=0))


def _least_squares(
    target: Floats, drives: Floats, prior: Floats, before: Floats, strength: float
) -> Floats:
    """The weights of readings whose mean residual, if there are several, is their water.

    With `strength`, each is drawn to its `prior` as far as the errors of the fit `before` allow.
    """
    rows, count = target.shape
    seen = ~np.isnan(target + drives.sum(axis=2))
    target, drives = np.where(seen, target, 0), np.where(seen[..., None], drives, 0)
    share = (count > 1) / np.maximum(seen.sum(axis=1, keepdims=True), 1)

    def own(values: Floats) -> Floats:
        return seen * (values - share * values.sum(axis=1, keepdims=True))

    flat = drives.reshape(rows, -1)
    normal = flat.T @ flat * np.kron(np.eye(count), np.ones((2, 2))) - flat.T @ (flat * share)
    error = own(target - (drives * before).sum(axis=2))
    noise = (error**2).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    pull = (strength * ALIKE * noise[:, None] / ((SPREAD * prior) ** 2 + 1e-30)).ravel()
    pull += 1e-6 * normal.diagonal() + 1e-30
    right = (drives * own(target)[..., None]).sum(axis=0).ravel() + pull * prior.ravel()
    return np.linalg.solve(normal + np.diag(pull), right).reshape(count, 2)


def _unseen_scales(task: Task) -> list[int]:
    """Those at which no run lasts for half a baseline, so that none shows how far levels drift."""
    longest = np.diff(armed_stretches(task.train.slices, task.tick)).max()
    return [it for it in range(1, SCALES) if longest < BLOCK ** (it + 1) * LEVELS / 2]


def _pooled(usual: Floats, families: Ints) -> Floats:
    """At least the family's median: of thousands of readings, some were quiet by chance."""
    for family in np.unique(families):
        members = usual[..., families == family]
        typical = np.ma.median(np.ma.masked_invalid(members), axis=-1, keepdims=True)
        usual[..., families == family] = np.maximum(members, typical.filled(np.nan))
    # A residual is nearly white noise, which gives the scales that short runs cannot show.
    usual = usual[:SCALES]
    for scale in range(1, SCALES):
        least = usual[scale - 1] / BLOCK**0.5
        least[OFFSET] = usual[scale - 1, OFFSET]  # no averaging shrinks it
        usual[scale] = np.fmax(usual[scale], least)
    return np.nan_to_num(np.maximum(usual, 1e-6), nan=MUTED)


def _graph(responses: Responses, waters: list[Ints], model_error: float, x: Floats) -> bytes:
    """Each water is the mean of the middle half of its residuals, which one fault cannot pull far.

    A median would pass on the noise of whichever sensor lies in the middle.
    """
    count, widest = len(responses.readings), max(map(len, waters), default=1)
    members, water = np.full((len(waters) + 1, widest), -1), np.full(count, len(waters))
    for index, group in enumerate(waters):
        members[index, : len(group)], water[group] = group, index
    steps = [
        ("Gather", ["difference", "members"], "gathered"),
        ("Add", ["gathered", "padding"], "sharing"),
        ("IsNaN", ["sharing"], "missing"),
        ("Where", ["missing", "lowest", "sharing"], "filled"),
        ("TopK", ["filled", "widest"], "falling order"),
        ("Where", ["missing", "zero", "half"], "halves"),
        ("ReduceSum", ["halves", "last_axis"], "middle"),
        ("Unsqueeze", ["middle", "last_axis"], "middles"),
        ("Sub", ["ranks", "middles"], "from_middle"),
        ("Abs", ["from_middle"], "distance"),
        ("Mul", ["middles", "half"], "quarter"),
        ("Greater", ["distance", "quarter"], "outer"),
        ("Where", ["outer", "zero", "falling"], "inner"),
        ("Where", ["outer", "zero", "one"], "counted"),
        ("ReduceSum", ["inner", "last_axis"], "total"),
        ("ReduceSum", ["counted", "last_axis"], "count"),
        ("Div", ["total", "count"], "mean"),
        ("Less", ["middle", "fewest"], "too_few"),
        ("Where", ["too_few", "otherwise", "mean"], "waters"),
        ("Gather", ["waters", "water"], "common"),
        ("Sub", ["difference", "common"], "own"),
        ("Add", ["driven", "common"], "explained"),
        ("Sub", ["explained", "typical"], "change"),
        ("Mul", ["change", "model_error"], "doubt"),
    ]
    constants: dict[str, ArrayLike] = {
        "members": members,
        "padding": np.where(members < 0, np.nan, 0),
        "water": water,
        "widest": [widest],
        "last_axis": [2],
        "lowest": -np.inf,
        "zero": 0.0,
        "half": 0.5,
        "one": 1.0,
        "ranks": np.arange(widest) + 0.5,
        "fewest": (FEWEST_SHARING - 1) / 2,
        "otherwise": [*[np.nan] * len(waters), 0.0],
        "typical": mean_of(x[:, responses.readings]) - responses.offset,
        "model_error": model_error,
    }
    return responses.graph(steps, constants, x.shape[1])
