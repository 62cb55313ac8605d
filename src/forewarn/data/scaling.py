"""Putting signals on one scale, by statistics of the training slices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.arrays import Floats

FARTHEST = 1e6  # scaled values are cut off here, so that a wild reading overflows nothing


@dataclass(frozen=True)
class Scaling:
    center: Floats
    scale: Floats

    def __call__(self, values: Floats) -> Floats:
        low, high, center, scale = self._in_float32
        return (np.minimum(np.maximum(values, low), high) - center) / scale

    @cached_property
    def _in_float32(self) -> list[Floats]:
        reach = FARTHEST * self.scale
        rows = (self.center - reach, self.center + reach, self.center, self.scale)
        return [row.clip(-1e38, 1e38).astype(np.float32)[None] for row in rows]


def fit_scaling(values: Floats, method: str) -> Scaling:
    """By mean and deviation (`standard`), median and interquartile range (`robust`), or `none`."""
    center, scale = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for index, column in enumerate(values.T if method != "none" else ()):
        seen = column[~np.isnan(column)].astype(np.float64)  # a density squared overflows float32
        if not len(seen):
            continue
        center[index], spread = seen.mean(), seen.std() if np.ptp(seen) else 0.0
        if method == "robust":
            low, center[index], high = np.percentile(seen, [25, 50, 75])
            spread = high - low or spread
        scale[index] = spread or 1.0
    return Scaling(center, scale)
