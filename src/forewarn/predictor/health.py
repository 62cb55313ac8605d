"""Telling a broken diagnostic from a plasma that is about to disrupt."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from forewarn.arrays import Bools, Floats
from forewarn.predictor.stage import Memory

CAUSES = ("", "missing", "stuck", "implausible", "lost")
MISSING, STUCK, IMPLAUSIBLE, LOST = range(1, 5)


@dataclass(frozen=True)
class Health:
    """Limits for each input, learnt from the training shots. It judges armed ticks only."""

    lowest: tuple[float, ...]
    highest: tuple[float, ...]
    least_size: tuple[float, ...]  # above 0 for a signal that never reads exactly 0
    least_change: tuple[float, ...]  # a reading that moves by no more stands still; -1 for never
    rests_at_zero: tuple[bool, ...]  # as a heating power does, which is then not standing still
    longest_still: tuple[int, ...]  # readings
    longest_gap: tuple[int, ...]  # ticks without a reading
    # A precursor may outgrow all that training saw, but it gets there step by step. So a reading
    # within this factor of the last plausible one is plausible too.
    growth: float = 3.0
    strikes: int = 3  # implausible readings, less the plausible ones among them, make a fault

    def start(self) -> Memory:
        width = len(self.lowest)
        return Memory(
            last=[math.nan] * width, still=[0] * width, strikes=[0] * width, wild=[False] * width
        )

    def step(
        self, memory: Memory, readings: Floats, armed: list[bool], armings: list[int]
    ) -> list[tuple[int, int, int]]:
        """Tick, input and cause of each fault. Implausible readings become NaN, in place.

        The memory starts afresh at the `armings`, each the first tick of an armed stretch.
        """
        last, still, strikes, wild = memory.last, memory.still, memory.strikes, memory.wild
        limits, growth, faults, coming = self._limits, self.growth, [], armings[::-1]
        for tick, column, value, ordinary in self._cells(memory, readings, armed, armings):
            while coming and coming[-1] <= tick:
                coming.pop()
                vars(memory).update(vars(self.start()))
                last, still, strikes, wild = memory.last, memory.still, memory.strikes, memory.wild
            lowest, highest, least_size, least_change, rests, longest_still = limits[column]
            before = last[column]
            if (lowest <= value <= highest and abs(value) >= least_size) or (
                before and 1 / growth <= value / before <= growth
            ):
                last[column] = value
                moved = ordinary or not abs(value - before) <= least_change
                still[column] = 0 if moved or (rests and not value) else still[column] + 1
                if strikes[column]:
                    strikes[column] -= 1
                    wild[column] = wild[column] and strikes[column] > 0
            elif math.isfinite(value):
                readings[tick, column] = math.nan
                strikes[column] = min(strikes[column] + 1, self.strikes)
                wild[column] = wild[column] or strikes[column] == self.strikes
            if wild[column]:
                faults.append((tick, column, IMPLAUSIBLE))
            elif still[column] > longest_still:
                faults.append((tick, column, STUCK))
        return faults

    def outside(self, readings: Floats) -> Bools:
        """Whether each input's reading lies outside its limits, however it got there."""
        lowest, highest, least_size = self._table[:3]
        values = readings[:, : len(lowest)]
        return (values < lowest) | (values > highest) | (np.abs(values) < least_size)

    def _cells(
        self, memory: Memory, readings: Floats, armed: list[bool], armings: list[int]
    ) -> Iterable[tuple[int, int, float, bool]]:
        """Tick, input, reading, and whether it is known to have moved.

        Of many ticks, most readings lie amid plausible ones that move. They can change nothing,
        and are passed over.
        """
        width = len(self.lowest)
        if len(readings) == 1:
            row = readings[0].tolist() if armed[0] else []
            return zip(repeat(0), range(width), row, repeat(False), strict=False)
        least_change, rests = self._table[3:5]
        values = readings[:, :width].astype(np.float64)
        values[np.isinf(values)] = np.nan
        ordinary = np.zeros((len(values) + 2, width), dtype=bool)
        ordinary[2:-1] = np.abs(values[1:] - values[:-1]) > least_change
        ordinary[2:-1] |= (values[1:] == 0) & (rests > 0)
        ordinary[1:][armings] = ~np.isnan(values[armings])
        judged, edges = np.array(armed)[:, None], [0, *armings]
        doubtful = np.logical_or.reduceat(self.outside(values) & judged, edges)
        doubtful[0] |= np.array(memory.strikes) > 0
        ordinary[1:-1] &= ~np.repeat(doubtful, np.diff(edges, append=len(values)), axis=0)
        ordinary[1:-1] |= ~judged
        cells = np.nonzero(judged & ~(ordinary[:-2] & ordinary[1:-1] & ordinary[2:]))
        return zip(
            *(it.tolist() for it in (*cells, values[cells], ordinary[1:][cells])), strict=True
        )

    @cached_property
    def _limits(self) -> list[tuple[float, float, float, float, bool, int]]:
        of_size = (self.lowest, self.highest, self.least_size)
        of_change = (self.least_change, self.rests_at_zero, self.longest_still)
        return list(zip(*of_size, *of_change, strict=True))

    @cached_property
    def _table(self) -> Floats:
        return np.array(self._limits).T
