"""Reads a table of shots: `shot`, `time`, `time_until_disrupt` and signals, in any row order."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from forewarn.arrays import Floats, Texts
from forewarn.episodes import Episodes, offsets_of
from forewarn.errors import ForewarnError, listed
from forewarn.sources import formats
from forewarn.sources.disruptions import listed_event_times
from forewarn.sources.files import natural
from forewarn.sources.layout import Layout, column_setting, plain
from forewarn.sources.shot_ids import NAME_THE_MACHINES, check_pieces, full_ids, with_named_columns
from forewarn.sources.shot_rows import KEYS, LABEL, MACHINE_NAMES, Rows
from forewarn.sources.shot_times import (
    check_moments,
    check_strays,
    check_unit,
    event_times,
    seconds,
)
from forewarn.sources.table import Table, spellings

if TYPE_CHECKING:
    import pandas as pd

_FROM_NAMES = "Where there is no column shot, the id is taken from the file's name."
_NAME_THE_IDS = f"{_FROM_NAMES} If a column holds the ids, give it with {column_setting('shot')}."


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
    apart = labelled and bool(layout.disruptions)
    names = None if wanted is None else list(map(plain, wanted))
    rows = Rows(layout, names, labelled and not apart, dtype)
    if isinstance(source, Path):
        notes = visit_shot_files(source, layout, rows.add)
        rows.notes = [*notes, *rows.notes]
    else:
        rows.add(formats.frame_table(source))
    if not rows.count:
        name = source if isinstance(source, Path) else "The data frame"
        raise ForewarnError(
            " ".join([f"{name} has no rows of data.", *rows.notes, "Export it again."])
        )

    ids = full_ids(rows)
    joined = check_pieces(rows, ids)
    shots, label = _in_order(rows, ids, _signals(rows))
    shots, label, repeats = _without_repeats(shots, label, rows.notes)
    check_unit(shots, layout)
    if apart:
        own = dict(sorted(zip(ids, rows.ids, strict=True)))  # a named machine comes last
        machines, numbers = np.array([own[name] for name in shots.ids]).T
        event_time, label_notes = listed_event_times(numbers, machines, layout)
    else:
        event_time, label_notes = event_times(shots, label, layout)
    shots = replace(shots, event_time=event_time, group=_groups(rows, ids, shots))
    if apart or rows.has_moments:
        check_moments(shots)
    return ShotTable(
        shots, rows.ignored, [*_notes(rows, shots.signals, repeats), *joined, *label_notes]
    )


def visit_shot_files(source: Path, layout: Layout, use: Callable[[Table], object]) -> list[str]:
    """Apply `use` to each table, with the columns that its file's name gives. Returns notes."""
    taken: dict[str, str] = {}

    def add(file: Path, table: Table) -> None:
        use(with_named_columns(table, file, source, layout, taken))

    skip = [Path(layout.disruptions).expanduser()] if layout.disruptions else []
    passed = formats.visit_all(source, layout, spellings(KEYS[:2], layout), add, skip=skip)
    return [*passed, _FROM_NAMES] if taken else passed


def _groups(rows: Rows, ids: list[str], shots: Episodes) -> Texts:
    groups: dict[str, str] = {}
    for code, group in sorted(rows.groups):
        if group and groups.setdefault(ids[code], group) != group:
            raise ForewarnError(
                f"Shot {ids[code]} is in two groups, {groups[ids[code]]} and {group}. Give each "
                f"shot one value in column {rows.layout.group or 'machine'}."
            )
    return np.array([groups.get(name, "") for name in shots.ids])


def _signals(rows: Rows) -> tuple[str, ...]:
    if rows.wanted is not None:
        return tuple(name for name in dict.fromkeys(rows.wanted) if name in rows.tables_with)
    for name, count in rows.text.items():
        if rows.numeric[name] >= count:
            raise ForewarnError(rows.first_text[name])
        rows.ignored[name] = "text"
    return tuple(sorted(name for name in rows.tables_with if name not in rows.text))


def _in_order(rows: Rows, names: list[str], signals: tuple[str, ...]) -> tuple[Episodes, Floats]:
    """Empties `rows` block by block, so that the values are not held twice."""
    ids = sorted(set(names), key=natural)
    places = {name: place for place, name in enumerate(ids)}
    rank = np.array([places[name] for name in names], np.int32)
    shot = rank[np.concatenate([block.shot for block in rows.blocks])]
    time = np.concatenate([seconds(block.time, rows.layout) for block in rows.blocks])
    order = np.argsort(shot, kind="stable")
    offsets = offsets_of(np.bincount(shot))
    if np.delete(np.diff(time[order]) < 0, offsets[1:-1] - 1).any():
        order = np.lexsort((time, shot))
    time = time[order]
    check_strays(ids, offsets, time, rows.layout, lambda row: rows.locate(order[row]))
    label = np.concatenate([block.label for block in rows.blocks])[order]
    destination = np.empty_like(order)
    destination[order] = np.arange(len(order))

    values = np.empty((len(time), len(signals)), rows.dtype)
    stop = len(time)
    while rows.blocks:
        block = rows.blocks.pop()
        aligned = block.values
        if tuple(block.signals) != signals:
            aligned = np.empty((len(signals), len(block.time)), rows.dtype).T
            columns = dict(zip(block.signals, block.values.T, strict=True))
            for place, name in enumerate(signals):
                aligned[:, place] = columns.get(name, np.nan)
        values[destination[stop - len(block.time) : stop]] = aligned
        stop -= len(block.time)
    event_time = np.full(len(ids), np.nan)
    return Episodes(np.array(ids), offsets, event_time, time, values, signals), label


def _without_repeats(
    shots: Episodes, label: Floats, notes: list[str]
) -> tuple[Episodes, Floats, int]:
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
                f"{column[row]!s}. Remove the wrong row, or export times with more digits. "
                + (_NAME_THE_IDS if _FROM_NAMES in notes else NAME_THE_MACHINES)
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
            if plain(ours) not in (*KEYS, *MACHINE_NAMES, *rows.tables_with, *rows.ignored)
        ),
    }
    return [*dict.fromkeys(rows.notes), *(f"{what}: {it}." for what, it in found.items() if it)]
