"""Slow random drift, which both simulated machines have."""

import numpy as np
from scipy.signal import lfilter

from forewarn.arrays import Floats


def wander(shape: tuple[int, ...], memory: float, rng: np.random.Generator) -> Floats:
    """Ornstein–Uhlenbeck series of unit variance along the last axis. `memory` is in steps."""
    keep = np.exp(-1 / memory)
    kicks = rng.normal(size=shape)
    kicks[..., 1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], kicks)
