"""A facility's logs: a file or a folder of them, read one stretch of time at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from forewarn.arrays import Floats
from forewarn.errors import ForewarnError, listed
from forewarn.sources import formats
from forewarn.sources.files import natural, progress
from forewarn.sources.layout import Layout, plain
from forewarn.sources.log_file import ALL_FAILED, Contents, Kept, read_window, survey, usual_step
from forewarn.sources.log_merge import Channels, join
from forewarn.sources.log_shapes import TIME_NAMES, VALUE_NAMES, by_channel, with_alarms_applied
from forewarn.sources.log_store import Readings, Store
from forewarn.sources.stretches import joined_spans, longest_pause_at
from forewarn.sources.table import Table, spellings

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

MAX_VALUES = 1_000_000_000  # in one stretch of time


@dataclass(frozen=True)
class _Piece:
    source: Path | Table | None  # None where all that it holds is kept
    name: str  # of its table
    contents: Contents
    store: Store
    kept: list[Kept]

    def read(self, layout: Layout, names: list[str], start: float, end: float) -> list[Readings]:
        contents, store = self.contents, self.store
        kept = next((it for it in self.kept if it.places.keys() >= set(names)), None)
        if kept is None:
            first, last = contents.first, contents.last
            window = min(end, last) - max(start, first)
            if 3 * window >= last - first or not contents.stray.isdisjoint(names):
                return self._parsed(layout, names, start, end, lambda readings: readings)
            # Many more runs will come from this file, so it is parsed once for them all.
            blocks = self._parsed(layout, names, first, last, store.put)
            self.kept.append(kept := Kept({name: at for at, name in enumerate(names)}, blocks))
        return store.get(kept.blocks, [kept.places[name] for name in names], start, end)

    def _parsed(
        self,
        layout: Layout,
        names: list[str],
        start: float,
        end: float,
        use: Callable[[Readings], T],
    ) -> list[T]:
        def window(table: Table) -> list[T]:
            if table.name != self.name:
                return []
            table = with_alarms_applied(table)
            return list(map(use, read_window(table, layout, self.contents, names, start, end)))

        if isinstance(self.source, Path):
            keys = spellings(TIME_NAMES, layout)
            return [*chain(*formats.visit(self.source, layout, keys, window, logs=True))]
        return window(self.source) if self.source else []


@dataclass(frozen=True)
class Logs:
    channels: tuple[str, ...]
    ignored: dict[str, str]  # each other column, with the reason
    notes: list[str]
    span: tuple[float, float]  # the first and the last reading, in epoch seconds
    _pieces: list[_Piece]
    _layout: Layout

    def covers(self, start: float, end: float) -> bool:
        return any(it.contents.first <= end and start <= it.contents.last for it in self._pieces)

    @cached_property
    def step(self) -> float:
        """The time between most rows; 0 where there are too few to tell."""
        steps, rows = np.array([(it.contents.step, it.contents.rows) for it in self._pieces]).T
        starts = np.unique([it.contents.first for it in self._pieces if it.contents.rows])
        steps[steps == 0] = usual_step(starts)  # as where each file is one snapshot
        return float(np.quantile(steps, 0.5, weights=rows, method="inverted_cdf"))

    def periods(self, longest_pause: float, channels: Collection[str]) -> Floats:
        """The start and end of each time in which files with these channels have no pause."""
        spans = [
            it.contents.periods
            for it in self._pieces
            if not it.contents.channels.keys().isdisjoint(channels)
        ]
        starts, ends = np.concatenate([np.empty((0, 2)), *spans]).T
        return joined_spans(starts, ends, max(longest_pause, longest_pause_at(self.step)))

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
                listed(self._pieces[it].name for it in group),
            )
            for group, names in groups.items()
        ]


def open_logs(source: "Path | pd.DataFrame", layout: Layout, skip: Collection[Path] = ()) -> Logs:
    """Find what the logs hold. `skip` names files in the folder that are not logs."""
    pieces: list[_Piece] = []
    store = Store()

    def add(file: Path | None, whole: Table) -> None:
        long = by_channel(whole, layout)
        for table in long or [whole]:
            contents, kept = survey(with_alarms_applied(table), layout, store)
            again = table if long or not file else file
            is_kept = kept.places.keys() >= contents.channels.keys()
            pieces.append(_Piece(None if is_kept else again, table.name, contents, store, [kept]))

    notes = []
    if isinstance(source, Path):
        notes = formats.visit_all(source, layout, spellings(TIME_NAMES, layout), add, True, skip)
    else:
        add(None, formats.frame_table(source))
    _refuse_unnamed(pieces)
    ignored: dict[str, str] = {}
    dropped: Counter[str] = Counter()
    for piece in pieces:
        ignored |= piece.contents.ignored
        dropped += piece.contents.dropped
        notes += [note for note in piece.contents.notes if note not in notes]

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
    first = min((piece.contents.first for piece in pieces), default=np.inf)
    last = max((piece.contents.last for piece in pieces), default=-np.inf)
    if not channels or first > last:
        where = source if isinstance(source, Path) else "The data frame"
        cause = "A log needs times and numeric channels."
        if dropped[ALL_FAILED]:
            cause = "CAerrors says that all failed. Remove it if it counts other channels too."
        raise ForewarnError(f"{where} holds no readings. {cause}")
    return Logs(channels, ignored, notes, (float(first), float(last)), pieces, layout)


def _refuse_unnamed(pieces: Sequence[_Piece]) -> None:
    """A file for each channel, with every one called `value`, would be read as one channel."""
    unnamed = [it for it in pieces if any(plain(n) in VALUE_NAMES for n in it.contents.channels)]
    for one, other in pairwise(sorted(unnamed, key=lambda piece: piece.contents.first)):
        if other.contents.first < one.contents.last:
            raise ForewarnError(
                f"{one.name} and {other.name} cover the same time, and neither says which channel "
                "its values belong to. Name each file's column after its channel."
            )


def _select(readings: Readings, places: dict[str, int], names: list[str]) -> Readings:
    if list(places) == names:
        return readings
    return Readings(readings.time, readings.values[[places[name] for name in names]])
