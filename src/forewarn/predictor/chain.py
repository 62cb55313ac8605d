"""From clocked slices to risk: scaling, features, network, read-out and hold time."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.data.clock import Clocking, armed_stretches
from forewarn.data.features import Features, Stage, feature_batches
from forewarn.data.scaling import Scaling
from forewarn.data.shots import Shots
from forewarn.predictor.readout import Readout, SurvivalReadout

Network = Callable[[Floats], Floats]
BATCH = 1024  # slices whose working arrays fit in the processor's cache


@dataclass(frozen=True)
class Chain:
    clocking: Clocking
    scaling: Scaling
    features: Features
    network: Network
    readout: Readout
    hold: float = 0.0  # s for which the risk must stay above a threshold

    @property
    def has_survival(self) -> bool:
        return isinstance(self.readout, SurvivalReadout)

    def raw(self, slices: Shots, rows: Ints | None = None) -> Floats:
        """The network's outputs, which are the costly part and serve any read-out setting."""
        stretches = self._stretches(slices)
        batches = feature_batches(slices.values, stretches, self.scaling, self.features, rows)
        return np.concatenate([self.network(batch) for batch in batches])

    def state(self, slices: Shots, raw: Floats | None = None) -> Floats:
        raw = self.raw(slices) if raw is None else raw
        if not self.readout.remembers:
            return self.readout.start(self.clocking.tick)(raw)
        return self._by_stretch(lambda: self.readout.start(self.clocking.tick), raw, slices)

    def risk(self, slices: Shots, state: Floats) -> Floats:
        risk = self.readout.risk(state)
        return self._by_stretch(self.start_hold, risk, slices) if self.hold else risk

    def rmst(self, state: Floats, rows: Bools | None = None) -> Floats:
        """NaN outside `rows`, and everywhere for a model with no survival function."""
        rmst = np.full(len(state), np.nan)
        if isinstance(self.readout, SurvivalReadout):
            wanted = np.arange(len(state)) if rows is None else np.flatnonzero(rows)
            for start in range(0, len(wanted), BATCH):
                batch = wanted[start : start + BATCH]
                rmst[batch] = self.readout.rmst(state[batch])
        return rmst

    def start_hold(self) -> Stage:
        """The running minimum over the hold time, which is 0 until that time has passed."""
        history: Floats = np.zeros(round(self.hold / self.clocking.tick))

        def stage(risk: Floats) -> Floats:
            nonlocal history
            series = np.concatenate((history, risk))
            windows = np.ndarray((len(risk), len(history) + 1), float, series, strides=(8, 8))
            history = series[len(risk) :]
            return windows.min(axis=1)

        return stage

    def _stretches(self, slices: Shots) -> Ints:
        return armed_stretches(slices, self.clocking.tick)

    def _by_stretch(self, start: Callable[[], Stage], values: Floats, slices: Shots) -> Floats:
        parts = []
        for first, stop in pairwise(self._stretches(slices).tolist()):
            stage = start()
            parts += [
                stage(values[row : min(row + BATCH, stop)]) for row in range(first, stop, BATCH)
            ]
        return np.concatenate(parts)


def first_alarms(slices: Shots, risk: Floats, threshold: float) -> Ints:
    """The row of each shot's first alarm, or the number of rows where it has none."""
    fired = np.append(np.flatnonzero(risk > threshold), len(risk))
    first = fired[fired.searchsorted(slices.offsets[:-1])]
    return np.where(first < slices.offsets[1:], first, len(risk))
