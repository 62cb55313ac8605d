"""A shot table's times: their precision, their unit and each shot's disruption."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from forewarn.arrays import Floats, Ints
from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError, listed
from forewarn.sources.layout import UNITS_PER_SECOND, Layout, setting
from forewarn.sources.timestamps import refuse_day_counts

_FLOAT32_SUFFICES = 100.0  # s; up to here float32 is good to 4 µs
_DISAGREEMENT = 1.1e-3  # s; exports rounded to the millisecond differ by one
_SLOW_STEP, _LONG_SHOT = 0.5, 300.0  # s; a typical step or shot beyond these is in another unit
_STRAY_ROWS, _STRAY_SHARE = 3, 0.05  # so few rows beyond a long gap are not a stretch of data
_LONG_GAP, _ABSURD_GAP = 3, 100  # in lengths of a shot
_FEWEST_STEPS = 20  # that a shot is taken to last


def seconds(times: Floats, layout: Layout) -> Floats:
    """Times in seconds, alike whether a file kept them as float32, float64 or text.

    Each becomes the shortest decimal that rounds to the same float32: 0.05999999866 is 0.06.
    """
    per_second = UNITS_PER_SECOND[layout.time_unit]
    small = np.abs(times) < _FLOAT32_SUFFICES * per_second
    single = pa.array(np.where(small, times, 0).astype(np.float32)).dictionary_encode()
    shortest = single.dictionary.cast(pa.string()).cast(pa.float64()).to_numpy()
    return np.where(small, shortest[single.indices.to_numpy()], times) / per_second


def check_strays(
    ids: Sequence[str], offsets: Ints, time: Floats, layout: Layout, locate: Callable[[int], str]
) -> None:
    """Refuse a time that lies far from the rest of its shot. The clock would fill the gap."""
    steps = np.append(np.diff(time), 0)
    steps[offsets[1:] - 1] = 0
    if layout.slow_times == "accept" or not steps.any():
        return
    sample = steps[steps > 0]
    shortest = _FEWEST_STEPS * np.quantile(sample[:: len(sample) // 10**5 + 1], 0.5, method="lower")
    gaps, spans = (join.reduceat(steps, offsets[:-1]) for join in (np.maximum, np.add))
    usual, usual_without_gap = np.median([spans, spans - gaps], axis=1) if len(ids) > 2 else (0, 0)
    for shot in np.flatnonzero(gaps > _LONG_GAP * shortest).tolist():
        start, stop = offsets[shot : shot + 2]
        own = steps[start:stop]
        covered = own[own <= _LONG_GAP * shortest].sum()
        length = max(covered, shortest, usual_without_gap)
        after = start + own.argmax() + 1
        few = max(_STRAY_ROWS, _STRAY_SHARE * len(own))
        is_lone = min(after - start, stop - after) <= few or not covered
        # A lone row is no stray if most shots reach as far, as with a baseline before each.
        farthest = _LONG_GAP * max(length, usual) if is_lone else np.inf
        if gaps[shot] > min(farthest, _ABSURD_GAP * length):
            row, near = (after, after - 1) if stop - after <= after - start else (after - 1, after)
            raise ForewarnError(
                f"{locate(row)}: shot {ids[shot]} has a stray time, {time[row]:.10g} s, far from "
                f"its row at {time[near]:.10g} s. Correct the time or remove the row. If the gap "
                f"is real, set {setting('slow_times', 'accept')}."
            )


def check_moments(shots: Episodes) -> None:
    """A t_disrupt far outside its shot is a code for none, or is in another unit."""
    first, last = shots.first_and_last
    early = shots.event_time <= np.minimum(first, 0)
    late = shots.event_time > last + 10 * max((last - first).max(), np.abs(last).max())
    if (odd := np.flatnonzero(early | late)).size:
        at = odd[0]
        raise ForewarnError(
            f"Shot {shots.ids[at]} has rows from {first[at]:g} to {last[at]:g} s, but a t_disrupt "
            f"of {shots.event_time[at]:g} s. Give it in the unit of time, and leave it empty in "
            "stable shots, or declare their code with dataset.missing_values=[CODE] "
            "(or --missing-value CODE)."
        )


def check_unit(shots: Episodes, layout: Layout) -> None:
    steps = np.delete(np.diff(shots.time), shots.offsets[1:-1] - 1)
    if layout.slow_times == "accept" or not steps.size:
        return
    first, last = shots.first_and_last
    durations, step = last - first, np.median(steps)
    if np.median(durations) < 0.01:
        refuse_day_counts(shots.time, "Column time")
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
            f"time_until_disrupt, or t_disrupt, runs from {first[at]:g} to {last[at]:g} s.{others} "
            "Give both columns the same unit, and leave the label empty in stable shots."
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
