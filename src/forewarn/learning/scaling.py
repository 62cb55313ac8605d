"""Learning each signal's scale from the training slices."""

from dataclasses import replace

import numpy as np

from forewarn.arrays import Floats
from forewarn.episodes import Episodes
from forewarn.predictor.scaling import MUTED, Scaling

# Deviations from the median at which the scale turns logarithmic. At 4 it blunted precursors.
KNEE = 16.0
LEAST_LEAP = 4.0  # deviations by which any signal may leap
LEAP_GROWTH = 0.5  # of a scaled signal's own size, by which it may leap farther
UNSCALED_LEAP = 100.0  # the same, for a model that looks for ripple in a signal's own units
RAREST_LEAP = 1e-4  # of the ticks: lasting leaps that are rarer may be two spikes in a row
MOST_VALUES = 4_000_000  # that are looked at


def fit_scaling(slices: Episodes, method: str, safeguards: bool) -> Scaling:
    """By mean and deviation (`standard`), median and interquartile range (`robust`), or `none`.

    With `safeguards`, a few wild readings move neither the scale nor, alone, any output.
    """
    if not safeguards:
        return _plain(slices.values, method)
    some = slices.take(np.arange(0, len(slices), slices.values.size // MOST_VALUES + 1))
    center, deviation = np.array([_robust(column) for column in some.values.T]).T
    # A signal that hardly ever changes may still do so in the shots that were passed over.
    for index in np.flatnonzero(~(deviation > 0)):
        center[index], deviation[index] = _robust(slices.values[:, index])
    empty, constant = np.isnan(center), deviation == 0
    if method == "none":
        scaling = Scaling(np.zeros(len(center)), np.where(empty, MUTED, 1.0))
        least = UNSCALED_LEAP * np.where(constant | empty, 1.0, deviation)
    else:
        # To a detector, a constant's first change is news.
        scale = np.where(constant, 1.0 if method == "robust" else MUTED, deviation)
        scale = np.where(empty, MUTED, scale)
        scaling = Scaling(np.nan_to_num(center), scale, knee=KNEE, leap_growth=LEAP_GROWTH)
        least = np.full(len(center), LEAST_LEAP)
    leaps = np.maximum(_lasting_leaps(scaling(some.values), some), least)
    return replace(scaling, largest_leap=tuple(leaps.tolist()))


def _plain(values: Floats, method: str) -> Scaling:
    center, scale = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for index, column in enumerate(values.T):
        seen = column[~np.isnan(column)].astype(np.float64)  # a density squared overflows float32
        if not len(seen):
            scale[index] = MUTED
        elif method == "standard":
            center[index], scale[index] = seen.mean(), seen.std() if np.ptp(seen) else MUTED
        elif method == "robust":
            low, center[index], high = np.percentile(seen, [25, 50, 75])
            scale[index] = high - low or (seen.std() if np.ptp(seen) else 1.0)
    return Scaling(center, scale)


def _robust(column: Floats) -> tuple[float, float]:
    """The median, and a deviation that equals the standard one for a normal distribution."""
    seen = np.sort(column[~np.isnan(column)]).astype(np.float64)
    if not len(seen):
        return np.nan, np.nan
    lowest, low, median, high, highest = seen[
        (np.array([0.02, 0.25, 0.5, 0.75, 0.98]) * len(seen)).astype(int)
    ]
    # The wider range speaks for a signal that is mostly off, such as a heating power.
    if deviation := max((high - low) / 1.349, (highest - lowest) / 8):
        return median, deviation
    departures = np.abs(seen[seen != median] - median)
    return median, float(np.median(departures)) / LEAST_LEAP if len(departures) else 0.0


def _lasting_leaps(scaled: Floats, slices: Episodes) -> Floats:
    """How far each signal really leaps: from two ticks to the next two, within a shot."""
    shot = slices.shot_of_row
    low, high = np.minimum(scaled[:-1], scaled[1:]), np.maximum(scaled[:-1], scaled[1:])
    leaps = np.maximum(low[2:] - high[:-2], low[:-2] - high[2:])[shot[3:] == shot[:-3]]
    passed = int(RAREST_LEAP * len(leaps)) + 3
    if len(leaps) < passed:
        return np.zeros(scaled.shape[1])
    return np.partition(np.nan_to_num(leaps).T, -passed)[:, -passed].astype(np.float64)
