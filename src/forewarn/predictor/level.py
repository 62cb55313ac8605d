"""The read-out of a threshold on one signal."""

from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Floats
from forewarn.durations import duration_text
from forewarn.predictor.readout import Readout


def squash(value: Floats) -> Floats:
    """Into (0, 1), with tails so slow that different values never tie, as a sigmoid's would."""
    return 0.5 + 0.5 * value / (1 + np.abs(value))


@dataclass(frozen=True)
class Level(Readout):
    """The network gives one signal: scaled, signed and smoothed. The fields only say which."""

    kind = "level"
    signal: str
    sign: int
    smoothing: float  # s; 0 for the reading itself

    def risk(self, state: Floats) -> Floats:
        return squash(state[:, 0])

    def __str__(self) -> str:
        smoothed = f", averaged over {duration_text(float(f'{self.smoothing:.2g}'))}"
        return (
            f"{'high' if self.sign > 0 else 'low'} {self.signal}{smoothed * bool(self.smoothing)}"
        )
