"""Which raw row each tick of the clock takes, and whether that tick is armed."""

import math
from typing import NamedTuple

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.errors import ForewarnError
from forewarn.predictor.clocking import Clocking

MOST_TICKS = 10_000_000  # of one shot


class Selection(NamedTuple):
    """One entry for each new tick. The middle of a long pause is left out."""

    rows: list[int]  # the row that it takes
    armed: list[bool]
    repeats: list[int]  # the places of the ticks whose row an earlier tick took
    skips: dict[int, int]  # how many ticks were left out before a place
    lost: list[int]  # the places of the ticks at which the gate has lost its signal
    starts: list[int]  # the place of each shot's first tick, where there are whole shots


class Selector:
    """For one shot. Each tick takes the first row on it, or else the latest before it.

    It is plain Python, since for one row NumPy's overhead would be most of a real-time step.
    """

    def __init__(self, clocking: Clocking) -> None:
        self.clocking = clocking
        self.start = math.nan
        self.next_tick = 0
        self.waiting: tuple[float, float] | None = None  # the last row, until a tick takes it
        self.flattop = clocking.gate.start() if clocking.gate else None
        self._allowed = False  # what the caller said with the last row

    def take(
        self, into: Selection, before: int, row: int, time: float, gate: float, allowed: bool = True
    ) -> None:
        """Add the ticks that `row` completes. `before` is the row that came before it."""
        clocking, tick = self.clocking, self.next_tick
        if not tick:
            self.start = time
        phase = (time - self.start) / clocking.tick
        if tick < phase - clocking.jitter:
            tick = math.ceil(phase - clocking.jitter)
            self._pass(into, before, tick - self.next_tick, time)
        self.waiting, self._allowed = (time, gate), allowed
        if tick <= phase + clocking.jitter:
            self._complete(into, row)
            tick += 1
        self.next_tick = tick

    def _pass(self, into: Selection, row: int, ticks: int, until: float) -> None:
        """Ticks with no row on them."""
        longest, first = self.clocking.longest_pause, len(into.rows)
        if ticks > longest:
            into.skips[first + longest - 1], ticks = ticks - longest, longest
        if first - sum(into.starts[-1:]) + ticks > MOST_TICKS:
            raise ForewarnError(
                f"Times from {self.start:g} to {until:g} s would be over {MOST_TICKS:,} ticks of "
                f"{self.clocking.tick:g} s in one shot. Check the times and their unit."
            )
        into.repeats.extend(range(first + bool(self.waiting), first + ticks))
        for _ in range(ticks):
            self._complete(into, row)

    def _complete(self, into: Selection, row: int) -> None:
        gate, flattop = self.clocking.gate, self.flattop
        if gate and flattop:
            if self.waiting:
                gate.read(flattop, *self.waiting)
            if flattop.lost:
                into.lost.append(len(into.rows))
        into.rows.append(row)
        into.armed.append(self._allowed and (flattop is None or flattop.armed))
        self.waiting = None


def select_shots(clocking: Clocking, time: Floats, gate: Floats, offsets: Ints) -> Selection:
    """Of whole shots, none of them empty. Only the rows where something changes go one by one."""
    phase = (time - np.repeat(time[offsets[:-1]], np.diff(offsets))) / clocking.tick
    due = np.ceil(phase - clocking.jitter)  # the tick that might take the row
    on_tick = due <= phase + clocking.jitter
    # A row between ticks gives way to any later one before the same tick.
    kept = np.flatnonzero(on_tick | (np.diff(due, append=0) != 0))
    time, gate = time[kept], gate[kept].astype(np.float64)
    # Rows that the very next tick takes, and that leave the gate as it was.
    steady = on_tick[kept] & (np.diff(due[kept], prepend=0) == 1)
    armed = np.ones(len(kept), dtype=bool)
    if clocking.gate:
        armed, unchanged = clocking.gate.verdicts(time, gate)
        steady &= unchanged
    changes = np.append(np.flatnonzero(~steady), len(kept))
    stops = changes[changes.searchsorted(np.arange(len(kept)), "right")]

    found, place, rows = Selection([], [], [], {}, [], []), 0, kept.tolist()
    for end in kept.searchsorted(offsets[1:]).tolist():
        selector = Selector(clocking)
        found.starts.append(len(found.rows))
        while place < end:
            now, stop, flattop = time.item(place), stops.item(place), selector.flattop
            selector.take(found, rows[place - 1], rows[place], now, gate.item(place))
            place += 1
            if place == stop or selector.waiting:
                continue
            if flattop:
                if flattop.time != now or flattop.armed != armed[place]:
                    continue
                flattop.time, flattop.value = time.item(stop - 1), gate.item(stop - 1)
            found.rows.extend(rows[place:stop])
            found.armed.extend(found.armed[-1:] * (stop - place))
            selector.next_tick += stop - place
            place = stop
    return found


def tick_times(selection: Selection, origins: Floats, tick: float) -> Floats:
    """`origins` has the time of each shot's first row."""
    steps = np.ones(len(selection.rows), np.int64)
    steps[list(selection.skips)] += np.fromiter(selection.skips.values(), np.int64)
    numbers, lengths = steps.cumsum(), np.diff(selection.starts, append=len(steps))
    numbers -= np.repeat(numbers[selection.starts], lengths)
    return np.repeat(origins, lengths) + numbers * tick
