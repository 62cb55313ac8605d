"""A table of shots or a plant's logs, opened as one thing from which episodes are read."""

import math
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from forewarn.episodes import TIME_NOISE, Episodes, offsets_of
from forewarn.errors import ForewarnError, listed
from forewarn.sources.files import progress
from forewarn.sources.layout import Layout
from forewarn.sources.logs import Logs, open_logs
from forewarn.sources.runs import Run, read_runs
from forewarn.sources.shot_table import read_shots
from forewarn.sources.timestamps import as_text

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "pd.DataFrame | Path | str"
LONGEST_PAUSE = 600.0  # s without readings that end a run, where no table says so
_DAY = 86_400.0  # s
_RELATIVE = 1e8  # s; no machine logged before 1973


@dataclass(frozen=True)
class Source:
    """`read(columns, ids)` yields all shots at once, or one run after another.

    Each item is a list of tables of the same episodes. Channels that were logged at different
    times are in different tables, and one with no reading there may be in none.
    """

    name: str  # for messages
    columns: tuple[str, ...]
    ignored: dict[str, str]  # each other column, with the reason
    notes: list[str]  # what was dropped, merged or changed
    read: Callable[[Sequence[str], Collection[str] | None], Iterator[list[Episodes]]]
    span: tuple[float, float] | None = None  # of logs: the first and last reading, in epoch seconds


def open_shots(
    data: Data,
    layout: Layout,
    wanted: Collection[str] | None = None,
    labelled: bool = True,
    dtype: DTypeLike = np.float32,
) -> Source:
    """With the `wanted` columns that exist, or else every numeric one, up to each disruption."""
    table = read_shots(frame_or_path(data), layout, wanted, labelled, dtype)
    shots, notes = table.shots.keep_rows(~(table.shots.time_to_event < -TIME_NOISE)), table.notes
    if late := len(table.shots.time) - len(shots.time):
        notes = [*notes, f"Rows after their shot's disruption dropped: {late:,}."]

    def read(columns: Sequence[str], ids: Collection[str] | None) -> Iterator[list[Episodes]]:
        chosen = shots if ids is None else shots.take(np.isin(shots.ids, list(ids)))
        yield [chosen.keep_signals(columns)]

    return Source(name_of(data), shots.signals, table.ignored, notes, read)


def open_runs(
    data: Data,
    layout: Layout,
    runs: "Data | None",
    fault_margin: float | None = None,
    longest_pause: float = LONGEST_PAUSE,
) -> Source:
    """Logs, cut by a table of `runs` or else wherever logging pauses.

    A fault run ends `fault_margin` before its fault. Without a margin, no fault is read.
    """
    table = None if runs is None else frame_or_path(runs)
    given = None if table is None else read_runs(table, layout)
    logs = open_logs(frame_or_path(data), layout, skip=[table] if isinstance(table, Path) else [])
    notes, name = logs.notes, name_of(data)
    if given and (outside := [run.name for run in given if not logs.covers(run.start, run.end)]):
        if len(outside) == len(given):
            raise _no_readings(name, logs, given)
        notes = [
            *notes,
            f"Runs outside the logs, which cover {_span(*logs.span)}: {listed(outside)}.",
        ]

    def read(columns: Sequence[str], ids: Collection[str] | None) -> Iterator[list[Episodes]]:
        every = given or _between_pauses(logs, columns, longest_pause)
        if fault_margin is None:
            every = [Run(run.name, run.start, run.end, group=run.group) for run in every]
        starts, found = {run.start for run in every}, False
        for run in progress([it for it in every if ids is None or it.name in ids], "Reading runs"):
            end = run.end if math.isnan(run.fault_time) else run.fault_time - (fault_margin or 0)
            if end in starts:  # where two runs touch, the row belongs to the later one
                end = math.nextafter(end, -math.inf)
            empty = _without_rows(run)
            parts = logs.read(run.start, max(end, run.start), columns)
            found |= bool(parts)
            yield [
                replace(empty, offsets=offsets_of([len(it.time)]), **it._asdict()) for it in parts
            ] or [empty]
        if given and ids is None and columns and not found:
            raise _no_readings(name, logs, given)

    return Source(name, logs.channels, logs.ignored, notes, read, logs.span)


def name_of(data: Data) -> str:
    return str(data) if isinstance(data, Path | str) else "The data frame"


def frame_or_path(data: Data) -> "pd.DataFrame | Path":
    if isinstance(data, os.PathLike | str):
        return Path(data).expanduser()
    import pandas as pd

    if not isinstance(data, pd.DataFrame):
        raise ForewarnError(f"Give a pandas DataFrame or a path, not {type(data).__name__}.")
    return data


def _no_readings(name: str, logs: Logs, runs: Sequence[Run]) -> ForewarnError:
    first, last = logs.span
    start, end = runs[0].start, runs[-1].end
    remedy = "Check that the runs belong to these logs."
    if last < _RELATIVE < start:
        remedy = (
            f"Its times, {first:g} to {last:g} s, seem to count from the start of a recording. "
            "A log needs seconds since 1970, or timestamps."
        )
    elif max(start - last, first - end) < _DAY:
        remedy = "Check that both use one time zone; times without one are read as UTC."
    return ForewarnError(
        f"{name} has no readings during the runs. It covers {_span(first, last)}, and the runs "
        f"cover {_span(start, end)}. {remedy}"
    )


def _span(start: float, end: float) -> str:
    return f"{as_text(start)} to {as_text(end)} UTC"


def _without_rows(run: Run) -> Episodes:
    ids, event, *facts = (
        np.array([fact]) for fact in (run.name, run.fault_time, run.onset, run.magnet, run.group)
    )
    values = np.empty((0, 0), np.float32)
    return Episodes(ids, offsets_of([0]), event, np.empty(0), values, (), *facts)


def _between_pauses(logs: Logs, columns: Sequence[str], longest: float) -> list[Run]:
    # A few channels from all over the machine, in case one is down.
    tables = logs.read(*logs.span, columns[:: len(columns) // 8 + 1])
    time = np.unique(np.concatenate([[], *(table.time for table in tables)]))
    parts = np.split(time, np.flatnonzero(np.diff(time) > longest) + 1)
    return [Run(as_text(part[0]), part[0], part[-1]) for part in parts if len(part)]
