"""Raw rows to slices on a regular clock.

`Clock` remembers what it needs between calls, so it takes a whole shot or one row at a time.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.data.gate import Gate
from forewarn.data.shots import Shots, offsets_of
from forewarn.errors import ForewarnError

JITTER = 1e-3  # of a tick: a row this close to a tick is on it
FASTEST_TICK = 0.005
MOST_TICKS = 10_000_000  # in one shot
FOLLOW_CURRENT = ("ip", "ip_error", "v_loop")


@dataclass(frozen=True)
class Clocking:
    tick: float  # s
    inputs: tuple[str, ...]
    gate: str | None = None  # the column that tells flattop
    interpolate: bool = False
    longest_fill: int | None = None  # ticks for which a reading stands in for missing ones
    sums: dict[str, int] = field(default_factory=dict)  # each adds up so many inputs in a row

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """What a raw row holds."""
        return self.inputs if self.gate in (None, *self.inputs) else (*self.inputs, str(self.gate))

    @cached_property
    def signals(self) -> tuple[str, ...]:
        """What a slice holds."""
        return tuple(self.sums) or self.inputs

    @cached_property
    def follows_current(self) -> Bools | None:
        return np.isin(self.inputs, FOLLOW_CURRENT) if "ip" in self.inputs else None


class Ticks(NamedTuple):
    time: Floats
    values: Floats
    armed: Bools
    rows: Ints  # the row that each tick selected; -1 for the last row of the call before


class Clock:
    """One shot's clock, which starts at its first row."""

    def __init__(self, clocking: Clocking) -> None:
        self.clocking = clocking
        self.start = math.nan
        self.next_tick = 0
        self.last_row = (math.nan, np.full(len(clocking.columns), np.nan, dtype=np.float32))
        self.selected = -1  # the previous tick's row, counted from the next call's first
        self.fill = Fill(len(clocking.columns))
        self.gate = Gate(clocking.gate) if clocking.gate else None
        self.gate_column = clocking.columns.index(clocking.gate) if clocking.gate else 0

    def __call__(self, time: Floats, values: Floats) -> Ticks | None:
        """The ticks that these rows complete, if any."""
        clocking = self.clocking
        earlier_time, earlier_values = self.last_row
        ticks, rows, repeated = self._select(time)
        self.last_row = (time[-1], values[-1].copy())
        if not len(ticks):
            return None

        row_time, readings = time[rows], values[rows]
        if rows[0] < 0:
            row_time[rows < 0], readings[rows < 0] = earlier_time, earlier_values
        readings[repeated] = np.nan  # a row selected twice brings no new reading
        if self.gate:
            armed = self.gate(row_time, readings[:, self.gate_column])
        else:
            armed = np.ones(len(ticks), dtype=bool)

        tick_time = self.start + ticks * clocking.tick
        width = len(clocking.inputs)
        if clocking.interpolate:
            slices = _interpolate(tick_time, time, values[:, :width])
        else:
            slices = self.fill(readings, clocking.longest_fill)[:, :width]
        if clocking.longest_fill is not None:
            armed &= ~np.isnan(slices).all(axis=1)
        return Ticks(tick_time, _combine(slices, clocking), armed, rows)

    def _select(self, time: Floats) -> tuple[Ints, Ints, Bools]:
        """For each new tick: the first row on it, or else the latest before it."""
        if math.isnan(self.start):
            self.start = float(time[0])
        phase = (time - self.start) / self.clocking.tick
        stop = math.floor(phase[-1] + JITTER) + 1
        if stop - self.next_tick > MOST_TICKS:
            raise ForewarnError(
                f"Times from {self.start:g} to {time[-1]:g} s would be over {MOST_TICKS:,} ticks "
                f"of {self.clocking.tick:g} s in one shot. Check the times and their unit."
            )
        ticks = np.arange(self.next_tick, stop)
        self.next_tick = stop
        after = (phase + JITTER).searchsorted(ticks)
        rows = after - (phase[after] > ticks + JITTER)
        chain = np.concatenate(([self.selected], rows))
        self.selected = int(chain[-1]) - len(time)
        return ticks, rows, rows == chain[:-1]


