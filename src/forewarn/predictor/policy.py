"""From a model's outputs to what the machine should do."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.episodes import Episodes


@dataclass(frozen=True)
class Policy:
    """The alarm fires at the first risk above the threshold, and stays on until the shot ends."""

    threshold: float

    def fires(self, risk: Any) -> Any:
        """For one risk, or for an array of them."""
        return risk > self.threshold

    def first_alarms(self, slices: Episodes, risk: Floats) -> Ints:
        """The row of each shot's first alarm, or the number of rows where it has none."""
        fired = np.append(np.flatnonzero(self.fires(risk)), len(risk))
        first = fired[fired.searchsorted(slices.offsets[:-1])]
        return np.where(first < slices.offsets[1:], first, len(risk))
