"""Scoring fault runs whose onset is known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from forewarn.data.read.runs import Run
from forewarn.data.shots import BEFORE_ONSET, Shots


def cut_at_onsets(slices: Shots, runs: Sequence[Run]) -> Shots:
    """The same rows, with the time before each fault's onset as a normal run of its own.

    An alarm there is then a false one, and earns no warning time.
    """
    onsets = {run.name: run.onset for run in runs if not np.isnan(run.onset)}
    if not onsets:
        return slices
    episodes = []
    for name, span, event in zip(
        slices.ids.tolist(), slices.spans(), slices.event_time, strict=True
    ):
        cut = span.start + int(slices.time[span].searchsorted(onsets.get(name, -np.inf)))
        if cut > span.start:
            episodes.append((name + BEFORE_ONSET, span.start, np.nan))
        episodes.append((name, cut, event))
    ids, starts, events = map(np.array, zip(*episodes, strict=True))
    return replace(slices, ids=ids, offsets=np.append(starts, len(slices.time)), event_time=events)
