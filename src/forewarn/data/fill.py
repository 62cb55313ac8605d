"""Riding out dropouts, for a whole shot or a single tick."""

import math
from collections.abc import Iterator

import numpy as np

from forewarn.arrays import Bools, Floats


class Fill:
    """Fills each gap from the latest earlier tick that had a reading."""

    def __init__(self, signals: int) -> None:
        self.latest: Floats = np.full((1, signals), np.nan, dtype=np.float32)
        self.ages = dict.fromkeys(range(signals), math.inf)  # ticks without one, where it is not 0

    def __call__(self, readings: Floats, longest: int | None) -> Floats:
        """In place. Gaps are few, so each unbroken one is filled in turn."""
        ages, self.ages, ticks = self.ages, {}, len(readings)
        present = np.isfinite(readings)
        if np.count_nonzero(present) < present.size:
            for signal, start, stop in _gaps(present):
                age = 0 if start else ages.get(signal, 0)
                held = readings[start - 1, signal] if start else self.latest[0, signal]
                readings[start:stop, signal] = held
                if longest is not None and age + stop - start > longest:
                    readings[start + int(max(longest - age, 0)) : stop, signal] = np.nan
                if stop == ticks:
                    self.ages[signal] = age + stop - start
        self.latest = readings[-1:]
        return readings


def _gaps(present: Bools) -> Iterator[tuple[int, int, int]]:
    """Signal, first tick and past-the-last tick of each unbroken gap."""
    signals, ticks = np.logical_not(present.T).nonzero()
    signal = start = stop = -1
    for column, tick in zip(signals.tolist(), ticks.tolist(), strict=True):
        if column != signal or tick != stop:
            if signal >= 0:
                yield signal, start, stop
            signal, start = column, tick
        stop = tick + 1
    yield signal, start, stop
