"""Scaled slices to feature vectors.

Each kind's `start` gives a stage that remembers one armed stretch, and takes it whole or by ticks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import ClassVar

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.data.filters import Despike, RunningAverages
from forewarn.data.scaling import Scaling

Stage = Callable[[Floats], Floats]
RESOLUTION = 2.0**-20  # of the multi-scale features
BATCH_VALUES = 1_000_000  # about how many feature values exist at a time


@dataclass(frozen=True)
class Window:
    """The latest slices side by side, oldest first, and zeros before arming."""

    kind: ClassVar[str] = "window"
    slices: int = 10

    def start(self, signals: int) -> Stage:
        history = np.zeros((self.slices - 1, signals), dtype=np.float32)

        def stage(scaled: Floats) -> Floats:
            nonlocal history
            rows = zero_where_unseen(np.concatenate((history, scaled)))
            history = rows[len(scaled) :]
            # Overlapping views of the same rows: nothing is copied until a batch needs it.
            shape = (len(scaled), self.slices * signals)
            return np.ndarray(shape, np.float32, rows, strides=(4 * signals, 4))

        return stage


@dataclass(frozen=True)
class Present:
    """The present slice alone. Missing readings stay NaN."""

    kind: ClassVar[str] = "present"

    def start(self, signals: int) -> Stage:
        return lambda scaled: scaled


@dataclass(frozen=True)
class Multiscale:
    """Each signal's level, and how it departs from the shot's own past.

    With x the signal, m its despiked value and a₁ … aₙ running averages of m, the features are a₁,
    aₙ, (x, a₁ … aₙ₋₁) − aₙ, (x, a₁ … aₙ₋₂) − (a₁ … aₙ₋₁), and the slowest average of |x − m|.
    """

    kind: ClassVar[str] = "multiscale"
    time_constants: tuple[float, ...]  # ticks, rising

    def start(self, signals: int) -> Stage:
        despike = Despike(signals)
        averages = RunningAverages(self.time_constants)
        mixing = _mixing(len(self.time_constants))

        def stage(scaled: Floats) -> Floats:
            steady = despike(scaled)
            means = averages(np.concatenate((steady, np.abs(scaled - steady)), axis=1))
            levels = np.concatenate((scaled[None], means[..., :signals], means[-1:, :, signals:]))
            # Rounding keeps a steady signal at exactly zero, however the ticks are batched.
            steps = np.rint(mixing @ levels.transpose(1, 0, 2)).astype(np.float32)
            return zero_where_unseen(steps.reshape(len(scaled), -1) * RESOLUTION)

        return stage


@cache
def _mixing(averages: int) -> Floats:
    """From x, its averages and its noise to the features, in steps of the resolution."""
    *levels, noise = np.eye(averages + 2)
    departures = [level - levels[-1] for level in levels[:-1]]
    trends = [faster - slower for faster, slower in pairwise(levels[:-1])]
    return np.array([levels[1], levels[-1], *departures, *trends, noise]) / RESOLUTION


@dataclass(frozen=True)
class Heating:
    """All channels, each current's ripple, then running averages of each current's square.

    The currents are the first `magnets` channels. Ripple is how far the previous value lies from
    the median of the latest three, which a step or a ramp leaves at 0. Missing readings stay NaN.
    """

    kind: ClassVar[str] = "heating"
    magnets: int
    time_constants: tuple[float, ...]

    def start(self, signals: int) -> Stage:
        despike = Despike(self.magnets)
        averages = RunningAverages(self.time_constants)

        def stage(scaled: Floats) -> Floats:
            currents = scaled[:, : self.magnets]
            previous = np.concatenate((despike.history[1:], currents[:-1]))
            ripple = np.abs(previous - despike(currents))
            heat = averages(currents.astype(np.float64) ** 2)
            return np.concatenate((scaled, ripple, *heat), axis=1, dtype=np.float32)

        return stage


Features = Window | Present | Multiscale | Heating


def zero_where_unseen(values: Floats) -> Floats:
    """In place."""
    values[np.isnan(values)] = 0
    return values


def feature_batches(
    values: Floats, stretches: Ints, scaling: Scaling, features: Features, rows: Ints | None = None
) -> Iterator[Floats]:
    """The feature vectors of all slices, or of the rising `rows`, a few thousand at a time."""
    waiting: list[Floats] = []
    size = 0
    longest = max(256, BATCH_VALUES // (10 * values.shape[1]))
    for first, stop in pairwise(stretches.tolist()):
        stage = features.start(values.shape[1])
        for start in range(first, stop, longest):
            end = min(start + longest, stop)
            vectors = stage(scaling(values[start:end]))
            if rows is not None:
                vectors = vectors[rows[rows.searchsorted(start) : rows.searchsorted(end)] - start]
            waiting.append(vectors)
            size += vectors.size
            if size >= BATCH_VALUES:
                yield np.concatenate(waiting)
                waiting, size = [], 0
    if size:
        yield np.concatenate(waiting)
