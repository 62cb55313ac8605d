"""Raw rows to slices on a regular clock.

`Clock` remembers what it needs between calls, so it takes a whole shot or one row at a time.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.data.fill import Fill
from forewarn.data.gate import Gate
from forewarn.data.shots import Shots, offsets_of
from forewarn.errors import ForewarnError

JITTER = 1e-3  # of a tick: a row this close to a tick is on it
FASTEST_TICK = 0.005
MOST_TICKS = 10_000_000  # in one shot
FOLLOW_CURRENT = ("ip", "ip_error", "v_loop")
_ZERO = np.zeros(1, np.float32)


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
    def polarities(self) -> Floats | None:
        """Each input's factor where the plasma current is positive, and where it is negative."""
        flipped = np.where(np.isin(self.inputs, FOLLOW_CURRENT), -1, 1)
        return np.array([abs(flipped), flipped], np.float32) if "ip" in self.inputs else None


class Ticks(NamedTuple):
    values: Floats
    armed: list[bool]
    rows: list[int]  # the row that each tick selected; -1 for the last row of the call before


class Clock:
    """One shot's clock, which starts at its first row."""

    def __init__(self, clocking: Clocking) -> None:
        self.clocking = clocking
        self.start = math.nan
        self.next_tick = 0
        self.fill = Fill(len(clocking.columns))
        self._gate = Gate(clocking.gate)
        self._gate_column = clocking.columns.index(clocking.gate) if clocking.gate else 0
        self._waiting: tuple[float, float] | None = None  # the last row, until a tick takes it
        self._last_values = self.fill.latest

    def __call__(self, times: list[float], values: Floats) -> Ticks | None:
        """The ticks that these rows complete, if any. `values` must not change afterwards."""
        clocking, first = self.clocking, self.next_tick
        earlier, self._last_values = self._last_values, values[-1:]
        rows, repeats, armed = self._select(times, values[:, self._gate_column].tolist())
        if not rows:
            return None

        width = len(clocking.inputs)
        if clocking.interpolate:
            ticks = self.time_of(np.arange(first, self.next_tick))
            slices = _interpolate(ticks, np.array(times), values[:, :width])
        else:
            readings = (np.concatenate((values, earlier)) if rows[0] < 0 else values).take(rows, 0)
            if repeats:  # a row selected twice brings no new reading
                readings[repeats] = np.nan
            slices = self.fill(readings, clocking.longest_fill)[:, :width]
        if clocking.longest_fill is not None:
            armed = np.logical_and(armed, ~np.isnan(slices).all(axis=1)).tolist()
        return Ticks(_combine(slices, clocking), armed, rows)

    def time_of(self, ticks: Any) -> Any:
        return self.start + ticks * self.clocking.tick

    def _select(
        self, times: list[float], gate_readings: list[float]
    ) -> tuple[list[int], list[int], list[bool]]:
        """Each new tick takes the first row on it, or else the latest before it.

        Returns their rows, which of them took the same row again, and whether each is armed. A
        plain loop, since for one row NumPy's overhead would be most of a real-time step.
        """
        if not self.next_tick:
            self.start = times[0]
        start, step, tick, waiting = self.start, self.clocking.tick, self.next_tick, self._waiting
        if (times[-1] - start) / step - tick > MOST_TICKS:
            raise ForewarnError(
                f"Times from {start:g} to {times[-1]:g} s would be over {MOST_TICKS:,} ticks "
                f"of {step:g} s in one shot. Check the times and their unit."
            )
        rows: list[int] = []
        repeats: list[int] = []
        armed, gate = [], self._gate
        for row, reading in enumerate(zip(times, gate_readings, strict=True)):
            phase = (reading[0] - start) / step
            if tick < phase - JITTER:
                passed = math.ceil(phase - JITTER) - tick
                if waiting:
                    gate.read(*waiting)
                repeats += range(len(rows) + bool(waiting), len(rows) + passed)
                rows += [row - 1] * passed
                armed += [gate.armed] * passed
                tick += passed
            waiting = reading
            if tick <= phase + JITTER:
                gate.read(*reading)
                rows.append(row)
                armed.append(gate.armed)
                tick, waiting = tick + 1, None
        self.next_tick, self._waiting = tick, waiting
        return rows, repeats, armed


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
    if clocking.polarities is not None:
        negative = np.less(slices[:, clocking.inputs.index("ip")], _ZERO)
        return slices * clocking.polarities.take(negative, axis=0)
    return slices


def clock_shots(raw: Shots, clocking: Clocking) -> Shots:
    """Every shot's armed ticks. A shot that is never armed is left with no rows."""
    raw = raw.keep_signals(clocking.columns)
    times: list[Floats] = [np.empty(0)]
    values = [np.empty((0, len(clocking.signals)), dtype=np.float32)]
    for span in raw.spans():
        clock = Clock(clocking)
        ticks = clock(raw.time[span].tolist(), raw.values[span]) if span.stop > span.start else None
        armed = np.flatnonzero(ticks.armed if ticks else [])
        times.append(clock.time_of(armed))
        values.append(ticks.values[armed] if ticks else values[0])
    offsets = offsets_of([len(time) for time in times[1:]])
    time, slices = np.concatenate(times), np.concatenate(values)
    return Shots(raw.ids, offsets, raw.event_time, time, slices, clocking.signals)


def armed_stretches(slices: Shots, tick: float) -> Ints:
    """Offsets of the unbroken stretches of armed ticks. History starts afresh in each."""
    breaks = np.flatnonzero(np.diff(slices.time) > 1.5 * tick) + 1
    return np.union1d(slices.offsets, breaks)
