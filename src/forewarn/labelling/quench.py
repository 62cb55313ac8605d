"""The current quench: a fall that is far faster than a ramp-down, and is never made good."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from forewarn.labelling.current import Current, running_median

LEAST_LOSS = 0.25  # of the flattop's current
QUENCH_SHARE = 0.05  # of a plasma's duration, in which a quench falls from 80% to 20%
LONG_QUENCH = 0.25  # s; a slower fall may be the ramp-down of a long pulse
LEAST_SPIKE = 0.03  # of the flattop's current


@dataclass(frozen=True)
class Quench:
    onset: int  # the first row of the current spike, or else the row from which the current falls
    knee: int  # the row from which it falls
    bottom: int  # the row where the fast fall ends
    level: float  # the current just before the onset


def slowest_quench(current: Current, usual_duration: float) -> float:
    """The longest time from 80% to 20% of the flattop's current that counts as a quench."""
    # A shot that disrupts early is short, but its quench is no faster for that.
    duration = np.clip(usual_duration, current.duration, 2 * current.duration)
    rise = current.rise_time
    by_duration = min(QUENCH_SHARE * float(duration), max(LONG_QUENCH, rise / 2))
    return max(by_duration, rise / 4, current.step)


def find_quench(current: Current, slowest: float) -> Quench | None:
    """The first, so that a plateau of runaway electrons does not delay the label."""
    # The highest current still to come, in which a dip that recovers does not show.
    lasting = np.maximum.accumulate(current.smooth[::-1])[::-1]
    # Tilted by the slowest quench's rate, it goes down only where the current falls faster.
    tilted = lasting + 0.6 * (current.time - current.time[0]) / slowest
    highs = np.flatnonzero(tilted >= np.maximum.accumulate(tilted))
    for knee, stop in pairwise([*highs.tolist(), len(tilted)]):
        if stop > knee + 1 and knee > current.first:
            bottom = knee + int(tilted[knee:stop].argmin())
            if min(lasting[knee], 1) - lasting[bottom] >= LEAST_LOSS:
                onset = _spike_start(current, knee, bottom, slowest)
                level = np.median(current.raw[max(onset - 3, 0) : onset])
                return Quench(onset, knee, bottom, float(level))
    return None


def _spike_start(current: Current, knee: int, bottom: int, slowest: float) -> int:
    """The current jumps when the plasma loses its heat, so the disruption has begun by then."""
    time = current.time
    earliest = max(current.row_at(time[knee] - slowest), current.first + 1)
    start = max(min(current.row_at(time[knee] - 2 * slowest), earliest - 4), current.first)
    if earliest - start < 2:
        return knee
    # The trend before it is a line through the medians of two stretches.
    halves = np.array_split(np.arange(start, earliest), 2)
    (t0, i0), (t1, i1) = ((np.median(time[it]), np.median(current.raw[it])) for it in halves)
    rows = slice(earliest, knee + 1)
    values = running_median(current.raw, 3)[rows]
    values[-2:] = current.raw[rows][-2:]  # on a slow clock, the spike is a single row
    excess = values - (i1 + (i1 - i0) * (time[rows] - t1) / (t1 - t0))

    # Its top comes no longer before the fall than the fall lasts.
    nearest = max(min(current.row_at(2 * time[knee] - time[bottom]), knee - 1) - earliest, 0)
    top = nearest + int(excess[nearest:].argmax())
    if excess[top] < max(LEAST_SPIKE, 3 * current.noise):
        return knee
    calm = np.flatnonzero(excess[:top] < max(excess[top] / 5, current.noise))
    # An excess that is there all along is a bend in the trend.
    return earliest + int(calm[-1]) + 1 if calm.size else knee
