"""Counting lone wild readings."""

from collections import Counter
from typing import Any

import numpy as np

from forewarn.arrays import Floats
from forewarn.episodes import Episodes
from forewarn.predictor.filters import median_of

BLOCK_VALUES = 100_000  # that are looked at together, to spare memory
SPIKE = 20  # interquartile ranges from both of its neighbours


def spikes(slices: Episodes) -> dict[str, dict[str, Any]]:
    """For each signal that has some: how many, and the commonest or else the largest."""
    found: dict[str, dict[str, Any]] = {}
    values, shot = slices.values, slices.shot_of_row
    if len(values) < 3:
        return found
    spread = quantile_range(values, 0.25)
    limit, block = np.where(spread > 0, SPIKE * spread, np.inf), BLOCK_VALUES // len(spread) + 1
    places = []
    for start in range(0, len(values) - 2, block):
        own = values[start : start + block + 2]
        with np.errstate(over="ignore"):
            apart = np.abs(own[1:-1] - median_of(own[1:-1], own[:-2], own[2:]))
        places.append(np.flatnonzero(apart > limit) + start * len(spread))
    rows, columns = np.divmod(np.concatenate(places), len(spread))
    inside = shot[rows] == shot[rows + 2]
    for column in np.unique(columns[inside]):
        counts = Counter(values[rows[inside & (columns == column)] + 1, column].tolist())
        value = max(counts, key=lambda it: (counts[it], abs(it)))
        found[slices.signals[column]] = {"count": counts.total(), "example": float(f"{value:.7g}")}
    return found


def quantile_range(values: Floats, tail: float) -> Floats:
    """Of each column, from this quantile to its opposite, on a sample of the rows."""
    some = np.sort(values[:: len(values) // 2000 + 1], axis=0)  # NaN sorts last
    places = np.outer([tail, 1 - tail], (~np.isnan(some)).sum(axis=0)).astype(int)
    low, high = np.take_along_axis(some, places, axis=0)
    return high - low
