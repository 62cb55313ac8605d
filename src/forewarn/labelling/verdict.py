"""How each shot ended, and any reason to doubt it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forewarn.episodes import Episodes
from forewarn.labelling.current import PLASMA, Current, current_of
from forewarn.labelling.quench import LEAST_LOSS, Quench, find_quench, slowest_quench

FLATTOP, RAMP_DOWN, NO_QUENCH, UNKNOWN = "flattop", "ramp-down", "none", "unknown"
FLATTOP_LEVEL = 0.8  # of the flattop's current: a quench from less is in the ramp-down
FIZZLE = 0.05  # of the usual shot's current
MARGIN = 1.5  # a label is doubtful if this factor on the slowest quench would change it
GAP = 3.5  # usual steps
NOISY = 0.05  # of the flattop's current


@dataclass(frozen=True)
class Verdict:
    kind: str
    doubts: tuple[str, ...]
    current: Current | None = None
    quench: Quench | None = None

    @property
    def time(self) -> float:
        """When the disruption began, in the flattop or the ramp-down; NaN if there was none."""
        if self.current and self.quench:
            return float(self.current.time[self.quench.onset])
        return math.nan


def judge(shots: Episodes, quench_time: float | None = None) -> list[Verdict]:
    """`quench_time` is the slowest quench in seconds. By default it follows from the currents."""
    ip = shots.column("ip")
    currents = [current_of(shots.time[span], ip[span]) for span in shots.spans()]
    sizes = [(it.duration, abs(it.flattop)) for it in currents if it]
    duration, flattop = np.median(sizes or [(0, 0)], axis=0)
    return [
        _verdict(it, quench_time or slowest_quench(it, duration))
        if it and abs(it.flattop) >= FIZZLE * flattop
        else Verdict(UNKNOWN, ("no plasma, or too few readings of it",))
        for it in currents
    ]


def _verdict(current: Current, slowest: float) -> Verdict:
    quench = find_quench(current, slowest)
    kind = _kind(quench)
    if kind != FLATTOP:
        # To call these stable would teach a model that their precursors are harmless.
        if current.smooth[-1] >= FLATTOP_LEVEL:
            return Verdict(UNKNOWN, ("the record ends at full current",), current)
        if (current.smooth[_falls_in_gaps(current)] >= FLATTOP_LEVEL).any():
            return Verdict(UNKNOWN, ("the flattop ends in a gap",), current)
    return Verdict(kind, tuple(_doubts(current, quench, slowest)), current, quench)


def _kind(quench: Quench | None) -> str:
    if quench is None:
        return NO_QUENCH
    return FLATTOP if quench.level >= FLATTOP_LEVEL else RAMP_DOWN


def _falls_in_gaps(current: Current) -> np.ndarray:
    """The rows after which a gap hides a large fall."""
    gaps = np.diff(current.time) > GAP * current.step
    return np.flatnonzero(gaps & (np.diff(current.smooth) <= -LEAST_LOSS))


def _doubts(current: Current, quench: Quench | None, slowest: float) -> Iterator[str]:
    disruptive = _kind(quench) == FLATTOP
    other = find_quench(current, slowest / MARGIN if disruptive else slowest * MARGIN)
    if (_kind(other) == FLATTOP) != disruptive:
        yield "slow for a quench" if disruptive else "fast for a ramp-down"
    if current.noise > NOISY:
        yield "a noisy current"
    if quench is None:
        return
    time, smooth = current.time, current.smooth
    if abs(quench.level - FLATTOP_LEVEL) < 0.05:
        yield "between flattop and ramp-down"
    elif not disruptive:
        before = smooth[current.row_at(time[quench.onset] - current.duration / 5) : quench.onset]
        if before.size and np.median(before) - quench.level < 0.02:
            yield "perhaps a second, lower flattop"
    if not disruptive:
        return
    if quench.bottom == len(time) - 1 and smooth[-1] > PLASMA:
        yield "the record ends in the quench"
    elif smooth[quench.bottom] > quench.level / 2:
        yield "over half of the current survives the quench"
    if np.diff(time[quench.onset - 1 : quench.knee + 2]).max() > GAP * current.step:
        yield "a gap at the quench"
