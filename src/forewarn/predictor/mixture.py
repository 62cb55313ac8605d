"""The read-out of Deep Survival Machines: a mixture of Weibull or log-normal lifetimes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from forewarn.arrays import Floats
from forewarn.predictor.readout import Readout
from forewarn.predictor.stage import Memory

LARGEST_LOCATION = 40.0
LARGEST_LOG_SPREAD = 3.0


@dataclass(frozen=True)
class Mixture(Readout):
    """The network gives k logits, k locations μ and k values of ln σ.

    With z = (ln t − μ) / σ, a component's survival is exp(−e^z) (Weibull) or Φ(−z) (log-normal).
    """

    kind = "mixture"
    gives_survival = True
    family: str
    limit: float
    horizon: float
    largest: tuple[float, ...] = (300.0, LARGEST_LOCATION, LARGEST_LOG_SPREAD)  # of the three

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        highest = np.array(self.largest)[:, None]
        return -highest, highest

    def step(self, memory: Memory, raw: Floats) -> Floats:
        """Weights, locations and spreads."""
        lowest, highest = self._bounds
        state = np.minimum(np.maximum(raw.reshape(len(raw), 3, -1), lowest), highest)
        odds, spread = state[:, 0], state[:, 2]
        np.exp(spread, out=spread)
        np.exp(odds, out=odds)
        odds /= np.add.reduce(odds, axis=1, keepdims=True)
        return state

    def risk(self, state: Floats) -> Floats:
        return self._failed(state, math.log(self.horizon))

    def survival(self, state: Floats, times: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            failed = [self._failed(state, log_time) for log_time in np.log(times)]
        return np.maximum(1 - np.stack(failed, axis=1), 0)

    def rmst(self, state: Floats) -> Floats:
        """T · S(T) plus the partial mean E[t; t < T], for each component in closed form."""
        weight, location, spread = state[:, 0], state[:, 1], state[:, 2]
        z = (math.log(self.limit) - location) / spread
        if self.family == "weibull":
            # The lower incomplete gamma function, which already holds the first term. Below
            # z = −25 a component surely survives, so holding z there changes nothing.
            z = np.maximum(z, -25.0)
            reached = special.gammainc(spread, np.exp(np.minimum(z, 700.0)))
            mean = special.gamma(1.0 + spread) * reached * np.exp(math.log(self.limit) - z * spread)
        else:
            partial = np.exp(location + spread**2 / 2 + special.log_ndtr(z - spread))
            mean = self.limit * special.ndtr(-z) + partial
        return np.vecdot(weight, mean)

    def _failed(self, state: Floats, log_time: float) -> Floats:
        z = (log_time - state[:, 1]) / state[:, 2]
        if self.family == "weibull":
            return -np.vecdot(state[:, 0], np.expm1(-np.exp(np.minimum(z, 700.0))))
        return np.vecdot(state[:, 0], special.ndtr(z))
