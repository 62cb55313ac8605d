"""What every file format is turned into: named columns, read a batch at a time."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from forewarn.arrays import Bools
from forewarn.errors import ForewarnError, listed
from forewarn.sources.layout import Layout, column_setting, plain

BATCH_CELLS = 4_000_000
_INDEX_NAME = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    header: Sequence[str]  # as the file spells it
    batches: Callable[[Sequence[int]], Iterator[list[pa.Array]]]  # the columns at these places
    rows: int | None = None  # where it is known without reading
    decimal_comma: bool = False
    notes: Sequence[str] = ()
    numeric: Collection[int] = ()  # the columns known to hold numbers, without reading them
    narrow: "Callable[[Bools], Table] | None" = None  # a quicker table that still has these rows


def batch_rows(columns: int) -> int:
    return max(BATCH_CELLS // max(columns, 1), 8192)


def spellings(ours: Sequence[str], layout: Layout) -> set[str]:
    """What these columns may be called in the user's file."""
    mapped = {plain(name): plain(theirs) for name, theirs in layout.columns.items()}
    return {mapped.get(name, name) for name in ours}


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
        if theirs not in ours and _INDEX_NAME.fullmatch(theirs):
            ignored[theirs or f"column {place + 1}"] = "unnamed column, such as an index"
        elif theirs not in ours and theirs in replaced:
            ignored[f"{name} (the file's own)"] = f"replaced by {replaced[theirs]}"
        elif name in places:
            raise ForewarnError(f"{table.name} has two columns named {name}. Rename or remove one.")
        else:
            places[name] = place
    return places, ignored


def missing_column(table: Table, ours: str, layout: Layout) -> ForewarnError:
    (theirs,) = spellings([ours], layout)
    return ForewarnError(
        f"{table.name} has no column {theirs}. Its columns are: {listed(table.header, 12)}. "
        f"If {ours} has another name there, give it with {column_setting(ours)}."
    )
