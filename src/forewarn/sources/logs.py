"""A facility's logs: a file or a folder of them, read one stretch of time at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from forewarn.errors import ForewarnError, listed
from forewarn.sources import formats
from forewarn.sources.files import natural, progress
from forewarn.sources.layout import Layout
from forewarn.sources.log_file import (
    HELD_BYTES,
    TIME_NAMES,
    Contents,
    Readings,
    read_window,
    survey,
)
from forewarn.sources.log_merge import Channels, join
from forewarn.sources.table import Table, spellings

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
MAX_VALUES = 1_000_000_000  # in one stretch of time


@dataclass(frozen=True)
class _Piece:
    source: Path | Table
    contents: Contents
    held: Readings | None

    def read(self, layout: Layout, names: list[str], start: float, end: float) -> list[Readings]:
        if self.held is None:
            window = partial(
                read_window,
                layout=layout,
                contents=self.contents,
                names=names,
                start=start,
                end=end,
            )
            return _visit(self.source, layout, window)
        place = {name: index for index, name in enumerate(self.contents.channels)}
        rows = np.flatnonzero((start <= self.held.time) & (self.held.time <= end))
        values = self.held.values[np.ix_(np.array([place[name] for name in names]), rows)]
        return [Readings(self.held.time[rows], values)] if rows.size else []


@dataclass(frozen=True)
class Logs:
    channels: tuple[str, ...]
    ignored: dict[str, str]  # each other column, with the reason
    notes: list[str]
    span: tuple[float, float]  # the first and the last reading, in epoch seconds
    _pieces: list[_Piece]
    _layout: Layout

    def read(self, start: float, end: float, channels: Sequence[str]) -> list[Channels]:
        """The readings from `start` to `end` inclusive, each at the time that it was logged."""
        known = set(self.channels)
        if unknown := [name for name in channels if name not in known]:
            raise ForewarnError(
                f"The logs have no numeric channel {listed(unknown)}. "
                f"They have: {listed(self.channels)}."
            )
        loaded: dict[int, tuple[dict[str, int], list[Readings]]] = {}
        sources: dict[str, list[int]] = defaultdict(list)
        size = 0.0
        for number, piece in enumerate(progress(self._pieces, "Reading")):
            contents = piece.contents
            if contents.last < start or end < contents.first:
                continue
            names = [name for name in channels if name in contents.channels]
            rows = (min(end, contents.last) - max(start, contents.first)) / (
                contents.step or np.inf
            )
            size += len(names) * min(rows, contents.rows)
            if size > MAX_VALUES:
                raise ForewarnError(
                    f"One stretch of the logs holds over {MAX_VALUES:,} values, which is the "
                    "limit. Cut it into shorter runs, or use fewer channels."
                )
            if names and (parts := piece.read(self._layout, names, start, end)):
                loaded[number] = {name: place for place, name in enumerate(names)}, parts
                for name in names:
                    sources[name].append(number)

        groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for name, numbers in sources.items():
            groups[tuple(numbers)].append(name)
        return [
            join(
                [_select(part, loaded[it][0], names) for it in group for part in loaded[it][1]],
                names,
                listed(_name(self._pieces[it].source) for it in group),
            )
            for group, names in groups.items()
        ]


def open_logs(source: "Path | pd.DataFrame", layout: Layout, skip: Collection[Path] = ()) -> Logs:
    """Find what the logs hold. `skip` names files in the folder that are not logs."""
    sources: list[Path | Table]
    if isinstance(source, Path):
        files, notes = formats.find_tables(source, ("sdds", "text", "parquet"), skip)
        sources = [*files]
    else:
        sources, notes = [formats.frame_table(source)], []
    pieces, room = [], HELD_BYTES
    ignored: dict[str, str] = {}
    dropped: Counter[str] = Counter()
    file: Path | Table
    for file in progress(sources, "Opening"):
        contents, held = _visit(file, layout, lambda table: survey(table, layout))
        room -= held.time.nbytes + held.values.nbytes if held else 0
        pieces.append(_Piece(file, contents, held if room >= 0 else None))
        ignored |= contents.ignored
        dropped += contents.dropped
        notes += [note for note in contents.notes if note not in notes]

    # A column that holds words in one file and nothing in the next is no channel.
    words = {name for name, reason in ignored.items() if reason == "text"}
    names = {name for piece in pieces for name in piece.contents.channels}
    filled = {
        name
        for piece in pieces
        for name in (words & piece.contents.channels.keys()) - piece.contents.empty
    }
    channels = tuple(sorted(names - (words - filled), key=natural))
    for name in sorted(filled):
        del ignored[name]
        notes.append(f"Channel {name} holds text in some files, and has no readings there.")
    notes += [f"{reason}: {count:,}." for reason, count in dropped.items()]
    first = min(piece.contents.first for piece in pieces)
    last = max(piece.contents.last for piece in pieces)
    if not channels or first > last:
        where = source if isinstance(source, Path) else "The data frame"
        raise ForewarnError(f"{where} holds no readings. A log needs times and numeric channels.")
    return Logs(channels, ignored, notes, (float(first), float(last)), pieces, layout)


def _visit(source: Path | Table, layout: Layout, use: Callable[[Table], T]) -> T:
    if isinstance(source, Table):
        return use(source)
    results = formats.visit(source, layout, spellings(TIME_NAMES, layout), use, sdds=True)
    if len(results) != 1:
        raise ForewarnError(f"{source} holds {len(results)} tables. Save each log in its own file.")
    return results[0]


def _select(readings: Readings, places: dict[str, int], names: list[str]) -> Readings:
    if list(places) == names:
        return readings
    return Readings(readings.time, readings.values[[places[name] for name in names]])


def _name(source: Path | Table) -> str:
    return str(source) if isinstance(source, Path) else source.name
