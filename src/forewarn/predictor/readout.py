"""What every read-out offers: from a network's raw numbers to risk and, for some, more."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from forewarn.arrays import Floats
from forewarn.data.features import Stage


class Readout(ABC):
    kind: ClassVar[str]

    @property
    def remembers(self) -> bool:
        """Whether a state depends on earlier ticks."""
        return False

    def start(self, tick: float) -> Stage:
        """A stage from raw numbers to the `state` that the other methods take, a row a tick.

        It serves one armed stretch, and takes it whole or by ticks.
        """
        return lambda raw: raw.astype(np.float64)

    @abstractmethod
    def risk(self, state: Floats) -> Floats:
        """Never negative."""


class SurvivalReadout(Readout):
    @abstractmethod
    def survival(self, state: Floats, times: Floats) -> Floats:
        """S(t | x), as ticks × times."""

    @abstractmethod
    def rmst(self, state: Floats) -> Floats:
        """∫ S dt from 0 to the model's limit."""


class AnomalyReadout(Readout):
    """Its state is one score for each of its `channels`."""

    channels: tuple[str, ...]

    def drivers(self, scores: Floats, most: int = 3) -> tuple[str, ...]:
        """The channels with the highest of one tick's scores."""
        return tuple(self.channels[index] for index in np.argsort(-scores, kind="stable")[:most])
