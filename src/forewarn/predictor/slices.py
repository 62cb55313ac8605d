"""The one path from a source's rows to slices, which training, promotion and prediction share."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.episodes import Episodes, concatenate, fault_table, offsets_of
from forewarn.errors import ForewarnError, listed
from forewarn.predictor.clock import Clock
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.gathering import latest_readings, put_means, totals_of
from forewarn.predictor.selection import select_shots
from forewarn.predictor.timestamps import Timestamps
from forewarn.sources.source import Earlier, Source

MOST_TICKS_A_ROW = 1000  # over a whole shot
ROWS_AT_ONCE = 8000  # about; more would not fit in the processor's cache


def read_slices(source: Source, clocking: Clocking, ids: Collection[str] | None = None) -> Episodes:
    """Of every episode, or of those with the given ids."""
    present = set(source.columns)
    missing = sorted(set(clocking.columns) - present)
    # A log's absent channel is a fault like any other, and the rest are still watched.
    if missing and (not clocking.reads_logs or len(missing) == len(clocking.columns)):
        raise ForewarnError(
            f"The data lacks {listed(missing)}, which this predictor needs. Add it, or name the "
            f"column that holds it with --column {missing[0]}=NAME."
        )
    columns = [name for name in clocking.columns if name in present]
    parts = [clock_episodes(it, clocking, source.earlier) for it in source.read(columns, ids)]
    if not parts:
        raise ForewarnError(f"{source.name} holds no readings of {listed(clocking.columns)}.")
    return concatenate(parts)


def clock_episodes(
    tables: Sequence[Episodes], clocking: Clocking, earlier: Earlier | None = None
) -> Episodes:
    """The armed ticks. An episode that is never armed is left with no rows."""
    raw, clocking = _on_common_rows(tables, clocking)
    _require_dense(raw, clocking)
    raw = raw.keep_rows(_accepted(raw, clocking.reach))
    times: list[Floats] = [np.empty(0)]
    values = [np.empty((0, len(clocking.signals)), dtype=np.float32)]
    faults: list[tuple[str, int, int, float, float]] = []
    lengths, filled = np.zeros(len(raw), np.int64), np.flatnonzero(raw.lengths)
    groups = raw.offsets[filled] // (1 if clocking.reads_logs else ROWS_AT_ONCE)
    for shots in np.split(filled, np.flatnonzero(np.diff(groups)) + 1) if len(filled) else ():
        offsets, clock = raw.offsets[np.append(shots, shots[-1] + 1)], Clock(clocking)
        rows = slice(offsets[0], offsets[-1])
        if clock.held and earlier:
            before = earlier(clocking.on_change, raw.time[rows.start].item())
            clock.held.latest = clocking.readings(before[0])
        ticks, time, starts = clock.whole(raw.time[rows], raw.values[rows], offsets - offsets[0])
        armed = np.flatnonzero(ticks.armed)
        starts = armed.searchsorted(starts)
        lengths[shots] = np.diff(starts)
        times.append(time[armed])
        values.append(ticks.values[armed])
        if ticks.causes is not None:
            broken = np.flatnonzero(ticks.causes.max(axis=1)[armed])
            for place in np.unique(starts.searchsorted(broken, "right") - 1).tolist():
                own, name = armed[starts[place] : starts[place + 1]], raw.ids[shots[place]]
                faults += [(name, *it) for it in _spans_of(ticks.causes[own], time[own])]
    return replace(
        raw,
        offsets=offsets_of(lengths),
        time=np.concatenate(times),
        values=np.concatenate(values),
        signals=clocking.signals,
        faults=fault_table(faults),
    )


def armed_stretches(slices: Episodes, tick: float) -> Ints:
    """Offsets of the unbroken stretches of armed ticks. History starts afresh in each."""
    breaks = np.flatnonzero(np.diff(slices.time) > 1.5 * tick) + 1
    return np.union1d(slices.offsets, breaks)


def _spans_of(causes: Ints, time: Floats) -> Iterator[tuple[int, int, float, float]]:
    """Column, cause, and first and last time of each unbroken fault."""
    for column in np.flatnonzero(causes.any(axis=0)).tolist():
        own = causes[:, column]
        edges = [0, *(np.flatnonzero(own[1:] != own[:-1]) + 1).tolist(), len(own)]
        for start, stop in pairwise(edges):
            if own[start]:
                yield column, own[start], time[start], time[stop - 1]


def _accepted(raw: Episodes, reach: float) -> Bools:
    """The rows that a stream would not set aside for their times."""
    accepted, leaps = np.ones(len(raw.time), dtype=bool), np.flatnonzero(np.diff(raw.time) > reach)
    within = np.setdiff1d(leaps + 1, raw.offsets)
    for shot in np.unique(raw.offsets.searchsorted(within, "right") - 1).tolist():
        rows, stamps = slice(*raw.offsets[shot : shot + 2]), Timestamps(reach)
        accepted[rows] = [stamps.accepts(it, math.nan) for it in raw.time[rows].tolist()]
    return accepted


def _require_dense(raw: Episodes, clocking: Clocking) -> None:
    """A shot's gaps are all filled, so one stray time could take all the machine's memory."""
    if clocking.reads_logs:
        return
    first, last = raw.first_and_last
    ticks = (last - first) / clocking.tick
    for at in np.flatnonzero(ticks > MOST_TICKS_A_ROW * raw.lengths)[:1]:
        raise ForewarnError(
            f"Shot {raw.ids[at]} has {raw.lengths[at]:,} rows from {first[at]:g} to {last[at]:g} "
            f"s, which would be {ticks[at]:,.0f} ticks of {clocking.tick:g} s. Check its times and "
            "their unit."
        )


def _on_common_rows(tables: Sequence[Episodes], clocking: Clocking) -> tuple[Episodes, Clocking]:
    """One table of the clock's columns, from a run's channels that were logged at different times.

    A row for every such time could outgrow memory, so only the rows that a tick selects are made.
    The clocking that comes with them is for such rows.
    """
    place = {name: index for index, name in enumerate(clocking.columns)}
    used = [table for table in tables if not place.keys().isdisjoint(table.signals)]
    if len(used) == 1 and place.keys() <= set(used[0].signals):
        return used[0].keep_signals(clocking.columns), clocking
    time = np.unique(np.concatenate([[], *(table.time for table in used)]))
    if len(time):
        selected = select_shots(clocking, time, np.zeros(len(time)), offsets_of([len(time)])).rows
        time = time[np.unique([*selected, len(time) - 1])]
    values = np.full((len(time), len(place)), np.nan, dtype=np.float32)
    for table in used:
        own = table.keep_signals([name for name in table.signals if name in place])
        places, readings = [place[name] for name in own.signals], clocking.readings(own.values)
        last_rows = own.time.searchsorted(time, "right") - 1
        gathered = latest_readings(readings, last_rows)
        if clocking.averages:
            put_means(gathered, totals_of(readings, last_rows), clocking.fewest_readings[places])
        values[:, places] = gathered
    offsets = offsets_of([len(time)])
    rows = replace(tables[0], offsets=offsets, time=time, values=values, signals=clocking.columns)
    return rows, clocking.of_gathered_rows
