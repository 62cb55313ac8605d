"""How often a table's rows come."""

import math

import numpy as np

from forewarn.data.shots import Shots

SAMPLED_SHOTS = 400


def slowest_cadence(raw: Shots) -> float:
    """The cadence, or a slower one if a twentieth of the shots have it, as in an older campaign.

    On a clock faster than a shot's rows, a model could see the extra rows before its disruption.
    """
    overall = cadence(raw)
    some = np.arange(0, len(raw), len(raw) // SAMPLED_SHOTS + 1)
    some = some[raw.lengths[some] >= 10]
    if not len(some):
        return overall
    own = np.array([cadence(raw.take(shot)) for shot in some[:, None]])
    slow = np.quantile(own, 0.95, method="lower")
    return cadence(raw.take(some[abs(own / slow - 1) < 0.05])) if slow > 1.1 * overall else overall


def cadence(raw: Shots) -> float:
    """The time step that covers the most time; NaN if no shot has two rows."""
    steps = np.diff(raw.time)[np.diff(raw.shot_of_row) == 0]
    steps = steps[steps > 0]
    if not len(steps):
        return math.nan
    bins = np.rint(50 * np.log10(steps)).astype(np.int64)  # about 5% wide
    commonest = np.median(
        steps[bins == bins.min() + np.bincount(bins - bins.min(), steps).argmax()]
    )
    step = float(steps[np.abs(steps / commonest - 1) < 0.05].mean())
    # The error of a step adds up over a shot, so keep a round one exact.
    rounded = float(f"{step:.3g}")
    return rounded if math.isclose(step, rounded, rel_tol=3e-4) else step
