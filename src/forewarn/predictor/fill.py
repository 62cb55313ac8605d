"""Riding out dropouts, for whole shots or a single tick."""

import math
from collections.abc import Container, Iterator, Sequence

import numpy as np

from forewarn.arrays import Bools, Floats


class Fill:
    """Fills each gap from the latest earlier tick of its shot that had a reading."""

    def __init__(self, longest_gaps: Sequence[int]) -> None:
        self.longest_gaps = longest_gaps  # ticks, beyond which a signal is missing
        self.latest: Floats = np.full((1, len(longest_gaps)), np.nan, dtype=np.float32)
        # The ticks without a reading, where that is not 0.
        self.ages = dict.fromkeys(range(len(longest_gaps)), math.inf)
        self._ticks = 0

    def __call__(self, readings: Floats, starts: Container[int] = ()) -> list[tuple[int, int, int]]:
        """In place, giving the first and past-the-last tick and the signal where one is missing.

        Gaps are few, so each unbroken one is filled in turn. Further shots begin at `starts`.
        """
        ages, self.ages, ticks, missing = self.ages, {}, len(readings), []
        present = np.isfinite(readings)
        if np.count_nonzero(present) < present.size:
            for signal, start, stop in _gaps(present, starts):
                age = 0 if start else ages.get(signal, 0)
                held = readings[start - 1, signal] if start else self.latest[0, signal]
                readings[start:stop, signal] = math.nan if start in starts else held
                patience = max(self.longest_gaps[signal] - int(min(age, self._ticks)), 0)
                if start + patience < stop:
                    missing.append((start + patience, stop, signal))
                if stop == ticks:
                    self.ages[signal] = age + stop - start
        self.latest, self._ticks = readings[-1:], self._ticks + ticks
        return missing


def _gaps(present: Bools, starts: Container[int]) -> Iterator[tuple[int, int, int]]:
    """Signal, first tick and past-the-last tick of each unbroken gap."""
    signals, ticks = np.logical_not(present.T).nonzero()
    signal = start = stop = -1
    for column, tick in zip(signals.tolist(), ticks.tolist(), strict=True):
        if column != signal or tick != stop or tick in starts:
            if signal >= 0:
                yield signal, start, stop
            signal, start = column, tick
        stop = tick + 1
    yield signal, start, stop
