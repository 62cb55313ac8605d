"""Whether a stated probability of disruption within a horizon means what it says."""

from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Floats
from forewarn.episodes import TIME_NOISE, Episodes

# Disruptions are rare, so most of what matters lies at small probabilities.
BIN_EDGES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8])


@dataclass(frozen=True)
class Calibration:
    brier: float
    base_rate_brier: float  # of always stating these shots' overall rate
    stated: Floats  # the mean probability in each occupied bin
    observed: Floats  # how often the disruption came, in the same bins
    slices: Floats


def calibration(shots: Episodes, probability: Floats, horizon: float) -> Calibration:
    """Brier score and reliability over slices.

    A slice whose stable shot ends within the horizon has no known outcome. The others stand in for
    it, weighted by the inverse probability of escaping that censoring.
    """
    duration = shots.time_to_end
    event = np.repeat(shots.disruptive, shots.lengths)
    happened = event & (duration <= horizon + TIME_NOISE)
    known = happened | event | (duration >= horizon - TIME_NOISE)

    early = np.flatnonzero(happened | ~known)
    early = early[np.lexsort((~event[early], duration[early]))]
    at_risk = len(duration) - np.arange(len(early))
    uncensored = np.cumprod(np.concatenate([[1.0], 1 - ~event[early] / at_risk]))
    weight = known / max(uncensored[-1], 1e-12)
    weight[early] = event[early] / np.maximum(uncensored[:-1], 1e-12)
    if not weight.any():
        return Calibration(np.nan, np.nan, *np.empty((3, 0)))

    bins = np.searchsorted(BIN_EDGES, probability)
    total, stated, observed = (
        np.bincount(bins, weight * values) for values in (1.0, probability, happened)
    )
    occupied = total > 0
    rate = observed.sum() / total.sum()
    return Calibration(
        brier=float(np.average((probability - happened) ** 2, weights=weight)),
        base_rate_brier=float(rate * (1 - rate)),
        stated=stated[occupied] / total[occupied],
        observed=observed[occupied] / total[occupied],
        slices=np.bincount(bins)[occupied].astype(float),
    )
