"""A few numbers for each shot and signal."""

import warnings

import numpy as np

from forewarn.arrays import Floats
from forewarn.episodes import Episodes

KINDS = ("level", "variation", "coverage")
MOST_TICKS = 500  # of a shot, evenly spread; a ring's run has thousands, in thousands of signals


def summaries(slices: Episodes) -> dict[str, Floats]:
    """Shots × signals: the mean, the standard deviation, and the share of ticks with a value."""
    found = np.full((len(KINDS), len(slices), len(slices.signals)), np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty signals
        for index, span in enumerate(slices.spans()):
            step = (span.stop - span.start) // MOST_TICKS + 1
            values = slices.values[span][::step].astype(np.float64)
            known = np.isfinite(values)
            count = known.sum(axis=0)
            mean = np.where(known, values, 0).sum(axis=0) / count
            squares = (np.where(known, values - mean, 0) ** 2).sum(axis=0)
            found[:, index] = mean, np.sqrt(squares / count), count / len(values)
    return dict(zip(KINDS, found, strict=True))
