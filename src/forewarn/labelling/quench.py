"""The current quench: a fall that is far faster than a ramp-down, and is never made good."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from forewarn.labelling.current import Current, running_median

LEAST_LOSS = 0.25  # of the flattop's current
QUENCH_SHARE = 0.05  # of a plasma's duration, in which a quench falls from 80% to 20%
LONG_QUENCH = 0.25  # s; a slower fall may be the ramp-down of a long pulse
LEAST_SPIKE = 0.03  # of the flattop's current
MOST_FEET = 200  # rows that are tried as the start of a spike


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
    time, fall = current.time, current.time[bottom] - current.time[knee]
    # A spike is about as brief as the fall. Any slower rise is the programme's.
    longest = min(2 * fall, slowest)
    earliest = min(current.row_at(time[knee] - longest), knee - 2)
    start = min(current.row_at(time[knee] - 2 * longest), earliest - 3)
    if start < current.first:
        return knee
    values = running_median(current.raw, 3)
    values[knee - 1 : knee + 1] = current.raw[knee - 1 : knee + 1]  # a spike may be a single row
    nearest = max(min(current.row_at(time[knee] - fall), knee - 1), earliest + 1)
    top = nearest + int(values[nearest : knee + 1].argmax())

    # Fit a line that bends upwards at the spike's foot, and keep the foot that fits best.
    elapsed, values = (time[start : top + 1] - time[top]) / longest, values[start : top + 1]
    feet = np.unique(np.linspace(earliest, top - 1, MOST_FEET).astype(int))
    line = np.column_stack([np.ones(len(values)), elapsed])
    bends = (elapsed[:, None] - elapsed[feet - start]).clip(0)
    bends -= line @ np.linalg.lstsq(line, bends)[0]
    evidence = values @ bends / np.linalg.norm(bends, axis=0)
    foot = int(feet[evidence.argmax()])
    rise = values[-1] - values[foot - start]
    if rise < LEAST_SPIKE or evidence.max() <= 4 * current.noise:
        return knee
    return max(foot + 1 - (top - foot) // 3, earliest)  # with room for a rounded foot
