"""What every file format is turned into: named columns, read a batch at a time."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from forewarn.arrays import Bools
from forewarn.errors import ForewarnError, listed
from forewarn.sources.cells import decoded
from forewarn.sources.layout import Layout, column_setting, plain

BATCH_CELLS = 4_000_000
_INDEX_NAME = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__", re.IGNORECASE)
USE_A_FRAME = (
    "For any other format, load it with pandas and give the frame to the Python API, as in "
    "forewarn.fit(frame)."
)
_TIME_UNITS = {
    "s": r"s|sec(ond)?s?",
    "ms": r"ms|m(illi)?sec(ond)?s?",
    "us": r"[uµμ]s(ec)?|micros\w+",
}
_OTHER_TIME_UNITS = r"ns|nanos\w+|min(ute)?s?|h|hrs?|hours?|d|days?"


class NoTable(ForewarnError):
    """The file may be sound, but holds no table of the kind that is wanted."""


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    header: Sequence[str]  # as the file spells it
    batches: Callable[[Sequence[int]], Iterator[list[pa.Array]]]  # the columns at these places
    rows: int | None = None  # where it is known without reading
    decimal_comma: bool = False
    notes: list[str] = field(default_factory=list)  # complete once the batches have been read
    numeric: Collection[int] = ()  # the columns known to hold numbers, without reading them
    narrow: "Callable[[Bools], Table] | None" = None  # a quicker table that still has these rows
    units: Sequence[str] = ()  # of each column, where the file gives them
    title: str = ""  # of its sheet or group, in a file of several tables

    def unit(self, place: int) -> str:
        return self.units[place] if place < len(self.units) else ""


def held_table(name: str, header: Sequence[str], columns: Sequence[Any]) -> Table:
    """Of Arrow columns that are in memory."""
    rows = len(columns[0]) if columns else 0

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        size = batch_rows(len(places))
        for start in range(0, rows, size):
            parts = (columns[place].slice(start, size) for place in places)
            yield [it.combine_chunks() if isinstance(it, pa.ChunkedArray) else it for it in parts]

    return Table(name, header, batches, rows)


def whole_columns(table: Table, places: Sequence[int]) -> list[pa.Array]:
    batches = [list(map(decoded, batch)) for batch in table.batches(places)]
    if not batches:
        return [pa.nulls(0, pa.string()) for _ in places]
    return [pa.concat_arrays(parts) for parts in zip(*batches, strict=True)]


def time_unit(table: Table, place: int, otherwise: str) -> str:
    """The unit that the file gives for a column of times."""
    given = plain(table.unit(place))
    if re.fullmatch(_OTHER_TIME_UNITS, given):
        raise ForewarnError(
            f"{table.name} gives {table.header[place]} in {given}. Convert it to s, ms or us."
        )
    return next((it for it, words in _TIME_UNITS.items() if re.fullmatch(words, given)), otherwise)


@contextmanager
def library_errors(kind: str) -> Iterator[None]:
    """For the libraries in which a damaged file raises errors of any type."""
    try:
        yield
    except ForewarnError:
        raise
    except Exception as error:
        raise ValueError(f"not valid as {kind} ({error})") from error


def batch_rows(columns: int) -> int:
    return max(BATCH_CELLS // max(columns, 1), 8192)


def spellings(ours: Sequence[str], layout: Layout) -> set[str]:
    """What these columns may be called in the user's file."""
    mapped = {plain(name): plain(theirs) for name, theirs in layout.columns.items()}
    return {mapped.get(name, name) for name in ours}


def is_index(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name.strip()))


def name_columns(
    table: Table, layout: Layout, spell: Callable[[str], str] = plain
) -> tuple[dict[str, int], dict[str, str]]:
    """The place of each column under our name, and the reason why each other one is left out."""
    header = [plain(name) for name in table.header]
    ours = {plain(theirs): spell(name) for name, theirs in layout.columns.items()}
    if len(ours) < len(layout.columns):
        raise ForewarnError("Two names are mapped to one column. Map each column once.")
    replaced = {plain(ours[theirs]): theirs for theirs in header if theirs in ours}
    places: dict[str, int] = {}
    ignored: dict[str, str] = {}
    for place, theirs in enumerate(header):
        name = ours.get(theirs) or spell(table.header[place])
        if theirs not in ours and is_index(theirs):
            ignored[theirs or f"column {place + 1}"] = "unnamed column, such as an index"
        elif theirs not in ours and theirs in replaced:
            ignored[f"{name} (the file's own)"] = f"replaced by {replaced[theirs]}"
        elif name in places:
            raise ForewarnError(f"{table.name} has two columns named {name}. Rename or remove one.")
        else:
            places[name] = place
    return places, ignored


def require_a_key(table: Table, keys: Collection[str]) -> None:
    """A table that names none of them is about something else."""
    if not any(plain(name) in keys for name in table.header):
        raise NoTable(f"{table.name} has no column {' or '.join(sorted(keys))}.")


def require_columns(table: Table, ours: Sequence[str], layout: Layout) -> dict[str, int]:
    """The place of each of its columns, which must include these."""
    places, _ = name_columns(table, layout)
    for name in ours:
        if name not in places:
            raise missing_column(table, name, layout)
    return places


def missing_column(table: Table, ours: str, layout: Layout) -> ForewarnError:
    (theirs,) = spellings([ours], layout)
    return ForewarnError(
        f"{table.name} has no column {theirs}. Its columns are: {listed(table.header, 12)}. "
        f"If {ours} has another name there, give it with {column_setting(ours)}."
    )
