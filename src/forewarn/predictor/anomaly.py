"""Read-outs of the detectors that learn normal operation and flag what departs from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.data.features import Stage
from forewarn.data.filters import Despike, RunningAverages
from forewarn.predictor.readout import AnomalyReadout


@dataclass(frozen=True)
class Reconstruction(AnomalyReadout):
    """The network gives each feature's reconstruction minus its value.

    A channel's score is the mean square over its features. The risk is the root of their mean
    (`rms`) or the largest of them (`squared`).
    """

    kind = "reconstruction"
    channels: tuple[str, ...]
    error: str

    def start(self, tick: float) -> Stage:
        blocks = (-1, len(self.channels))
        return lambda raw: np.square(raw.reshape(len(raw), *blocks), dtype=np.float64).mean(axis=1)

    def risk(self, state: Floats) -> Floats:
        return np.sqrt(state.mean(axis=1)) if self.error == "rms" else state.max(axis=1)


@dataclass(frozen=True)
class Residuals(AnomalyReadout):
    """The network gives each reading's residual, then how far its prediction may be off.

    A magnet's score is the largest of its readings' `symptoms`, each over its allowance.
    """

    kind = "residuals"
    channels: tuple[str, ...]  # the magnets
    readings: Ints  # magnets × 3: where each one's residuals are
    time_constants: tuple[float, ...]  # ticks: quick, slow, and the run's baseline
    allowances: Floats  # symptoms × readings, in normal running

    @property
    def remembers(self) -> bool:
        return True

    def start(self, tick: float) -> Stage:
        measure = symptoms(self.time_constants, self.allowances.shape[1])

        def stage(raw: Floats) -> Floats:
            sizes, doubts = measure(raw)
            worst = np.fmax.reduce(sizes / (self.allowances[:, None] + doubts), initial=0.0)
            return worst[:, self.readings].max(axis=2)

        return stage

    def risk(self, state: Floats) -> Floats:
        return state.max(axis=1)


def symptoms(
    time_constants: tuple[float, ...], readings: int
) -> Callable[[Floats], tuple[Floats, Floats]]:
    """A stage that gives the size of each symptom, and the part that model error could explain.

    The symptoms are a quick and a slow departure from the run's baseline, a standing offset, and
    jitter. Both arrays are symptoms × ticks × readings.
    """
    despike = Despike(2 * readings)
    averages = RunningAverages(time_constants)
    jitter = RunningAverages(time_constants[1:2])
    ticks = 0

    def stage(raw: Floats) -> tuple[Floats, Floats]:
        nonlocal ticks
        steady = despike(raw)
        quick, slow, baseline = averages(steady)
        found = np.empty((4, *raw.shape), dtype=np.float32)
        found[0], found[1], found[2] = quick - baseline, slow - baseline, slow
        found[3] = steady - quick
        np.abs(found, out=found)
        sizes, doubts = found[..., :readings], found[..., readings:]
        doubts[2] = doubts[1]
        sizes[3] = jitter(sizes[3])[0]
        # Young averages are noisy, and the first two samples cannot be despiked.
        age = ticks + np.arange(len(raw))[:, None]
        sizes *= np.minimum(age / (2 * time_constants[1]), 1)
        ticks += len(raw)
        return sizes, doubts

    return stage
