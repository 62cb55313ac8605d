"""ROC and warning-time curves under both protocols.

`counts` says how often each shot is counted: once each, or as a bootstrap resample drew it.
"""

from typing import NamedTuple

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.protocol import Protocol
from forewarn.scoring.records import Records


class Curve(NamedTuple):
    false_positive_rate: Floats  # rising
    value: Floats
    steps: bool = False  # whether a value holds until the next point, rather than slopes to it

    def area(self) -> float:
        if self.steps:
            return float(self.value[:-1] @ np.diff(self.false_positive_rate))
        return float(np.trapezoid(self.value, self.false_positive_rate))

    def at(self, rates: Floats) -> Floats:
        if self.steps:
            return self.value[np.searchsorted(self.false_positive_rate, rates, side="right") - 1]
        return np.interp(rates, self.false_positive_rate, self.value)


def roc(records: Records, required: float, protocol: Protocol, counts: Ints) -> Curve:
    """True-positive rate against false-positive rate, for one required warning time.

    A shot is caught at thresholds from its floor up to its peak. Only onsets give floors, and with
    them a lower threshold can catch less, so each rate gets the best so far.
    """
    peaks = records.peak_levels(required)
    floors = np.minimum(records.floors, peaks)
    events, stable = counts * records.disruptive, counts * ~records.disruptive
    if not protocol.pools_thresholds:
        falling, rank = np.unique(-np.concatenate([peaks, floors]), return_inverse=True)
        at_peak, at_floor = rank.reshape(2, -1)
        false, true, early = (
            np.concatenate([[0], np.cumsum(np.bincount(place, weights, len(falling)))])
            for place, weights in (
                (at_peak, stable),
                (at_peak, events),
                (at_floor, events * (records.floors > 0)),
            )
        )
        return Curve(false / false[-1], np.maximum.accumulate(true - early) / true[-1])

    rates, first, stop = _threshold_groups(records, counts)
    caught = _exceeded(peaks, events, first, stop) - _exceeded(floors, events, first, stop)
    return Curve(rates, np.maximum.accumulate(caught / (stop - first)) / events.sum())


def _exceeded(levels: Ints, weights: Ints, first: Ints, stop: Ints) -> Ints:
    """For each range of thresholds, how many pairs of shot and threshold have the level above."""
    counted = np.flatnonzero(weights)
    order = counted[np.argsort(levels[counted])]
    levels, weights = levels[order], weights[order]
    level_sums, weight_sums = (
        np.concatenate([[0], it.cumsum()]) for it in (levels * weights, weights)
    )

    def below(threshold: Ints) -> Ints:
        """Σ min(level, threshold)."""
        under = levels.searchsorted(threshold)
        return level_sums[under] + threshold * (weight_sums[-1] - weight_sums[under])

    return below(stop) - below(first)


def wtc(
    records: Records, cutoff: float, protocol: Protocol, counts: Ints, trim: bool = True
) -> Curve:
    """The interquartile (or plain) mean warning time, in s, at false-positive rates to `cutoff`."""
    rates, first, stop = _threshold_groups(records, counts)
    shown = rates <= cutoff + 1e-12
    rates, first, stop = rates[shown], first[shown], stop[shown]
    if not protocol.pools_thresholds:
        stop = first + 1  # only the lowest threshold of each rate
    shot, begins, ends, warning = records.first_alarm_ranges
    matter = (ends > first[-1]) & (counts[shot] > 0)
    weight, begins, ends, warning = (
        counts[shot][matter],
        begins[matter],
        ends[matter],
        warning[matter],
    )

    means = []
    for block in np.array_split(np.arange(len(rates)), len(rates) // 64 + 1):
        shared = np.minimum(ends, stop[block, None]) - np.maximum(begins, first[block, None])
        reached = np.cumsum(np.maximum(shared, 0) * weight, axis=1)
        pairs = reached[:, -1:]
        low = pairs // 4 if trim else 0 * pairs
        high = pairs - low
        if trim and protocol.pools_thresholds:
            high = np.where(pairs < 3, pairs, 3 * pairs // 4)
        kept = np.diff(np.clip(reached, low, high), prepend=low, axis=1)
        means.append(kept @ warning / (high - low)[:, 0])
    mean = np.concatenate(means)
    return Curve(
        np.append(rates, cutoff), np.append(mean, mean[-1]), steps=not protocol.pools_thresholds
    )


def _threshold_groups(records: Records, counts: Ints) -> tuple[Floats, Ints, Ints]:
    """Each false-positive rate, rising, with the first and past-the-last threshold that give it."""
    stable = ~records.disruptive & (counts > 0)
    falling, group = np.unique(-records.peak_levels()[stable], return_inverse=True)
    alarms = np.concatenate([[0], np.cumsum(np.bincount(group, counts[stable]))])
    first = np.append(-falling, 0)
    stop = np.concatenate([[records.thresholds], -falling])
    exists = stop > first  # a stable shot with no slices never raises an alarm
    return (alarms / alarms[-1])[exists], first[exists], stop[exists]
