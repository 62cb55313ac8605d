"""Weighted subsampling. Neighbouring slices are near copies, so a fit needs few of them."""

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.data.clock import armed_stretches
from forewarn.data.features import Features, feature_batches
from forewarn.data.scaling import Scaling
from forewarn.data.shots import Shots
from forewarn.models.task import Examples


def sample_rows(slices: Shots, budget: int, near: float, seed: int) -> tuple[Ints, Floats]:
    """At most `budget` rows, and how many slices each stands for.

    Slices within `near` of an event get up to 40% of the budget, other slices of disruptive shots
    up to 20%, and stable shots the rest. Each stratum is sampled evenly along its length.
    """
    if len(slices.time) <= budget:
        return np.arange(len(slices.time)), np.ones(len(slices.time))
    to_event = slices.time_to_event
    strata = [
        np.flatnonzero(mask) for mask in (to_event <= near, to_event > near, np.isnan(to_event))
    ]
    sizes = [min(len(strata[0]), 1 + 2 * budget // 5), min(len(strata[1]), 1 + budget // 5)]
    sizes.append(min(len(strata[2]), max(1, budget - sum(sizes))))

    generator = np.random.default_rng(seed)
    weight = np.zeros(len(to_event))
    for members, size in zip(strata, sizes, strict=True):
        if size:
            edges = np.arange(size + 1) * len(members) // size
            weight[members[generator.integers(edges[:-1], edges[1:])]] = np.diff(edges)
    rows = np.flatnonzero(weight)
    return rows, weight[rows]


def gather_examples(
    slices: Shots, rows: Ints, weight: Floats, tick: float, scaling: Scaling, features: Features
) -> Examples:
    x, filled = np.empty((0, 0), dtype=np.float32), 0
    stretches = armed_stretches(slices, tick)
    for batch in feature_batches(slices.values, stretches, scaling, features, rows):
        if not filled:
            x = np.empty((len(rows), batch.shape[1]), dtype=np.float32)
        x[filled : filled + len(batch)] = batch
        filled += len(batch)
    # Rounding restores the ties that float32 jitter breaks, and the floor keeps ln t finite.
    thousandths = np.maximum(np.rint(slices.time_to_end[rows] / tick * 1000), 100)
    shot = slices.shot_of_row[rows]
    return Examples(x, thousandths * tick / 1000, slices.disruptive[shot], weight, shot)
