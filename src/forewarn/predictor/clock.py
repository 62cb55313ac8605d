"""Raw rows to slices on a regular clock: of whole shots, or one row at a time."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.episodes import TIME_NOISE, offsets_of
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.fill import Fill
from forewarn.predictor.gathering import latest_readings, put_means, totals_of
from forewarn.predictor.health import LOST, MISSING
from forewarn.predictor.held import Held
from forewarn.predictor.selection import Selection, Selector, select_shots, tick_times

_NAN = np.float32("nan")


class Ticks(NamedTuple):
    values: Floats
    causes: Ints | None  # ticks × columns: the place in CAUSES of each fault, if there is any
    armed: list[bool]
    skips: dict[int, int]  # how many ticks were left out before a place


class Clock:
    """It serves one call of `whole`, or the steps of one shot. Tick 0 is at a shot's first row."""

    def __init__(self, clocking: Clocking) -> None:
        self.clocking = clocking
        self.selector = Selector(clocking)
        self.fill = Fill(clocking.longest_gaps)
        held = [clocking.inputs.index(name) for name in clocking.on_change]
        self.held = Held(held, clocking.longest_gaps) if held else None
        self._gate_column = clocking.columns.index(clocking.gate.column) if clocking.gate else 0
        self._unused = self.fill.latest  # the readings that no tick has taken yet
        self._totals: Floats = np.zeros((2, len(clocking.columns)))  # of those, for their means
        self._health = clocking.health.start() if clocking.health else None
        self._was_armed = False

    def step(self, time: float, row: Floats, allowed: bool = True) -> Ticks | None:
        """The ticks that a row completes, if any. The row is used up.

        A tick is armed where the gate and `allowed` both say so.
        """
        clocking, carried = self.clocking, self.selector.waiting is not None
        row = clocking.readings(row)
        selection = Selection([], [], [], {}, [], [])
        self.selector.take(selection, -1, 0, time, row.item(self._gate_column), allowed)
        if selection.rows == [0] and not ((carried and clocking.gathers) or clocking.averages):
            return self._finished(row, selection)
        readings = self._taken(row, selection, carried)
        return self._finished(readings, selection) if selection.rows else None

    def whole(self, time: Floats, values: Floats, offsets: Ints) -> tuple[Ticks, Floats, Ints]:
        """The ticks of shots that have rows, their times, and each shot's offset among them.

        A log's runs must come one at a time.
        """
        clocking, values = self.clocking, self.clocking.readings(values)
        selection = select_shots(clocking, time, values[:, self._gate_column], offsets)
        times = tick_times(selection, time[offsets[:-1]], clocking.tick)
        starts = np.append(selection.starts, len(times))
        if clocking.interpolate:
            shots = zip(pairwise(starts), pairwise(offsets), strict=True)
            inputs = values[:, : len(clocking.inputs)]
            readings = np.concatenate(
                [_interpolate(times[a:b], time[c:d], inputs[c:d]) for (a, b), (c, d) in shots]
            )
            absent = np.isnan(readings[starts[1:] - 1])  # it bridges every gap but a whole shot's
            causes = np.repeat(np.int8(MISSING) * absent, np.diff(starts), axis=0)
            return self._ticks(readings, causes, selection), times, starts
        return self._finished(self._taken(values, selection, False), selection), times, starts

    def time_of(self, ticks_ahead: int) -> float:
        """Of a step's next tick, or of one so many after it."""
        return self.selector.start + (self.selector.next_tick + ticks_ahead) * self.clocking.tick

    def _taken(self, values: Floats, selection: Selection, carried: bool) -> Floats:
        """Each tick's readings. Row -1 is the last step's, which is `carried` if none took it."""
        clocking, earlier = self.clocking, self._unused
        if not clocking.gathers:
            self._unused = values[-1:]
            known = np.concatenate((values, earlier)) if -1 in selection.rows[:1] else values
            readings = known.take(selection.rows, 0)
            readings[selection.repeats] = np.nan  # a row selected twice brings no new reading
            return readings
        last_rows = np.array([*selection.rows, len(values) - 1])
        known = np.concatenate((earlier, values)) if carried else values
        readings = latest_readings(known, last_rows + carried)
        if clocking.averages:
            totals = totals_of(values, last_rows)
            totals[:, 0] += self._totals
            self._totals = totals[:, -1].copy()
            put_means(readings, totals, clocking.fewest_readings)
        self._unused = readings[-1:]
        return readings[:-1]

    def _finished(self, readings: Floats, selection: Selection) -> Ticks:
        fewest = self.clocking.fewest_readings
        unread = (fewest > 0) & np.isnan(readings) if self.clocking.averages else None
        return self._ticks(readings, self._check_and_fill(readings, selection), selection, unread)

    def _check_and_fill(self, readings: Floats, selection: Selection) -> Ints | None:
        """In place, giving the causes of the faults."""
        health, armed, starts = self.clocking.health, selection.armed, set(selection.starts)
        if self.held:
            self.held.fill(readings)
        faults, armings = [], []
        if health and self._health:
            states = enumerate(pairwise([self._was_armed, *armed]))
            armings = [at for at, (was, now) in states if now and (not was or at in starts)]
            faults, self._was_armed = health.step(self._health, readings, armed, armings), armed[-1]
        absent = ~np.isfinite(readings) if armings else None
        missing = self.fill(readings, starts)
        if health and absent is not None:
            # What came before an arming was never judged, and must not fill a gap unless plausible.
            for place, column in np.argwhere(health.outside(readings[armings])).tolist():
                first = stop = armings[place]
                while stop < len(armed) and absent[stop, column]:
                    stop += 1
                readings[first:stop, column] = np.nan
        if not (faults or missing or selection.lost):
            return None
        causes = np.zeros(readings.shape, np.int8)
        for first, stop, column in missing:
            causes[first:stop, column] = MISSING
        for tick, column, cause in faults:
            causes[tick, column] = cause
        causes[selection.lost, self._gate_column] = LOST
        return causes

    def _ticks(
        self,
        readings: Floats,
        causes: Ints | None,
        selection: Selection,
        unread: Bools | None = None,
    ) -> Ticks:
        clocking, width, armed = self.clocking, len(self.clocking.inputs), selection.armed
        # The sign comes first, so that a broken current does not turn the other signals over.
        slices = _with_polarity(readings[:, :width], causes, clocking)
        if causes is not None and (clocking.health or clocking.reads_logs):
            slices = np.where(causes[:, :width], _NAN, slices)
        if clocking.reads_logs:
            logging = self.held.is_logging(slices) if self.held else ~np.isnan(slices).all(axis=1)
            armed = np.logical_and(armed, logging).tolist()
        if unread is not None:
            slices = np.where(unread[:, :width], _NAN, slices)
        return Ticks(_summed(slices, clocking), causes, armed, selection.skips)


