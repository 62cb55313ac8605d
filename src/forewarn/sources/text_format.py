"""CSV and TSV. DuckDB finds the layout and hands over every cell as text."""

import glob
import io
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from forewarn.errors import ForewarnError
from forewarn.sources.files import open_unpacked
from forewarn.sources.layout import Layout, column_setting, plain, setting
from forewarn.sources.table import Table, batch_rows

_EDITABLE_BYTES = 20_000_000
_MOST_TITLE_LINES = 100
_SAMPLE_CELLS = 20_000
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SAME_WIDTH = "Check that it is a whole CSV or TSV file, with as many cells in each row as names."
# Left to guess these, DuckDB drops rows that start with #N/A or lie between two apostrophes.
# It would also rename repeated column names, and so hide them: we take the header as a row.
_FIXED = {"header": False, "comment": "", "hive_partitioning": False}


@dataclass(frozen=True)
class _Sniffed:
    cells: Any  # a DuckDB relation
    skipped: int  # lines above the table
    sample: list[tuple[str | None, ...]]
    header_row: int | None  # in the sample


@contextmanager
def open_text(path: Path, layout: Layout, keys: Collection[str]) -> Iterator[Table]:
    """The header is the first row that names one of `keys`."""
    import duckdb

    try:
        with _readable(path, layout) as (file, encoding), _database().cursor() as connection:
            found = _sniff(connection, file, encoding, keys, "")
            # Decimal commas can outnumber the separators, and pass for them.
            for separator in (";", "\t"):
                if found.header_row is None:
                    with suppress(duckdb.InvalidInputException):
                        other = _sniff(connection, file, encoding, keys, separator)
                        found = found if other.header_row is None else other
            yield _table(str(path), found, layout)
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeError) as error:
        raise _unreadable(path, error) from error


def _sniff(
    connection: Any, file: Path, encoding: str, keys: Collection[str], separator: str
) -> _Sniffed:
    pattern = glob.escape(str(file.absolute()))
    options = {**_FIXED, "encoding": encoding}
    asked = options | {"quote": '"', "escape": '"'} | ({"delim": separator} if separator else {})
    separator, skipped, width = connection.execute(
        "SELECT Delimiter, SkipRows, len(Columns) FROM sniff_csv(?, all_varchar=true, "
        f"ignore_errors=false, {', '.join(f'{option}=?' for option in asked)})",
        [pattern, *asked.values()],
    ).fetchall()[0]
    cells = connection.read_csv(
        pattern,
        auto_detect=False,
        sep=separator,
        skiprows=skipped,
        quotechar='"',
        escapechar='"',
        columns={f"c{place}": "VARCHAR" for place in range(width)},
        **options,
    )
    sample = cells.limit(max(_SAMPLE_CELLS // width, _MOST_TITLE_LINES)).fetchall()
    named = (any(plain(cell).removeprefix("# ") in keys for cell in row) for row in sample)
    header_row = next((number for number, found in enumerate(named) if found), None)
    return _Sniffed(cells, skipped, sample, header_row)


def _table(name: str, found: _Sniffed, layout: Layout) -> Table:
    if not found.sample:
        raise ForewarnError(f"{name} is empty. Export it again.")
    header_row = found.header_row or 0
    header = [cell or "" for cell in found.sample[header_row]]
    header[0] = header[0].removeprefix("# ")  # as NumPy's savetxt writes it
    titles = found.skipped + header_row
    if len(header) == 1 or titles > _MOST_TITLE_LINES:
        raise ForewarnError(
            f"{name} has no regular columns: its rows differ in length, or are not split by "
            f"commas, semicolons or tabs. {_SAME_WIDTH}"
        )
    if found.header_row is None and found.skipped:
        raise ForewarnError(
            f"{name} has no header that names the columns we need and is as wide as its rows. "
            f"{_SAME_WIDTH} Other names can be mapped, as with {column_setting('time')}."
        )
    notes = [f"Lines above the header skipped: {titles}."] if titles else []

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        chosen = found.cells.project(", ".join(f"c{place}" for place in places))
        above = header_row + 1
        for whole in chosen.arrow(batch_rows(len(places))):
            batch = whole.slice(min(above, len(whole)))
            above = max(above - len(whole), 0)
            again = pc.equal(batch.column(0), header[places[0]]).fill_null(False)
            if again.true_count:  # files joined end to end repeat their header
                for column, place in zip(batch.filter(again).columns, places, strict=True):
                    if set(column.fill_null("").to_pylist()) != {header[place]}:
                        raise ForewarnError(
                            f"{name} has a second header that differs from the first. "
                            "Keep the tables in separate files, and give their folder."
                        )
                batch = batch.filter(pc.invert(again))
            yield batch.columns

    comma = layout.decimal == "comma" or (
        layout.decimal == "auto"
        and any(
            "," in cell and _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
            for row in found.sample[header_row + 1 :]
            for cell in map(str.strip, filter(None, row))
        )
    )
    return Table(name, header, batches, decimal_comma=comma, notes=notes)


@cache
def _database() -> Any:
    import duckdb

    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )


@contextmanager
def _readable(path: Path, layout: Layout) -> Iterator[tuple[Path, str]]:
    """The file as DuckDB can read it, and that file's encoding.

    DuckDB unpacks only gzip and zstd. It also stops at mixed line ends and at lines of spaces,
    which editors leave, so a file that is small enough to have been edited is tidied first.
    """
    large = path.stat().st_size > _EDITABLE_BYTES
    if path.suffix == ".zst" or (large and path.suffix.lower() not in (".bz2", ".xz", ".zip")):
        yield path, layout.encoding
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "table.csv")
        with (
            io.TextIOWrapper(open_unpacked(path), layout.encoding) as lines,
            copy.open("w", encoding="utf-8") as target,
        ):
            target.writelines(line for line in lines if line.strip())
        yield copy, "utf-8"


def _unreadable(path: Path, error: Exception) -> ForewarnError:
    # DuckDB goes on to list its own options, which our users cannot set.
    cause = re.split(r"\n\s*(Possible|The search space|file =)", str(error))[0]
    cause = " ".join(cause.split())[:400]
    remedy = _SAME_WIDTH
    if re.search("unicode|utf-8|encod", cause, re.IGNORECASE):
        remedy = f"Save it as UTF-8, or set {setting('encoding', 'latin-1')}, or utf-16."
    return ForewarnError(f"Cannot read {path}: {cause}\n{remedy}")
