"""Reads the table of a machine's runs: when each began and ended, and any fault in it."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from forewarn.errors import ForewarnError, listed
from forewarn.sources import cells, formats
from forewarn.sources.files import check_size, require
from forewarn.sources.layout import Layout
from forewarn.sources.shot_rows import group_column
from forewarn.sources.table import (
    Table,
    missing_column,
    require_columns,
    spellings,
    time_unit,
    whole_columns,
)
from forewarn.sources.timestamps import as_text, epoch_seconds

if TYPE_CHECKING:
    import pandas as pd

_REQUIRED = ("run", "start", "end")
_SAY_NOTHING_OF_FAULTS = re.compile(
    r"(comment|note|remark)s?|description|operator|duration|day|date|year"
)
_TIMES = ("start", "end", "fault_time", "onset")


@dataclass(frozen=True)
class Run:
    name: str
    start: float  # epoch seconds, like the other times
    end: float
    fault_time: float = math.nan  # NaN in a normal run
    onset: float = math.nan
    magnet: str = ""
    group: str = ""


def read_runs(source: "Path | pd.DataFrame", layout: Layout | None = None) -> list[Run]:
    """The runs in order of their start."""
    options = replace(layout or Layout(), time_unit="s")  # that unit describes the logs
    if isinstance(source, Path):
        require(source)
        check_size([source], source)
        path, keys = str(source), spellings(_REQUIRED, options)
        tables = formats.visit(source, options, keys, lambda table: _runs(table, options))
    else:
        path = "The frame of runs"
        tables = [_runs(formats.frame_table(source, path), options)]
    runs = sorted((run for table in tables for run in table), key=lambda run: run.start)
    if not runs:
        raise ForewarnError(f"{path} lists no runs. Add a row for each run.")
    if repeated := [name for name, n in Counter(run.name for run in runs).items() if n > 1]:
        raise ForewarnError(f"{path} lists run {listed(repeated)} twice. Give each run one row.")
    for earlier, later in pairwise(runs):
        if later.start < earlier.end:
            raise ForewarnError(
                f"{path}: run {later.name} starts at {as_text(later.start)}, before run "
                f"{earlier.name} ends at {as_text(earlier.end)}. The same readings could then "
                "both train and test a model. Shorten one of them."
            )
    return runs


def _runs(table: Table, layout: Layout) -> list[Run]:
    places = require_columns(table, _REQUIRED, layout)
    group = group_column(table, places, layout)
    if "fault_time" not in places:  # then every run is normal, which must not be a mistake
        others = places.keys() - {*_REQUIRED, group}
        if not all(map(_SAY_NOTHING_OF_FAULTS.fullmatch, others)):
            raise ForewarnError(
                f"{missing_column(table, 'fault_time', layout)} If no run has a fault, add it "
                "as an empty column."
            )
    present = [name for name in dict.fromkeys(("run", *_TIMES, "magnet", group)) if name in places]
    read = whole_columns(table, [places[name] for name in present])
    columns = dict(zip(present, read, strict=True))
    count = len(columns["run"])
    layout = replace(layout, time_unit=time_unit(table, places["start"], layout.time_unit))

    def texts(name: str) -> list[str]:
        return cells.texts(columns.get(name, pa.nulls(count)), f"{table.name}: column {name}")

    def times(names: list[str]) -> dict[str, list[float]]:
        joined = pa.concat_arrays([columns[name] for name in names])
        where = f"{table.name}: one of {listed(names)}"
        seconds = epoch_seconds(joined, layout, table.decimal_comma, where)
        return dict(zip(names, seconds.reshape(len(names), count).tolist(), strict=True))

    # Columns of one type are read together, so that any of them can settle day against month.
    timed = [name for name in _TIMES if name in columns]
    found = {name: [math.nan] * count for name in ("fault_time", "onset")}
    for kind in dict.fromkeys(columns[name].type for name in timed):
        found |= times([name for name in timed if columns[name].type == kind])
    for name in ("fault_time", "onset"):
        found[name] = [math.nan if it in layout.missing_values else it for it in found[name]]
    runs = []
    for name, magnet, its_group, *moments in zip(
        texts("run"), texts("magnet"), texts(group), *(found[name] for name in _TIMES), strict=True
    ):
        if name or magnet or not np.isnan(moments).all():
            start, end, fault_time, onset = moments
            runs.append(Run(name, start, end, fault_time, onset, magnet, its_group))
            if problem := _problem(runs[-1]):
                raise ForewarnError(f"{table.name}: run {name or len(runs)} {problem}")
    return runs


def _problem(run: Run) -> str:
    if not run.name:
        return "has no name. Fill in column run."
    if math.isnan(run.start) or math.isnan(run.end):
        return "lacks its start or its end. Fill in both."
    span = f"{as_text(run.start)} to {as_text(run.end)}"
    if run.end <= run.start:
        return f"does not end after it starts ({span}). Correct its start or its end."
    if math.isnan(run.fault_time):
        if run.magnet or not math.isnan(run.onset):
            return "has an onset or a magnet but no fault_time. Fill it in, or empty the others."
    elif not run.start < run.fault_time <= run.end:
        return (
            f"has its fault_time, {as_text(run.fault_time)}, outside the run ({span}). "
            "Correct the times, or empty fault_time if the run was normal."
        )
    elif run.onset > run.fault_time:
        return f"has its onset, {as_text(run.onset)}, after its fault_time. Correct one of them."
    return ""
