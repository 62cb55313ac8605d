"""Causal running averages at several time constants, for a whole shot or a single tick."""

from functools import lru_cache

import numpy as np

from forewarn.arrays import Floats

BLOCK = 32  # ticks that one matrix product handles


class RunningAverages:
    """Exponentially weighted means of the values seen so far; NaN before the first.

    Dividing by the weight seen makes a young average the plain mean, with no start-up transient.
    """

    def __init__(self, time_constants: tuple[float, ...], signals: int) -> None:
        self.weights, self.decay = _kernels(time_constants)
        self.sums = np.zeros((len(time_constants), 1, 2 * signals))  # of values, then of weights

    def __call__(self, values: Floats) -> Floats:
        """Ticks × signals in; time constants × ticks × signals out."""
        seen = ~np.isnan(values)
        terms = np.concatenate((np.where(seen, values, 0.0), seen), axis=1, dtype=np.float64)
        sums = np.empty((len(self.sums), *terms.shape))
        for start in range(0, len(terms), BLOCK):
            block = terms[start : start + BLOCK]
            size = len(block)
            part = self.weights[:, :size, :size] @ block + self.decay[:, :size] * self.sums
            sums[:, start : start + size] = part
            self.sums = part[:, -1:]
        signals = values.shape[1]
        weight = sums[..., signals:]
        return sums[..., :signals] / np.where(weight, weight, np.nan)


@lru_cache
def _kernels(time_constants: tuple[float, ...]) -> tuple[Floats, Floats]:
    """The recursion s = a·s + x with a = exp(−1/τ), unrolled over one block. τ is in ticks."""
    keep = np.exp(-1 / np.array(time_constants))[:, None, None]
    lag = np.arange(BLOCK)[:, None] - np.arange(BLOCK)
    return np.tril(keep ** np.abs(lag)), keep ** (lag[:, :1] + 1)
