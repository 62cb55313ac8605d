"""The one path from a source's rows to slices, which training, promotion and prediction share."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.episodes import Episodes, concatenate, offsets_of
from forewarn.errors import ForewarnError, listed
from forewarn.predictor.clock import Clock, Clocking
from forewarn.predictor.fill import latest_readings
from forewarn.sources.source import Source

MOST_TICKS_A_ROW = 1000  # over a whole shot


def read_slices(source: Source, clocking: Clocking, ids: Collection[str] | None = None) -> Episodes:
    """Of every episode, or of those with the given ids."""
    if missing := sorted(set(clocking.columns) - set(source.columns)):
        raise ForewarnError(
            f"The data lacks {listed(missing)}, which this predictor needs. Add it, or name the "
            f"column that holds it with --column {missing[0]}=NAME."
        )
    parts = [clock_episodes(tables, clocking) for tables in source.read(clocking.columns, ids)]
    if not parts:
        raise ForewarnError(f"{source.name} holds no readings of {listed(clocking.columns)}.")
    return concatenate(parts)


def clock_episodes(tables: Sequence[Episodes], clocking: Clocking) -> Episodes:
    """The armed ticks. An episode that is never armed is left with no rows."""
    raw = _on_common_rows(tables, clocking)
    times: list[Floats] = [np.empty(0)]
    values = [np.empty((0, len(clocking.signals)), dtype=np.float32)]
    for name, span in zip(raw.ids.tolist(), raw.spans(), strict=True):
        clock, time = Clock(clocking), raw.time[span].tolist()
        _require_dense(name, time, clocking)
        ticks = clock(time, raw.values[span]) if time else None
        armed = np.flatnonzero(ticks.armed if ticks else [])
        times.append(clock.time_of(ticks.numbers[armed]) if ticks else times[0])
        values.append(ticks.values[armed] if ticks else values[0])
    return replace(
        raw,
        offsets=offsets_of([len(time) for time in times[1:]]),
        time=np.concatenate(times),
        values=np.concatenate(values),
        signals=clocking.signals,
    )


def armed_stretches(slices: Episodes, tick: float) -> Ints:
    """Offsets of the unbroken stretches of armed ticks. History starts afresh in each."""
    breaks = np.flatnonzero(np.diff(slices.time) > 1.5 * tick) + 1
    return np.union1d(slices.offsets, breaks)


def _require_dense(name: str, time: list[float], clocking: Clocking) -> None:
    """A shot's gaps are all filled, so one stray time could take all the machine's memory."""
    ticks = (time[-1] - time[0]) / clocking.tick if time else 0
    if ticks > MOST_TICKS_A_ROW * len(time) and not clocking.reads_logs:
        raise ForewarnError(
            f"Shot {name} has {len(time):,} rows from {time[0]:g} to {time[-1]:g} s, which would "
            f"be {ticks:,.0f} ticks of {clocking.tick:g} s. Check its times and their unit."
        )


def _on_common_rows(tables: Sequence[Episodes], clocking: Clocking) -> Episodes:
    """One table of the clock's columns, from a run's channels that were logged at different times.

    A row for every such time could outgrow memory, so only the rows that a tick selects are made.
    """
    place = {name: index for index, name in enumerate(clocking.columns)}
    used = [table for table in tables if not place.keys().isdisjoint(table.signals)]
    if len(used) == 1 and place.keys() <= set(used[0].signals):
        return used[0].keep_signals(clocking.columns)
    time = np.unique(np.concatenate([[], *(table.time for table in used)]))
    if len(time):
        selected = Clock(clocking).select(time.tolist(), [0.0] * len(time)).rows
        time = time[np.unique([*selected, len(time) - 1])]
    values = np.full((len(time), len(place)), np.nan, dtype=np.float32)
    for table in used:
        own = table.keep_signals([name for name in table.signals if name in place])
        readings = latest_readings(
            clocking.readings(own.values), own.time.searchsorted(time, "right") - 1
        )
        values[:, [place[name] for name in own.signals]] = readings
    offsets = offsets_of([len(time)])
    return replace(tables[0], offsets=offsets, time=time, values=values, signals=clocking.columns)
