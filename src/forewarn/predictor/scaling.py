"""Putting signals on one scale, by statistics of the training slices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.arrays import Bools, Floats

# The scale of a signal that training could learn nothing from. It then always reads as 0, where its
# real values would meet untrained weights.
MUTED = 1e38


@dataclass(frozen=True)
class Scaling:
    center: Floats
    scale: Floats
    farthest: float = 1e6  # scaled values are cut off here, so that none overflows

    def __call__(self, values: Floats) -> Floats:
        low, high, center, scale = self._in_float32
        return (np.minimum(np.maximum(values, low), high) - center) / scale

    @property
    def muted(self) -> Bools:
        return self.scale >= MUTED

    @cached_property
    def _in_float32(self) -> list[Floats]:
        reach = self.farthest * self.scale
        rows = (self.center - reach, self.center + reach, self.center, self.scale)
        return [row.clip(-1e38, 1e38).astype(np.float32)[None] for row in rows]


def fit_scaling(values: Floats, method: str) -> Scaling:
    """By mean and deviation (`standard`), median and interquartile range (`robust`), or `none`."""
    center, scale = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for index, column in enumerate(values.T):
        seen = column[~np.isnan(column)].astype(np.float64)  # a density squared overflows float32
        if not len(seen):
            scale[index] = MUTED
        elif method == "standard":
            center[index], scale[index] = seen.mean(), seen.std() if np.ptp(seen) else MUTED
        elif method == "robust":  # for detectors, to which a constant's first change is news
            low, center[index], high = np.percentile(seen, [25, 50, 75])
            scale[index] = high - low or (seen.std() if np.ptp(seen) else 1.0)
    return Scaling(center, scale)
