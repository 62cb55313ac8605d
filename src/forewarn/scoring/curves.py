"""ROC and warning-time curves under both protocols.

`counts` says how often each shot is counted: once each, or as a bootstrap resample drew it.
"""

from typing import NamedTuple

import numpy as np

from forewarn.arrays import Floats, Ints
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


def roc(records: Records, required: float, protocol: str, counts: Ints) -> Curve:
    """True-positive rate against false-positive rate, for one required warning time."""
    peaks = records.peak_levels(required)
    if protocol == "causal":
        rank = np.unique(-peaks, return_inverse=True)[1]
        false, true = (
            np.concatenate([[0], np.cumsum(np.bincount(rank, counts * members))])
            for members in (~records.disruptive, records.disruptive)
        )
        return Curve(false / false[-1], true / true[-1])

    rates, first, stop = _threshold_groups(records, counts)
    order = np.argsort(peaks[records.disruptive])
    levels, weights = peaks[records.disruptive][order], counts[records.disruptive][order]
    level_sums = np.concatenate([[0], np.cumsum(levels * weights)])
    weight_sums = np.concatenate([[0], np.cumsum(weights)])

    def caught_below(threshold: Ints) -> Ints:
        """Σ min(level, threshold): true positives summed over all lower thresholds."""
        under = np.searchsorted(levels, threshold)
        return level_sums[under] + threshold * (weight_sums[-1] - weight_sums[under])

    caught = caught_below(stop) - caught_below(first)
    return Curve(rates, caught / (stop - first) / weight_sums[-1])


def wtc(records: Records, cutoff: float, protocol: str, counts: Ints, trim: bool = True) -> Curve:
    """The interquartile (or plain) mean warning time, in s, at false-positive rates to `cutoff`."""
    rates, first, stop = _threshold_groups(records, counts)
    shown = rates <= cutoff + 1e-12
    rates, first, stop = rates[shown], first[shown], stop[shown]
    if protocol == "causal":
        stop = first + 1  # only the lowest threshold of each rate
    shot, begins, ends, warning = records.reigns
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
        if trim and protocol == "paper":
            high = np.where(pairs < 3, pairs, 3 * pairs // 4)
        kept = np.diff(np.clip(reached, low, high), prepend=low, axis=1)
        means.append(kept @ warning / (high - low)[:, 0])
    mean = np.concatenate(means)
    return Curve(np.append(rates, cutoff), np.append(mean, mean[-1]), steps=protocol == "causal")


def _threshold_groups(records: Records, counts: Ints) -> tuple[Floats, Ints, Ints]:
    """Each false-positive rate, rising, with the first and past-the-last threshold that give it."""
    stable = ~records.disruptive & (counts > 0)
    falling, group = np.unique(-records.peak_levels()[stable], return_inverse=True)
    alarms = np.concatenate([[0], np.cumsum(np.bincount(group, counts[stable]))])
    first = np.append(-falling, 0)
    stop = np.concatenate([[records.thresholds], -falling])
    exists = stop > first  # a stable shot with no slices never raises an alarm
    return (alarms / alarms[-1])[exists], first[exists], stop[exists]