def _interpolate(tick_time: Floats, time: Floats, values: Floats) -> Floats:
    slices = np.full((len(tick_time), values.shape[1]), np.nan, dtype=np.float32)
    for column, (signal, seen) in enumerate(zip(values.T, np.isfinite(values).T, strict=True)):
        when = time[seen]
        if len(when):
            begun = tick_time.searchsorted(when[0] - TIME_NOISE)
            slices[begun:, column] = np.interp(tick_time[begun:], when, signal[seen])
    return slices


def _with_polarity(slices: Floats, causes: Ints | None, clocking: Clocking) -> Floats:
    """With `health`, signals whose sign is not known are missing, and share the current's fault."""
    if not clocking.polarity:
        return slices
    first = clocking.inputs.index(clocking.polarity[0])
    current = slices[:, first]
    if len(current) == 1 and not math.isnan(only := current.item()):  # as below, but quicker
        return slices * clocking.signs[1] if only < 0 else slices
    slices = slices * clocking.signs.take(current < 0, axis=0)
    if clocking.health and len(unknown := np.flatnonzero(np.isnan(current))):
        cells = np.ix_(unknown, np.flatnonzero(clocking.signs[1] < 0))
        slices[cells] = np.nan
        if causes is not None:
            causes[cells] = np.maximum(causes[cells], MISSING * (causes[unknown, first, None] > 0))
    return slices


def _summed(slices: Floats, clocking: Clocking) -> Floats:
    if not clocking.sums:
        return slices
    starts = offsets_of(list(clocking.sums.values()))[:-1]
    return np.add.reduceat(slices, starts, axis=1, dtype=np.float64).astype(np.float32)
