"""A quick ranking of many risks at once, from each shot's peak alone."""

import numpy as np

from forewarn.arrays import Floats
from forewarn.episodes import TIME_NOISE, Episodes

LOW_RATES = 0.2  # of false positives: where an alarm is of use, yet a few shots can measure it


def partial_aurocs(slices: Episodes, risks: Floats, required: float, up_to: float) -> Floats:
    """For each row of `risks`, the mean share caught at false-positive rates `up_to` this."""
    scored = slices.cut_at_onsets()
    late, filled = scored.time_to_event <= required + TIME_NOISE, scored.lengths > 0
    peaks = np.maximum.reduceat(np.where(late, -np.inf, risks), scored.offsets[:-1][filled], axis=1)
    disruptive, found = scored.disruptive[filled], []
    for true, false in zip(peaks[:, disruptive], np.sort(peaks[:, ~disruptive]), strict=True):
        below = (false.searchsorted(true) + false.searchsorted(true, "right")) / (2 * len(false))
        found.append(np.maximum(1 - (1 - below) / up_to, 0).mean())
    return np.array(found)


def early_catches(slices: Episodes, risks: Floats, warning_times: tuple[float, ...]) -> Floats:
    """The same at low false-positive rates, averaged over the warning times."""
    return np.mean(
        [partial_aurocs(slices, risks, time, LOW_RATES) for time in warning_times], axis=0
    )
