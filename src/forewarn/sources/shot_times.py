"""A shot table's times: their precision, their unit and each shot's disruption."""

import numpy as np
import pyarrow as pa

from forewarn.arrays import Floats
from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError, listed
from forewarn.sources.layout import UNITS_PER_SECOND, Layout, setting

_FLOAT32_SUFFICES = 100.0  # s; up to here float32 is good to 4 µs
_DISAGREEMENT = 1.1e-3  # s; exports rounded to the millisecond differ by one
_SLOW_STEP, _LONG_SHOT = 0.5, 300.0  # s; a typical step or shot beyond these is in another unit


def seconds(times: Floats, layout: Layout) -> Floats:
    """Times in seconds, alike whether a file kept them as float32, float64 or text.

    Each becomes the shortest decimal that rounds to the same float32: 0.05999999866 is 0.06.
    """
    per_second = UNITS_PER_SECOND[layout.time_unit]
    small = np.abs(times) < _FLOAT32_SUFFICES * per_second
    single = pa.array(np.where(small, times, 0).astype(np.float32)).dictionary_encode()
    shortest = single.dictionary.cast(pa.string()).cast(pa.float64()).to_numpy()
    return np.where(small, shortest[single.indices.to_numpy()], times) / per_second


def check_unit(shots: Episodes, layout: Layout) -> None:
    steps = np.delete(np.diff(shots.time), shots.offsets[1:-1] - 1)
    if layout.slow_times == "accept" or not steps.size:
        return
    durations = shots.time[shots.offsets[1:] - 1] - shots.time[shots.offsets[:-1]]
    step = np.median(steps)
    if step >= _SLOW_STEP or np.median(durations) > _LONG_SHOT:
        longest = durations.argmax()
        unit, word = ("ms", "milli") if layout.time_unit == "s" else ("us", "micro")
        raise ForewarnError(
            f"Column time looks like {word}seconds: shot {shots.ids[longest]} would last "
            f"{durations[longest]:,.0f} s, and the usual step would be {step:g} s. "
            f"Set {setting('time_unit', unit)}. "
            f"If the machine is really this slow, set {setting('slow_times', 'accept')}."
        )


def event_times(shots: Episodes, label: Floats, layout: Layout) -> tuple[Floats, list[str]]:
    """One disruption time a shot, from each row's time until it (in the file's unit)."""
    starts = shots.offsets[:-1]
    by_row = shots.time + label / UNITS_PER_SECOND[layout.time_unit]
    first, last = np.fmin.reduceat(by_row, starts), np.fmax.reduceat(by_row, starts)
    if (torn := np.flatnonzero(last - first > _DISAGREEMENT)).size:
        at = torn[0]
        others = f" So do those of {listed(shots.ids[torn[1:]])}." if torn.size > 1 else ""
        raise ForewarnError(
            f"The rows of shot {shots.ids[at]} disagree on when it disrupts: time + "
            f"time_until_disrupt runs from {first[at]:g} to {last[at]:g} s.{others} "
            "Give both columns the same unit, and leave time_until_disrupt empty in stable shots."
        )
    # The row nearest to the disruption has the least rounding error.
    distance = np.abs(label)
    nearest = distance == np.repeat(np.fmin.reduceat(distance, starts), shots.lengths)
    rows = np.flatnonzero(nearest)
    event = np.full(len(shots), np.nan)
    owners = np.searchsorted(starts, rows, "right") - 1
    np.fmin.at(event, owners, shots.time[rows] + seconds(label[rows], layout))
    partial = np.logical_or.reduceat(np.isnan(label), starts) & ~np.isnan(event)
    note = (
        "Shots taken as disruptive, though some of their rows have no time_until_disrupt: "
        f"{listed(shots.ids[partial])}."
    )
    return event, [note] if partial.any() else []