class Fill:
    """Fills each gap from the latest earlier tick that had a reading."""

    def __init__(self, signals: int) -> None:
        self.latest = np.full((1, signals), np.nan, dtype=np.float32)
        self.age = np.full(signals, np.inf)  # ticks since each signal's latest reading
        self._fresh = np.zeros(signals)
        self._columns = np.arange(signals)

    def __call__(self, readings: Floats, longest: int | None) -> Floats:
        present = np.isfinite(readings)
        if present.all():
            self.latest, self.age = readings[-1:], self._fresh
            return readings
        tick = np.arange(1, len(readings) + 1, dtype=np.int32)[:, None]
        source = np.maximum.accumulate(tick * present)
        filled = np.concatenate((self.latest, readings))[source, self._columns]
        age = tick - np.where(source, source, -self.age)
        self.latest, self.age = filled[-1:], age[-1]
        return filled if longest is None else np.where(age > longest, np.float32("nan"), filled)


def _interpolate(tick_time: Floats, time: Floats, values: Floats) -> Floats:
    slices = np.full((len(tick_time), values.shape[1]), np.nan, dtype=np.float32)
    for column, (signal, seen) in enumerate(zip(values.T, np.isfinite(values).T, strict=True)):
        when = time[seen]
        if len(when):
            begun = tick_time.searchsorted(when[0] - JITTER * FASTEST_TICK)
            slices[begun:, column] = np.interp(tick_time[begun:], when, signal[seen])
    return slices


def _combine(slices: Floats, clocking: Clocking) -> Floats:
    if clocking.sums:
        starts = offsets_of(list(clocking.sums.values()))[:-1]
        return np.add.reduceat(slices, starts, axis=1, dtype=np.float64).astype(np.float32)
    if clocking.follows_current is not None:
        reversed_current = slices[:, clocking.inputs.index("ip"), None] < 0
        return np.where(reversed_current & clocking.follows_current, -slices, slices)
    return slices


def clock_shots(raw: Shots, clocking: Clocking) -> Shots:
    """Every shot's armed ticks. A shot that is never armed is left with no rows."""
    raw = raw.keep_signals(clocking.columns)
    times = [np.empty(0)]
    values = [np.empty((0, len(clocking.signals)), dtype=np.float32)]
    for span in raw.spans():
        ticks = (
            Clock(clocking)(raw.time[span], raw.values[span]) if span.stop > span.start else None
        )
        times.append(ticks.time[ticks.armed] if ticks else times[0])
        values.append(ticks.values[ticks.armed] if ticks else values[0])
    offsets = offsets_of([len(time) for time in times[1:]])
    time, slices = np.concatenate(times), np.concatenate(values)
    return Shots(raw.ids, offsets, raw.event_time, time, slices, clocking.signals)


def armed_stretches(slices: Shots, tick: float) -> Ints:
    """Offsets of the unbroken stretches of armed ticks. History starts afresh in each."""
    breaks = np.flatnonzero(np.diff(slices.time) > 1.5 * tick) + 1
    return np.union1d(slices.offsets, breaks)


def cadence(raw: Shots) -> float:
    """The time step that covers the most time; NaN if no shot has two rows."""
    steps = np.diff(raw.time)[np.diff(raw.shot_of_row) == 0]
    steps = steps[steps > 0]
    if not len(steps):
        return math.nan
    bins = np.rint(50 * np.log10(steps)).astype(np.int64)  # about 5% wide
    commonest = np.median(
        steps[bins == bins.min() + np.bincount(bins - bins.min(), steps).argmax()]
    )
    step = float(steps[np.abs(steps / commonest - 1) < 0.05].mean())
    # The error of a step adds up over a shot, so keep a round one exact.
    rounded = float(f"{step:.3g}")
    return rounded if math.isclose(step, rounded, rel_tol=3e-4) else step
