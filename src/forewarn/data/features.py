"""Scaled slices to feature vectors.

Each kind's `start` gives a stage that remembers one armed stretch, and takes it whole or by ticks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.data.averages import RunningAverages
from forewarn.data.scaling import Scaling

Stage = Callable[[Floats], Floats]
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
            rows = np.concatenate((history, zero_where_unseen(scaled)))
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
    """Each signal, and how it departs from its own running averages."""

    kind: ClassVar[str] = "multiscale"
    time_constants: tuple[float, ...]  # ticks, rising

    def start(self, signals: int) -> Stage:
        averages = RunningAverages(self.time_constants, signals)

        def stage(scaled: Floats) -> Floats:
            levels = np.concatenate((scaled[None], averages(scaled)))
            parts = np.concatenate(
                (scaled[None], levels[:-1] - levels[1:], levels[:-2] - levels[-1])
            )
            # Rounding keeps a steady signal at exactly zero, however the ticks are batched.
            return side_by_side(zero_where_unseen(np.rint(parts * 2.0**20) * 2.0**-20))

        return stage


@dataclass(frozen=True)
class Heating:
    """All channels, then running averages of each current's square.

    The currents are the first `magnets` channels. Missing readings stay NaN.
    """

    kind: ClassVar[str] = "heating"
    magnets: int
    time_constants: tuple[float, ...]

    def start(self, signals: int) -> Stage:
        averages = RunningAverages(self.time_constants, self.magnets)

        def stage(scaled: Floats) -> Floats:
            power = scaled[:, : self.magnets].astype(np.float64) ** 2
            return np.concatenate((scaled, side_by_side(averages(power))), axis=1)

        return stage


Features = Window | Present | Multiscale | Heating


def zero_where_unseen(values: Floats) -> Floats:
    return np.where(np.isnan(values), np.float32(0), values)


def side_by_side(parts: Floats) -> Floats:
    """Parts × ticks × signals to ticks × (parts · signals), in float32."""
    return parts.transpose(1, 0, 2).astype(np.float32, order="C").reshape(parts.shape[1], -1)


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
