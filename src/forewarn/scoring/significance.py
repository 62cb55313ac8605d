"""Whether a difference between two sets of shots, or two models, is more than luck."""

import numpy as np
from scipy.special import gammaln, softmax

from forewarn.arrays import Floats, Ints
from forewarn.scoring.records import Records


def luck_of_excess(count: int, shots: int, other: int, others: int, odds: float = 1.0) -> float:
    """The probability that `count` of `shots` exceeds `other` of `others` so far by luck alone.

    This is Fisher's exact test, one-sided. Luck alone gives the first set `odds` times the odds of
    the second.
    """
    both = count + other
    counts = np.arange(max(0, both - others), min(shots, both) + 1)
    cells = np.array([counts, shots - counts, both - counts, others - both + counts])
    chances = softmax(counts * np.log(odds) - gammaln(cells + 1).sum(axis=0))
    return float(chances[counts >= count].sum())


def resampled_catches(records: Records, required: float, rate: float, counts: Ints) -> Floats:
    """`operating.catch_rate` for every row of `counts` at once, which is far quicker."""
    peaks, stable = records.peak_risks(), np.flatnonzero(~records.disruptive)
    falling = stable[np.argsort(-peaks[stable])]
    running = counts[:, falling].cumsum(axis=1)
    # A threshold at a stable shot's peak flags the shots before it. Of tied ones, the first counts.
    allowed = running - counts[:, falling] <= (rate + 1e-12) * running[:, -1:]
    tried = allowed.any(axis=0)
    caught = records.caught(peaks[falling][tried, None], required)[:, records.disruptive]
    events = counts[:, records.disruptive].astype(float)
    return ((events @ caught.T) * allowed[:, tried]).max(axis=1) / events.sum(axis=1)
