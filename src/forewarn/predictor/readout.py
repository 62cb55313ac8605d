"""What every read-out offers: from a network's raw numbers to risk and, for some, more."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from forewarn.arrays import Floats
from forewarn.errors import ForewarnError
from forewarn.predictor.stage import Memory


class Readout(ABC):
    """A stage from raw numbers to a `state` for each tick, which the other methods take."""

    kind: ClassVar[str]
    gives_survival: ClassVar[bool] = False  # and so an RMST
    scores_channels: ClassVar[bool] = False  # its state is then a score for each of `channels`
    reconstructs: ClassVar[bool] = False  # its raw numbers are then errors of the features
    channels: tuple[str, ...]

    @property
    def remembers(self) -> float:
        """How far back, in s, the ticks lie on which a state depends."""
        return 0.0

    @property
    def variants(self) -> dict[str, Self]:
        """By name, the ways in which the same state can give a risk. Its own comes first."""
        return {"score": self}

    def start(self, width: int, tick: float) -> Memory:
        return Memory()

    def step(self, memory: Memory, raw: Floats) -> Floats:
        return raw.astype(np.float64)

    @abstractmethod
    def risk(self, state: Floats) -> Floats:
        """Never negative."""

    def survival(self, state: Floats, times: Floats) -> Floats:
        """S(t | x), as ticks × times."""
        raise ForewarnError("This model gives a risk, but no survival function. Use `predict`.")

    def rmst(self, state: Floats) -> Floats:
        """∫ S dt from 0 to the model's limit."""
        return np.full(len(state), np.nan)

    def drivers(self, scores: Floats, most: int = 3) -> tuple[str, ...]:
        """The channels with the highest of one tick's scores, if it scores channels."""
        if not self.scores_channels:
            return ()
        return tuple(self.channels[index] for index in np.argsort(-scores, kind="stable")[:most])
