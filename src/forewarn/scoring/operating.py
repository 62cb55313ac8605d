"""The operating point: choosing a threshold, and what that threshold catches and costs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from forewarn.arrays import Floats, Ints
from forewarn.durations import duration_name
from forewarn.episodes import has_both_classes
from forewarn.protocol import CAUSAL
from forewarn.scoring.curves import Score, as_score, roc
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring, once_each

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Rate:
    """A share of shots, with its exact (Clopper–Pearson) two-sided bounds."""

    count: int
    shots: int
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.count} of {self.shots}; {self.low:.1%} to {self.high:.1%})"


def rate(count: int, shots: int) -> Rate:
    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(count, shots - count + 1, tail) if count else 0.0
    high = betaincinv(count + 1, shots - count, 1 - tail) if count < shots else 1.0
    return Rate(count, shots, count / shots, float(low), float(high))


def verdict(true_positives: Rate, required_rate: float) -> str:
    if true_positives.low >= required_rate:
        return "met"
    return "not met" if true_positives.high < required_rate else "too few shots to tell"


def requirement_text(point: Mapping[str, Any]) -> str:
    """An operating point's verdict. It is on catches, which false alarms can always buy."""
    false = point["fpr"]["value"]
    return f"{point['requirement']}: {point['verdict']}, with {false:.1%} false alarms"


def threshold_for_rate(stable_peaks: Floats, false_positive_rate: float) -> tuple[float, bool]:
    """The ⌈(n + 1)(1 − α)⌉-th lowest peak, and whether there were enough shots for that rank."""
    rank = math.ceil((len(stable_peaks) + 1) * (1 - false_positive_rate) - 1e-9)
    enough = rank <= len(stable_peaks)
    return float(np.sort(stable_peaks)[rank - 1 if enough else -1]), enough


def threshold_for_cost(
    records: Records, required: float, cost_ratio: float, disruption_rate: float
) -> float:
    """The threshold of least expected cost a shot; the highest, where several tie.

    Any alarm costs one mitigation, and a disruption without a timely alarm costs `cost_ratio`.
    """
    stable = np.sort(records.peak_risks()[~records.disruptive])
    # Between two stable peaks the lower serves best: it catches more at the same false alarms.
    lowest = np.nextafter(records.risk.min(), -np.inf)
    candidates = np.append(stable[np.isfinite(stable)][::-1], lowest)
    false = 1 - np.searchsorted(stable, candidates, side="right") / len(stable)
    blocks = np.array_split(candidates[:, None], len(candidates) // 256 + 1)
    caught = np.concatenate([records.caught(block, required).sum(axis=1) for block in blocks])
    missed = 1 - caught / records.disruptive.sum()
    cost = disruption_rate * (1 + (cost_ratio - 1) * missed) + (1 - disruption_rate) * false
    return float(candidates[np.argmin(cost)])


@dataclass(frozen=True)
class Rates:
    """What one threshold does on a set of shots. A rate is None where its class has no shot."""

    false_positives: Rate | None
    true_positives: Rate | None
    false_alarms: list[str]
    missed: list[str]


def false_positives(records: Records, threshold: float) -> Rate:
    """Of records that have a stable shot."""
    stable = ~records.disruptive
    return rate(int(records.alarmed(threshold)[stable].sum()), int(stable.sum()))


def rates_at(records: Records, threshold: float, required: float = 0.0) -> Rates:
    stable, disruptive = ~records.disruptive, records.disruptive
    false, caught = stable & records.alarmed(threshold), records.caught(threshold, required)
    false_rate, true_rate = (
        rate(int(found.sum()), int(members.sum())) if members.any() else None
        for found, members in ((false, stable), (caught, disruptive))
    )
    names = records.names
    return Rates(false_rate, true_rate, names[false].tolist(), names[disruptive & ~caught].tolist())


def catch_rate(
    records: Records, required: float, false_positive_rate: float, counts: Ints
) -> Score:
    """The most that any threshold catches in time, with no more false positives than this."""
    return roc(records, required, CAUSAL, counts).best_within(false_positive_rate)


def catch_name(time: float, false_positive_rate: float) -> str:
    return f"caught_{duration_name(time)}_at_{100 * false_positive_rate:g}pct"


def catch_scores(
    records: Records, scoring: Scoring, counts: Ints | None = None
) -> dict[str, Score]:
    """The same at each warning time and rate, under names such as `caught_30ms_at_10pct`."""
    counts = once_each(records) if counts is None else counts
    if not has_both_classes(records.disruptive):
        return {}
    found = {}
    for time in sorted({*scoring.warning_times, scoring.required}):
        curve = roc(records, time, CAUSAL, counts)
        for rate in scoring.rates:
            found[catch_name(time, rate)] = curve.best_within(rate)
    return found


def threshold_scores(
    records: Records, threshold: float, time: float, counts: Ints
) -> dict[str, Score]:
    """The rates at one threshold, and DisruptionBench's F1 and F2.

    With whole shots as the cases, F_β = (1 + β²)·TP / ((1 + β²)·TP + β²·FN + FP). A late alarm is a
    miss.
    """
    stable, name = ~records.disruptive, duration_name(time)
    events, caught, false = (
        counts @ it
        for it in (~stable, records.caught(threshold, time), stable & records.alarmed(threshold))
    )
    found = {"fpr": false / (counts @ stable)}
    if records.disruptive.any():
        found[f"tpr_{name}"] = caught / events
        for beta in (1, 2):
            weighed = (1 + beta**2) * caught
            found[f"f{beta}_{name}"] = weighed / (weighed + beta**2 * (events - caught) + false)
    return {name: as_score(value) for name, value in found.items()}
