"""Text tables. Arrow parses them a block of lines at a time, and hands over every cell as text."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from forewarn.errors import ForewarnError, listed
from forewarn.sources.cells import EMPTY
from forewarn.sources.layout import Layout, plain, setting
from forewarn.sources.table import USE_A_FRAME, NoTable, Table
from forewarn.sources.text_header import (
    COMMENT,
    SAME_WIDTH,
    SPACES,
    Header,
    find_header,
    first_lines,
    header_cells,
    is_row,
    split,
)
from forewarn.sources.unpacking import open_unpacked

_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_NOT_A_ROW = re.compile(rf"\n({COMMENT}.*|[ \t]+)(?=\n|\Z)")
_NUMBER_OR_DATE = re.compile(r"[-+.,\d]*\d([eE][+-]?\d+)?|.*(\d{4}|\d:\d|\d[-/.]\d+[-/.]\d).*")
_PHOEBUS_CHANNEL = re.compile(r"#\s*Channel: *(.*\S)")
_LINES_IN_A_CELL = 100
_BLOCK_CHARACTERS, _COLUMN_CHARACTERS = 4_000_000, 30_000  # that are parsed at once


def open_text(path: Path, layout: Layout, keys: Collection[str]) -> Table:
    encoding = "utf-8-sig" if layout.encoding == "utf-8" else layout.encoding
    return text_table(
        str(path), lambda: io.TextIOWrapper(open_unpacked(path), encoding), layout, keys
    )


def text_table(
    name: str, opener: Callable[[], IO[str]], layout: Layout, keys: Collection[str]
) -> Table:
    try:
        with opener() as text:
            lines = first_lines(text)
    except UnicodeError as error:
        raise NoTable(_wrong_encoding(name, error)) from error
    header = find_header(name, lines, keys)
    rows = [at for at in range(header.line + 1, len(lines)) if is_row(lines[at])]
    units = _units(lines[rows[0]], header) if rows else []
    notes = [f"Lines above the header skipped: {header.line}."] if header.line else []
    if units:
        notes.append(f"The row below the header holds units: {listed(filter(None, units))}.")

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        size = max(_BLOCK_CHARACTERS, _COLUMN_CHARACTERS * len(header.names))
        comments = 0
        try:
            with opener() as text:
                deque(islice(text, (rows[0] if units else header.line) + 1), 0)
                for block in _blocks(text, size):
                    block, skipped = _only_rows(name, block, header, keys)
                    comments += skipped
                    if units:  # files joined end to end repeat them
                        block = block.replace("\n" + lines[rows[0]], "\n")
                    yield _without_headers(name, _parse(block, header, places), header, places)
        except UnicodeError as error:
            raise ForewarnError(_wrong_encoding(name, error)) from error
        except (pa.ArrowInvalid, csv.Error) as error:
            cause = re.sub(r"Row #\d+: ", "", str(error))[:400]  # it counts from the block's start
            raise ForewarnError(f"Cannot read {name}: {cause}\n{SAME_WIDTH}") from error
        if comments and (note := f"Comment lines skipped: {comments:,}.") not in notes:
            notes.append(note)

    sample = (lines[row] for row in rows if ('"' if header.separator == "," else ",") in lines[row])
    comma = layout.decimal == "comma" or (
        layout.decimal == "auto"
        and any(
            "," in cell and _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
            for line in sample
            for cell in map(str.strip, split(line, header.separator))
        )
    )
    # Where Phoebus exports one channel by itself, only a comment names it.
    channels = _PHOEBUS_CHANNEL.findall("".join(lines[: header.line]))
    names = [f"{channels[-1]} Value" if channels and it == "Value" else it for it in header.names]
    return Table(name, names, batches, decimal_comma=comma, notes=notes, units=units)


def _units(line: str, header: Header) -> list[str]:
    """The first row's cells, if they are words. A pure number may have the unit 1."""
    cells = [cell.strip(' "[]()') for cell in split(line, header.separator)]
    words = [cell for cell in cells if cell.lower() not in (*EMPTY, "1")]
    if words and not any(map(_NUMBER_OR_DATE.fullmatch, words)):
        timed = {"s", "sec", "seconds", "ms", "us", "utc"} & set(map(plain, words))
        if len(cells) == len(header.names) and (timed or "1" not in cells):
            return cells
    return []


def _blocks(text: IO[str], size: int) -> Iterator[str]:
    """Whole rows, each after a line end."""
    while block := text.read(size):
        parts = ["\n", block, text.readline()]
        quotes = sum(part.count('"') for part in parts if '"' in part)
        while quotes % 2 and len(parts) < _LINES_IN_A_CELL:
            parts.append(text.readline())
            quotes += parts[-1].count('"')
        yield "".join(parts)


def _only_rows(name: str, block: str, header: Header, keys: Collection[str]) -> tuple[str, int]:
    """Without comments and blank lines, and how many comments there were."""
    if not any(mark in block for mark in "#% \t") or not (found := _NOT_A_ROW.findall(block)):
        return block, 0
    comments = [line for line in found if line.strip()]
    for line in comments if header.commented else ():
        names = header_cells(line, header.separator)
        is_header = len(names) == len(header.names) and not set(map(plain, names)).isdisjoint(keys)
        if is_header and names != header.names:
            raise _second_header(name)
        if "Value" in header.names and _PHOEBUS_CHANNEL.match(line):
            raise ForewarnError(
                f"{name} lists one channel after another. Export it from Phoebus as a spreadsheet "
                "(the option Tabular), or export a file for each channel."
            )
    return _NOT_A_ROW.sub("", block), len(comments)


def _parse(block: str, header: Header, places: Sequence[int]) -> list[pa.Array]:
    separator = header.separator
    if separator == SPACES:
        separator = "\t"
        block = "\n".join("\t".join(split(line, SPACES)) for line in block.split("\n"))
    names = [str(place) for place in range(len(header.names))]
    wanted = {names[place]: pa.string() for place in places}
    table = pyarrow.csv.read_csv(
        pa.scalar(block or "\n").as_buffer(),
        pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**20, 4000 * len(names))),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values='"' in block),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=wanted,
            include_columns=list(wanted),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    if '"' in block and len(table) < block.rstrip("\n").count("\n"):
        # Arrow lets a quote that is never closed swallow the rows after it.
        deque(csv.reader(io.StringIO(block), delimiter=separator, strict=True), 0)
    return [table[names[place]].combine_chunks() for place in places]


def _without_headers(
    name: str, columns: list[pa.Array], header: Header, places: Sequence[int]
) -> list[pa.Array]:
    """Files joined end to end repeat their header."""
    again = pc.equal(columns[0], header.names[places[0]]).fill_null(False)
    if not again.true_count:
        return columns
    for column, place in zip(columns, places, strict=True):
        if set(column.filter(again).fill_null("").to_pylist()) != {header.names[place]}:
            raise _second_header(name)
    return [column.filter(pc.invert(again)) for column in columns]


def _second_header(name: str) -> ForewarnError:
    return ForewarnError(
        f"{name} has a second header that differs from the first. "
        "Keep the tables in separate files, and give their folder."
    )


def _wrong_encoding(name: str, error: UnicodeError) -> str:
    return (
        f"Cannot read {name}: {error}\nIf it is text, save it as UTF-8, or set "
        f"{setting('encoding', 'latin-1')}, or utf-16. {USE_A_FRAME}"
    )
