"""Reads a table of shots: `shot`, `time`, `time_until_disrupt` and signals, in any row order."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from forewarn.arrays import Floats
from forewarn.episodes import Episodes, offsets_of
from forewarn.errors import ForewarnError, listed
from forewarn.sources import formats
from forewarn.sources.files import natural, progress
from forewarn.sources.layout import Layout, plain
from forewarn.sources.shot_rows import KEYS, LABEL, Rows
from forewarn.sources.shot_times import check_unit, event_times, seconds
from forewarn.sources.table import spellings

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ShotTable:
    shots: Episodes
    ignored: dict[str, str]  # each column that was not loaded, with the reason
    notes: list[str]  # what was dropped, merged or changed


def read_shots(
    source: "Path | pd.DataFrame",
    layout: Layout,
    wanted: Collection[str] | None = None,
    labelled: bool = True,
    dtype: DTypeLike = np.float32,
) -> ShotTable:
    """Shots in order of id, with the `wanted` columns that exist, or else every numeric one."""
    rows = Rows(layout, None if wanted is None else list(map(plain, wanted)), labelled, dtype)
    if isinstance(source, Path):
        files, rows.notes = formats.find_tables(source, ("text", "parquet", "netcdf", "matlab"))
        for file in progress(files, "Reading"):
            formats.visit(file, layout, spellings(KEYS[:2], layout), rows.add)
    else:
        rows.add(formats.frame_table(source))
    if not rows.count:
        name = source if isinstance(source, Path) else "The data frame"
        raise ForewarnError(f"{name} has no rows of data. Export it again.")

    shots, label = _in_order(rows, _signals(rows))
    shots, label, repeats = _without_repeats(shots, label)
    check_unit(shots, layout)
    event_time, label_notes = event_times(shots, label, layout)
    notes = [*_notes(rows, shots.signals, repeats), *label_notes]
    return ShotTable(replace(shots, event_time=event_time), rows.ignored, notes)


def _signals(rows: Rows) -> tuple[str, ...]:
    if rows.wanted is not None:
        return tuple(name for name in dict.fromkeys(rows.wanted) if name in rows.tables_with)
    for name, count in rows.text.items():
        if rows.numeric[name] >= count:
            raise ForewarnError(rows.first_text[name])
        rows.ignored[name] = "text"
    return tuple(sorted(name for name in rows.tables_with if name not in rows.text))


def _in_order(rows: Rows, signals: tuple[str, ...]) -> tuple[Episodes, Floats]:
    """Empties `rows` block by block, so that the values are not held twice."""
    ids = sorted(rows.ids, key=natural)
    rank = np.argsort([rows.ids[name] for name in ids]).astype(np.int32)
    shot = rank[np.concatenate([block.shot for block in rows.blocks])]
    time = np.concatenate([seconds(block.time, rows.layout) for block in rows.blocks])
    order = np.argsort(shot, kind="stable")
    offsets = offsets_of(np.bincount(shot))
    if np.delete(np.diff(time[order]) < 0, offsets[1:-1] - 1).any():
        order = np.lexsort((time, shot))
    label = np.concatenate([block.label for block in rows.blocks])[order]
    destination = np.empty_like(order)
    destination[order] = np.arange(len(order))

    values = np.empty((len(time), len(signals)), rows.dtype)
    stop = len(time)
    while rows.blocks:
        block = rows.blocks.pop()
        aligned = np.full((len(signals), len(block.time)), np.nan, rows.dtype)
        columns = dict(zip(block.signals, block.values.T, strict=True))
        for place, name in enumerate(signals):
            aligned[place] = columns.get(name, np.nan)
        values[destination[stop - len(block.time) : stop]] = aligned.T
        stop -= len(block.time)
    event_time = np.full(len(ids), np.nan)
    return Episodes(np.array(ids), offsets, event_time, time[order], values, signals), label


def _without_repeats(shots: Episodes, label: Floats) -> tuple[Episodes, Floats, int]:
    repeated = np.concatenate([[False], np.diff(shots.time) == 0])
    repeated[shots.offsets[:-1]] = False
    rows = np.flatnonzero(repeated)
    if not rows.size:
        return shots, label, 0
    for name, column in zip((LABEL, *shots.signals), (label, *shots.values.T), strict=True):
        # A label may be float32 in one file and float64 in the next.
        tolerance = 1e-6 if name == LABEL else 0
        same = np.isclose(column[rows], column[rows - 1], tolerance, 0, equal_nan=True)
        if not same.all():
            row = rows[same.argmin()]
            raise ForewarnError(
                f"Shot {shots.ids[shots.shot_of_row[row]]} has two rows at time "
                f"{shots.time[row]:g} s that differ in column {name}: {column[row - 1]!s} and "
                f"{column[row]!s}. Remove the wrong row, or export times with more digits."
            )
    return shots.keep_rows(~repeated), label[~repeated], len(rows)


def _notes(rows: Rows, signals: Collection[str], repeats: int) -> list[str]:
    found = {
        "Blank rows skipped": rows.blank and f"{rows.blank:,}",
        "Repeated identical rows dropped": repeats and f"{repeats:,}",
        "Infinite or overflowing values read as missing": listed(
            f"{count:,} in {name}" for name, count in rows.infinite.items()
        ),
        "Columns that some files lack, read as missing there": listed(
            name for name in signals if rows.tables_with[name] < rows.tables
        ),
        "Mapped columns that were not found": listed(
            theirs
            for ours, theirs in rows.layout.columns.items()
            if plain(ours) not in (*KEYS, *rows.tables_with, *rows.ignored)
        ),
    }
    return [*dict.fromkeys(rows.notes), *(f"{what}: {it}." for what, it in found.items() if it)]
