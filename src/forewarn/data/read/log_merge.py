"""Puts channels that were logged at different times on common rows, without reading ahead."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.data.read.log_file import Readings, usual_step
from forewarn.data.read.timestamps import as_text
from forewarn.errors import ForewarnError

STALE_STEPS = 2.25  # two logging steps, and room for jitter
_OWN_ROW_STEPS = 0.75  # a reading gets a row of its own if no other is this near


@dataclass(frozen=True)
class Stream:
    """Channels that come from the same files, and so share their times."""

    columns: list[int]  # their places in the result
    time: Floats  # increasing
    step: Floats  # for each row, the logging step of its file
    values: Floats  # channels × rows


def join(
    parts: Sequence[tuple[Readings, float]], columns: list[int], names: Sequence[str], files: str
) -> Stream:
    """Consecutive pieces, each with its logging step, in order of time and without repeats."""
    time = np.concatenate([part.time for part, _ in parts])
    step = np.concatenate([np.full(len(part.time), step) for part, step in parts])
    blocks = [part.values for part, _ in parts]
    values = blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
    if (np.diff(time) <= 0).any():
        order = np.argsort(time, kind="stable")
        time, step, values = time[order], step[order], values[:, order]
        starts = np.flatnonzero(np.diff(time, prepend=-np.inf))
        time, step = time[starts], step[starts]
        highest, values = (f.reduceat(values, starts, axis=1) for f in (np.fmax, np.fmin))
        if (conflicts := np.argwhere(values < highest)).size:
            channel, row = conflicts[0]
            raise ForewarnError(
                f"Channel {names[channel]} has two readings at {as_text(time[row])}, "
                f"{values[channel, row]!s} and {highest[channel, row]!s}, in {files}. Remove the "
                "wrong one. If the times are rounded or local, export them in full and in UTC."
            )
    return Stream(columns, time, step, values)


def merge(streams: Sequence[Stream], start: float, width: int) -> tuple[Floats, Floats]:
    """Rows from `start` on, each with every channel's latest reading unless that is stale."""
    rows = _row_times(streams, start)
    merged = np.full((width, len(rows)), np.nan, np.float32)
    for stream in streams:
        latest, fresh = _latest(stream.time, stream.step, rows)
        if np.array_equal(stream.time, rows):
            merged[stream.columns] = stream.values
        else:
            merged[stream.columns] = np.where(fresh, stream.values[:, latest], np.nan)
        # A channel with empty cells may be logged more slowly than its file.
        for channel in np.flatnonzero(~np.isfinite(stream.values).all(axis=1)):
            read = np.isfinite(stream.values[channel])
            merged[stream.columns[channel]] = np.nan
            if read.any():
                time = stream.time[read]
                own_step = usual_step(time) if len(time) > 2 else 0.0
                latest, fresh = _latest(time, np.maximum(stream.step[read], own_step), rows)
                merged[stream.columns[channel], fresh] = stream.values[channel, read][latest[fresh]]
    return rows, merged.T


def _row_times(streams: Sequence[Stream], start: float) -> Floats:
    """The fastest stream's times, and the others' wherever those leave a hole."""
    rows = np.array([-np.inf, np.inf])
    for stream in sorted(streams, key=lambda stream: stream.step.min() or np.inf):
        later = stream.time >= start
        time = stream.time[later]
        after = np.searchsorted(rows, time)
        nearest = np.minimum(rows[after] - time, time - rows[after - 1])
        if (new := nearest > _OWN_ROW_STEPS * stream.step[later]).any():
            rows = np.insert(rows, after[new], time[new])
    return rows[1:-1]


def _latest(time: Floats, step: Floats, rows: Floats) -> tuple[Ints, Bools]:
    latest = np.searchsorted(time, rows, "right") - 1
    return latest, (latest >= 0) & (rows - time[latest] <= STALE_STEPS * step[latest])
