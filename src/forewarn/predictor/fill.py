"""Riding out dropouts, for a whole shot or a single tick."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from forewarn.arrays import Bools, Floats, Ints


class Fill:
    """Fills each gap from the latest earlier tick that had a reading."""

    def __init__(self, signals: int, longest_ages: Sequence[int] | None) -> None:
        self.longest_ages = longest_ages
        self.latest: Floats = np.full((1, signals), np.nan, dtype=np.float32)
        self.ages = dict.fromkeys(range(signals), math.inf)  # ticks without one, where it is not 0

    def __call__(self, readings: Floats) -> Floats:
        """In place. Gaps are few, so each unbroken one is filled in turn."""
        ages, self.ages, ticks = self.ages, {}, len(readings)
        present = np.isfinite(readings)
        if np.count_nonzero(present) < present.size:
            for signal, start, stop in _gaps(present):
                age = 0 if start else ages.get(signal, 0)
                held = readings[start - 1, signal] if start else self.latest[0, signal]
                readings[start:stop, signal] = held
                longest = self.longest_ages[signal] if self.longest_ages else math.inf
                if age + stop - start > longest:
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


def latest_readings(values: Floats, last_rows: Ints) -> Floats:
    """For each of the rising `last_rows`, each column's latest reading since the one before.

    Most readings are in those rows themselves, so it steps back only for the cells that lack one.
    """
    first_rows = np.append(0, last_rows[:-1] + 1)
    readings = values.take(last_rows, axis=0)
    readings[last_rows < first_rows] = np.nan
    wider = np.flatnonzero(last_rows > first_rows)
    ticks, columns = np.nonzero(~np.isfinite(readings[wider]))
    ticks = wider[ticks]
    rows = last_rows[ticks] - 1
    while len(ticks):
        found = readings[ticks, columns] = values[rows, columns]
        further = ~np.isfinite(found) & (rows > first_rows[ticks])
        ticks, columns, rows = ticks[further], columns[further], rows[further] - 1
    return readings
