"""Cutting unlabelled logs into runs at their pauses, and long runs into stretches of time.

A cut depends only on what was logged before it, so an archive that grows keeps its stretches. The
first are short, so that even ten minutes of logs give some to train, validate and test on. Later
ones are whole days.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from forewarn.arrays import Floats
from forewarn.sources.runs import Run
from forewarn.sources.timestamps import as_text

LONGEST_PAUSE = 600.0  # s without readings that end a run, where no table says so
PAUSE_STEPS = 10  # and at least so many of the log's steps
DAY = 86_400.0  # s
LENGTHS = (0.2, 1.0, 5.0, 20.0, 120.0, 600.0, 3600.0, DAY / 4, DAY, 7 * DAY, 28 * DAY)  # s
FEWEST_ROWS, MOST_ROWS = 28, 200_000  # of a stretch
_NAME = re.compile(r"(.* )?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")


def longest_pause_at(step: float) -> float:
    """The seconds without a row that end a run, where rows or ticks come every `step`."""
    return max(LONGEST_PAUSE, PAUSE_STEPS * step)


def joined_spans(starts: Floats, ends: Floats, longest_pause: float) -> Floats:
    """The start and end of each period in which these spans follow one another with no pause."""
    order = np.argsort(starts, kind="stable")
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    pauses = np.flatnonzero(starts[1:] - ends[:-1] > longest_pause)
    edges = [np.append(starts[:1], starts[pauses + 1]), np.append(ends[pauses], ends[-1:])]
    return np.column_stack(edges)


def between_pauses(periods: Floats, run: Run | None = None) -> list[Run]:
    """A run for each period of logging, or for each part of `run` that lies in one."""
    whole = run or Run("", -math.inf, math.inf)
    return [
        replace(whole, start=max(start, whole.start), end=min(end, whole.end))
        for start, end in periods.tolist()
        if start <= whole.end and whole.start <= end
    ]


def stretches_of(runs: Iterable[Run], step: float) -> Iterator[Run]:
    """Of runs in order of time, whose rows come every `step`. Each ends on a round time."""
    lengths = [it for it in LENGTHS if it >= FEWEST_ROWS * step] or [FEWEST_ROWS * step]
    longest, logged = min(DAY, MOST_ROWS * step or DAY), 0.0
    for run in runs:
        start = run.start
        while start <= run.end:
            length = max((it for it in lengths if it <= min(logged, longest)), default=lengths[0])
            cut = math.ceil(start / length + 0.5) * length
            if length <= DAY:
                cut = min(cut, (start // DAY + 1) * DAY)
            yield named(replace(run, start=start, end=min(cut, run.end)))
            logged += min(cut, run.end) - start
            start = cut if cut < run.end else math.inf


def named(run: Run) -> Run:
    return replace(run, name=f"{run.name} {as_text(run.start)}".lstrip())


def is_named_by_time(name: str) -> bool:
    return bool(_NAME.fullmatch(name))
