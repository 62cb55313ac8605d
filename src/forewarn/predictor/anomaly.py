"""Read-outs of the detectors that learn normal operation and flag what departs from it."""

from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Floats
from forewarn.data.features import Stage
from forewarn.predictor.readout import AnomalyReadout


@dataclass(frozen=True)
class Reconstruction(AnomalyReadout):
    """The network gives each channel's reconstruction minus its value, and the score is its square.

    The risk is their root mean (`rms`) or the largest of them (`squared`).
    """

    kind = "reconstruction"
    channels: tuple[str, ...]
    error: str

    def start(self, tick: float) -> Stage:
        return lambda raw: raw.astype(np.float64) ** 2

    def risk(self, state: Floats) -> Floats:
        return np.sqrt(state.mean(axis=1)) if self.error == "rms" else state.max(axis=1)
