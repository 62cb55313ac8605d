"""Each file format as tables. A file's name says which format it has."""

import csv
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from forewarn.errors import ForewarnError, listed
from forewarn.sources import epics_formats
from forewarn.sources.arrow_formats import feather_tables, parquet_tables
from forewarn.sources.arrow_formats import frame_table as frame_table
from forewarn.sources.excel_format import excel_tables
from forewarn.sources.files import check_size, data_files, progress
from forewarn.sources.layout import Layout
from forewarn.sources.matlab_format import matlab_tables
from forewarn.sources.netcdf_format import netcdf_tables
from forewarn.sources.table import USE_A_FRAME, NoTable, Table, require_a_key
from forewarn.sources.text_format import open_text
from forewarn.sources.unpacking import PACKED

T = TypeVar("T")

_ENDINGS = {
    "text": rf"\.(csv|tsv|tab|txt|dat|asc){PACKED}",
    "Parquet": r"\.(parquet|parq|pq)$",
    "Feather": r"\.(feather|arrow|ftr)$",
    "Excel": r"\.xls[xm]$",
    "MATLAB": r"\.mat$",
    "netCDF": r"\.(nc|nc3|nc4|cdf|h5|hdf5)$",
    "JSON": rf"\.json{PACKED}",
    "unsupported": r"\.(xlsb?|ods|pkl|pickle|npy|npz|root|tdms|sav|db|sqlite3?|pb|tar|tgz)"
    + PACKED,
    # The logger's files end in a date or a serial number: log-2018-08.xz, log-2021-05.0004.
    "SDDS": rf"(\.sdds\d?|\.\d+|^[^.]*\d){PACKED}",
}
SHOT_FORMATS = ("text", "Parquet", "Feather", "Excel", "MATLAB", "netCDF")
LOG_FORMATS = ("text", "Parquet", "Feather", "Excel", "MATLAB", "JSON", "SDDS")
_ROTATED = re.compile(rf"[.-]\d[\d_-]*(?={PACKED})", re.IGNORECASE)  # log.csv.1, log.csv.2.gz
_PERHAPS_NOTES = re.compile(rf"\.(txt|dat|asc|json|xls[xm]|mat){PACKED}", re.IGNORECASE)
_SURELY_NOTES = re.compile(r"readme|licen[cs]e|notes|meta|manifest", re.IGNORECASE)
DAMAGE = (OSError, ValueError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, csv.Error)


def format_of(path: Path) -> str | None:
    name = path.name.lower()
    return next((kind for kind, ending in _ENDINGS.items() if re.search(ending, name)), None)


def name_before_rotation(path: Path) -> Path:
    """A logger may add a number or a date to the name of its earlier text files."""
    before = path.with_name(_ROTATED.sub("", path.name) or path.name)
    return before if format_of(before) == "text" else path


def visit_all(
    source: Path,
    layout: Layout,
    keys: Collection[str],
    use: Callable[[Path, Table], None],
    logs: bool = False,
    skip: Collection[Path] = (),
) -> list[str]:
    """Apply `use` to each table of a file or a folder. Returns notes on the files passed over."""
    formats = LOG_FORMATS if logs else SHOT_FORMATS
    files = data_files(source, skip)
    named = {file: name_before_rotation(file) if logs else file for file in files}
    others = {file for file in files if file != source and format_of(named[file]) not in formats}
    files = [file for file in files if file not in others]
    if not files:
        raise ForewarnError(
            f"{source} holds no data files. Expected {listed(formats)} files. {USE_A_FRAME}"
        )
    check_size(files, source)

    def use_if_ours(file: Path, table: Table) -> None:
        if file != source and _PERHAPS_NOTES.search(named[file].name):
            require_a_key(table, keys)
        use(file, table)

    problems = {}
    for file in progress(files, "Reading"):
        try:
            visit(file, layout, keys, partial(use_if_ours, file), logs)
        except NoTable as problem:
            if not _PERHAPS_NOTES.search(named[file].name):
                raise
            problems[file] = problem
    # A folder may hold notes beside its data. But a file that is named like the data is data.
    read = {named[file].suffix for file in files if file not in problems}
    for file, refusal in problems.items():
        if not read or (named[file].suffix in read and not _SURELY_NOTES.search(file.name)):
            raise refusal
    names = listed(file.name for file in sorted([*others, *problems]))
    return (
        [f"Files passed over, as they hold no table in a known format: {names}."] if names else []
    )


def visit(
    path: Path, layout: Layout, keys: Collection[str], use: Callable[[Table], T], logs: bool = False
) -> list[T]:
    """Apply `use` to each table in the file while it is open. `keys` are columns that name rows."""
    try:
        return [use(table) for table in progress(_tables(path, layout, keys, logs), "Reading")]
    except (*DAMAGE, pa.ArrowNotImplementedError) as error:
        raise ForewarnError(
            f"Cannot read {path}: {str(error)[:300]}\nCheck that the file is whole, and that its "
            f"name ends as its format's should. {USE_A_FRAME}"
        ) from error


def _tables(path: Path, layout: Layout, keys: Collection[str], logs: bool) -> Iterator[Table]:
    named = name_before_rotation(path) if logs else path
    match format_of(named):
        case "Parquet":
            return parquet_tables(path)
        case "Feather":
            return feather_tables(path)
        case "Excel":
            return excel_tables(path, layout, keys)
        case "MATLAB":
            return matlab_tables(path, keys)
        case "netCDF":
            return netcdf_tables(path, keys)
        case "JSON" if logs:
            return epics_formats.archiver_json_tables(path)
        case "SDDS" if logs:
            return epics_formats.sdds_tables(path)
        case "JSON" | "unsupported":
            raise ForewarnError(
                f"Cannot read {path}: {path.suffix} is not a format that Forewarn opens here. "
                f"Save it as CSV or Parquet. {USE_A_FRAME}"
            )
    if logs and epics_formats.is_archiver_csv(path):
        return epics_formats.archiver_csv_tables(path, named.name)
    return iter([open_text(path, layout, keys)])
