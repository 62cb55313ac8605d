"""Learning from the training shots how each signal behaves while its diagnostic works."""

import math
from dataclasses import replace

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.episodes import Episodes
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.filters import median_of
from forewarn.predictor.health import LOST, MISSING, Health

RARE = 0.005  # of the shots: what they alone show may itself be a broken diagnostic
FEW = 0.02  # of the shots: a signal that stays at 0 in more of them is switched off, not broken
USUAL = 0.05  # of the shots: what so many show to their end is the signal's nature
WIDER = 3.0  # than the range in training. A change of unit is a factor of 10 or more
LONGER = 1.5  # than the gaps and the still spells in training
SHORTEST = 3  # ticks: a longer gap or still spell is a fault, unless training has such ones
QUIET = 0.005  # of the usual change in a tick, so that a unit 1,000 times too large reads as stuck
LONGEST_JUMP = 32  # ticks
SMALLEST, LARGEST = 1e-37, 1e38  # about the limits of a float32


def ends_with_steps(slices: Episodes) -> bool:
    """Whether the flattop signal is lost so often that this must be how the machine ends it."""
    lost = {shot for shot, _, _, cause in slices.fault_rows() if cause == LOST}
    return len(lost) > max(RARE * len(slices), 1)


def with_health(clocking: Clocking, train: Episodes) -> Clocking:
    """`train` comes from `clocking`, which has no health check yet and so holds every gap."""
    train = train.take(train.lengths > 0)
    missing = np.zeros((len(clocking.columns), len(train.time)), dtype=bool)
    for _, rows, column, cause in train.fault_rows():
        missing[column, rows] = cause == MISSING
    limits = []
    for name, own in zip(clocking.inputs, missing, strict=False):
        beyond = _healthy_spells(own, train)
        gaps = np.where(beyond, beyond + clocking.missing_after, 0)
        # A diagnostic that is out for a whole shot is broken, however often that happens.
        longest_gap = _longest(gaps * (gaps < train.lengths))
        limits.append((*_limits(train, name, name in clocking.polarity), longest_gap))
    health = Health(*map(tuple, zip(*limits, strict=True)))  # type: ignore[arg-type]
    return replace(clocking, health=health, longest_jump=LONGEST_JUMP)


def slow_to_flag(clocking: Clocking) -> list[str]:
    """The inputs in which a fault may take over five ticks to show, or never show."""
    if not (health := clocking.health):
        return []
    limits = zip(clocking.inputs, health.longest_gap, health.longest_still, strict=True)
    return [
        name
        for (name, gap, still), change in zip(limits, health.least_change, strict=True)
        if max(gap, still) > SHORTEST + 1 or change < 0
    ]


def _limits(
    train: Episodes, name: str, either_sign: bool
) -> tuple[float, float, float, float, bool, int]:
    """Those of `Health` but the longest gap, in its order."""
    values, starts = train.column(name).astype(np.float64), train.offsets[:-1]
    change = np.abs(np.diff(values, prepend=np.nan))
    change[starts] = np.nan
    moves = change[change > 0]
    if not np.fmin.reduce(values) < np.fmax.reduce(values):  # so no model uses it
        return -LARGEST, LARGEST, 0.0, -1.0, False, SHORTEST
    low, high = _lasting_range(values, train)
    room = (WIDER - 1) * (high - low)
    lowest = low / WIDER if low > 0 else min(low - room, WIDER * low)
    highest = high / WIDER if high < 0 else max(high + room, WIDER * high)
    zero = values == 0
    has_zeros = np.logical_or.reduceat(zero, starts).mean() > RARE
    least_size = 0.0 if has_zeros else max(lowest, -highest, SMALLEST)
    if has_zeros:
        lowest, highest = min(lowest, 0.0), max(highest, 0.0)
    if either_sign:
        highest = max(highest, -lowest)
        lowest = -highest

    least_change = (
        QUIET * float(np.median(moves[:: len(moves) // 20_000 + 1])) if len(moves) else 0.0
    )
    rests = bool(np.mean(_longest_spells(zero, train) > SHORTEST) > FEW)
    spells = _healthy_spells((change <= least_change) & ~(zero & rests), train)
    if np.mean(2 * spells >= train.lengths) > USUAL:
        least_change = -1.0
    sizes = np.clip([lowest, highest], -LARGEST, LARGEST).tolist()
    return sizes[0], sizes[1], least_size, least_change, rests, _longest(spells)


def _lasting_range(values: Floats, train: Episodes) -> tuple[float, float]:
    """Without single spikes. Precursors reach far, so each class of shot has its say."""
    steady = np.concatenate([values[:2], median_of(values[2:], values[1:-1], values[:-2])])
    steady = np.where(np.isnan(steady), values, steady)
    ends = []
    for sign in (-1, 1):
        farthest = np.fmax.reduceat(sign * steady, train.offsets[:-1])
        classes = (
            farthest[~np.isnan(farthest) & it] for it in (train.disruptive, ~train.disruptive)
        )
        ends.append(sign * max(_all_but_rare(it) for it in classes if len(it)))
    return ends[0], ends[1]


def _healthy_spells(holds: Bools, train: Episodes) -> Ints:
    """Each shot's longest. One that lasts to the end is a dead diagnostic, unless usual."""
    breaks = np.append(-1, np.flatnonzero(~holds))
    last_break = breaks[breaks.searchsorted(train.offsets[1:]) - 1]
    final = np.minimum(train.offsets[1:] - 1 - last_break, train.lengths)
    spells = _longest_spells(holds, train)
    died = (final > SHORTEST) & (final == spells)
    return spells if died.mean() > USUAL else spells * ~died


def _longest_spells(holds: Bools, train: Episodes) -> Ints:
    """For each shot, the most rows in a row."""
    rows, spells = np.flatnonzero(holds), np.zeros(len(train), np.int64)
    shot = train.offsets.searchsorted(rows, "right") - 1
    firsts = np.flatnonzero(np.diff(rows + shot, prepend=-2) > 1)
    np.maximum.at(spells, shot[firsts], np.diff(firsts, append=len(rows)))
    return spells


def _longest(spells: Floats | Ints) -> int:
    return max(SHORTEST, math.ceil(LONGER * _all_but_rare(spells)))


def _all_but_rare(values: Floats | Ints) -> float:
    return float(np.quantile(values, 1 - RARE, method="higher"))
