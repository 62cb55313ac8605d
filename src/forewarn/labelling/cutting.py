"""Which rows of each shot to keep, so that neither its start nor its end gives its class away.

A disruptive shot stops before its current spike and quench. If the stable ones kept their
ramp-downs, a falling current would mean "stable". If they kept none, it would mean "disruptive",
since some shots disrupt just after their current has begun to fall. So stable shots go as far into
the ramp-down as disruptive ones do, and as often.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from forewarn.arrays import Floats
from forewarn.labelling.current import Current
from forewarn.labelling.verdict import FLATTOP, FLATTOP_LEVEL, UNKNOWN, Verdict

START = 0.25  # of the usual shot's current. A share of the shot's own would tell its future.
GENTLEST_RAMP = 0.5  # flattop currents lost in the plasma's duration; a slower sag is flattop
LEAST_FALL = 0.02  # of the flattop's current
MARGIN = 0.03  # of the plasma's duration, since noise blurs the start of a ramp-down


def kept_times(ids: Sequence[str], verdicts: Sequence[Verdict]) -> Floats:
    """Shots × (start, stop). A shot keeps start ≤ time < stop, or nothing if they are NaN."""
    known = [
        (index, it, it.current)
        for index, it in enumerate(verdicts)
        if it.current and it.kind != UNKNOWN
    ]
    usual = float(np.median([abs(current.flattop) for *_, current in known] or [0]))
    falls = _matching_falls(
        [_fall_before(it, current) for _, it, current in known if it.kind == FLATTOP],
        [ids[index] for index, it, _ in known if it.kind != FLATTOP],
    )
    times = np.full((len(ids), 2), np.nan)
    for index, verdict, current in known:
        stop = verdict.time
        if verdict.kind != FLATTOP:
            stop = _stable_stop(current, _plasma_rows(verdict, current), falls[ids[index]])
        times[index] = _start(current, usual), stop
    return times


def _start(current: Current, usual: float) -> float:
    level = min(START * usual / abs(current.flattop), 0.5)
    risen = current.first + int((current.smooth[current.first :] >= level).argmax())
    below = np.flatnonzero(current.smooth[:risen] < level)
    return float(current.time[below[-1] + 1 if below.size else 0])


def _plasma_rows(verdict: Verdict, current: Current) -> slice:
    """The last two thirds of the plasma, up to any disruption."""
    stop = verdict.quench.onset if verdict.quench else current.last + 1
    start = current.row_at(current.time[current.first] + current.duration / 3)
    return slice(min(start, stop - 1), stop)


def _flattop_end(current: Current, rows: slice) -> int:
    tilt = GENTLEST_RAMP * (current.time[rows] - current.time[0]) / current.duration
    return rows.start + int((current.smooth[rows].clip(max=1) + tilt).argmax())


def _fall_before(verdict: Verdict, current: Current) -> float:
    """How much current the ramp-down had taken when the shot disrupted."""
    rows = _plasma_rows(verdict, current)
    fall = min(current.smooth[_flattop_end(current, rows)], 1) - current.raw[rows.stop - 1]
    return min(float(fall), 1 - FLATTOP_LEVEL) if fall > max(LEAST_FALL, 3 * current.noise) else 0.0


def _stable_stop(current: Current, rows: slice, fall: float) -> float:
    end, time = _flattop_end(current, rows), current.time
    if not fall:
        return float(time[end] - max(MARGIN * current.duration, current.step))
    level = min(current.smooth[end], 1) - fall
    nearest = end + int(np.abs(current.smooth[end : rows.stop] - level).argmin())
    return float(time[min(nearest + 1, len(time) - 1)])


def _matching_falls(falls: list[float], shots: list[str]) -> dict[str, float]:
    """The same spread of falls for these shots, in an order that is arbitrary but repeats."""
    order = sorted(shots, key=lambda shot: hashlib.sha256(f"end of {shot}".encode()).digest())
    shares = (np.arange(len(order)) + 0.5) / len(order)
    return dict(zip(order, np.quantile(falls or [0], shares, method="nearest"), strict=True))
