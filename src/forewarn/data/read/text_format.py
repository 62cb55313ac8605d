"""CSV and TSV. DuckDB finds the layout and hands over every cell as text."""

import bz2
import glob
import lzma
import re
import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from forewarn.data.read.layout import Layout, setting
from forewarn.data.read.table import Table, batch_rows, plain
from forewarn.errors import ForewarnError

_SAMPLE_CELLS = 50_000
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@contextmanager
def open_text(path: Path, layout: Layout, keys: Collection[str]) -> Iterator[Table]:
    """The header is the first row that names one of `keys`."""
    import duckdb

    try:
        with _unpacked(path) as readable, _database().cursor() as connection:
            cells = connection.read_csv(
                glob.escape(str(readable.absolute())),
                header=False,  # DuckDB would rename repeated names, and so hide them
                all_varchar=True,
                comment="",  # or a row that starts with #N/A would vanish
                encoding=layout.encoding,
                hive_partitioning=False,
            )
            yield _table(str(path), cells, layout, keys)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise _unreadable(path, error) from error


def _table(name: str, cells: Any, layout: Layout, keys: Collection[str]) -> Table:
    sample = cells.limit(max(_SAMPLE_CELLS // len(cells.columns), 50)).fetchall()
    if not sample:
        raise ForewarnError(f"{name} is empty. Export it again.")
    names_key = (any(plain(cell).lstrip("# ") in keys for cell in row) for row in sample)
    titles = next((number for number, found in enumerate(names_key) if found), 0)
    header = [cell or "" for cell in sample[titles]]
    header[0] = header[0].removeprefix("# ")  # as NumPy's savetxt writes it

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        chosen = cells.project(", ".join(f"#{place + 1}" for place in places))
        above = titles + 1
        for batch in chosen.arrow(batch_rows(len(places))):
            yield batch.slice(min(above, len(batch))).columns
            above = max(above - len(batch), 0)

    comma = layout.decimal == "comma" or (
        layout.decimal == "auto"
        and any(
            "," in cell and _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
            for row in sample[titles + 1 :]
            for cell in map(str.strip, filter(None, row))
        )
    )
    return Table(name, header, batches, decimal_comma=comma)


@cache
def _database() -> Any:
    import duckdb

    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    """DuckDB reads gzip and zstd itself. The other compressions need a scratch copy."""
    unpack: Any = {".bz2": bz2.open, ".xz": lzma.open, ".zip": _only_member}.get(
        path.suffix.lower()
    )
    if unpack is None:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "table.csv")
        with unpack(path) as packed, copy.open("wb") as target:
            shutil.copyfileobj(packed, target)
        yield copy


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(members) != 1:
            raise ForewarnError(
                f"{path} holds {len(members)} files. Unpack it and give the folder."
            )
        return archive.open(members[0])


def _unreadable(path: Path, error: Exception) -> ForewarnError:
    # DuckDB goes on to list its own options, which our users cannot set.
    cause = re.split(r"\n\s*(Possible|The search space|file =)", str(error))[0]
    cause = " ".join(cause.split())[:400]
    remedy = "Check that it is a whole CSV or TSV file, with as many cells in each row as names."
    if re.search("unicode|utf-8|encod", cause, re.IGNORECASE):
        remedy = f"Save it as UTF-8, or set {setting('encoding', 'latin-1')}, or utf-16."
    return ForewarnError(f"Cannot read {path}: {cause}\n{remedy}")
