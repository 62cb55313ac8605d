"""Each file format as a `Table`. A file's name says which format it has."""

import io
import lzma
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa

from forewarn.arrays import Bools
from forewarn.errors import ForewarnError, listed
from forewarn.sources.cells import is_numeric
from forewarn.sources.files import check_size, data_files, open_unpacked, progress
from forewarn.sources.layout import Layout
from forewarn.sources.matlab_format import open_matlab
from forewarn.sources.netcdf_format import group_tables
from forewarn.sources.table import Table, batch_rows
from forewarn.sources.text_format import open_text

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

_ENDINGS = {
    "text": r"\.(csv|tsv|tab)(\.(gz|zst|bz2|xz|zip))?$",
    "parquet": r"\.(parquet|parq|pq)$",
    "netcdf": r"\.(nc|nc4|cdf|h5|hdf5)$",
    "matlab": r"\.mat$",
    "unsupported": r"\.(xlsx?|ods|pkl|pickle|npy|npz|feather|json)$",
    # The logger's files end in a date or a serial number: log-2018-08.xz, log-2021-05.0004.
    "sdds": r"(\.sdds\d?|\.\d+|^[^.]*\d)(\.(gz|bz2|xz|zip))?$",
}


def format_of(path: Path) -> str | None:
    name = path.name.lower()
    return next((kind for kind, ending in _ENDINGS.items() if re.search(ending, name)), None)


def find_tables(
    source: Path, formats: Collection[str], skip: Collection[Path] = ()
) -> tuple[list[Path], list[str]]:
    """The files to read, and a note on those in a folder that are passed over."""
    files = data_files(source, skip)
    others = [file for file in files if file != source and format_of(file) not in formats]
    files = sorted(set(files) - set(others))
    if not files:
        raise ForewarnError(f"{source} holds no data files. Expected {listed(formats)} files.")
    check_size(files, source)
    note = (
        f"Files passed over, as their names show no known format: {listed(f.name for f in others)}."
    )
    return files, [note] if others else []


def visit(
    path: Path, layout: Layout, keys: Collection[str], use: Callable[[Table], T], sdds: bool = False
) -> list[T]:
    """Apply `use` to each table in the file while it is open. `keys` are columns that name rows."""
    kind = format_of(path)
    if kind == "unsupported":
        raise ForewarnError(f"Cannot read {path.suffix} files. Save {path} as CSV or Parquet.")
    with _blaming(path):
        if kind == "netcdf":
            import h5py

            with h5py.File(path) as file:
                tables = group_tables(file, str(path), keys)
                return [use(table) for table in progress(tables, "Reading")]
        if kind == "matlab":
            with open_matlab(path, keys) as table:
                return [use(table)]
        if kind == "sdds" and sdds:
            return [use(_sdds(path))]
        with _parquet(path) if kind == "parquet" else open_text(path, layout, keys) as table:
            return [use(table)]


def frame_table(frame: "pd.DataFrame", name: str = "The data frame") -> Table:
    if frame.index.name is None and frame.index.dtype.kind == "M":
        frame = frame.rename_axis("datetime")
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        columns = [_arrow(frame.iloc[:, place]) for place in places]
        size = batch_rows(len(places))
        for start in range(0, len(frame), size):
            yield [column.slice(start, size) for column in columns]

    return Table(name, [str(column) for column in frame.columns], batches, len(frame))


def _arrow(column: "pd.Series") -> pa.Array:
    try:
        cells = pa.array(column, from_pandas=True)
    except pa.ArrowException:  # numbers and text in one column
        cells = pa.array([str(cell) for cell in column])
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """A library's complaint about a file as a message for its owner."""
    try:
        yield
    except (OSError, ValueError, EOFError, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ForewarnError(
            f"Cannot read {path}: {str(error)[:300]}\n"
            "Check that the file is whole, and that its name ends as its format's should."
        ) from error


@contextmanager
def _parquet(path: Path) -> Iterator[Table]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        header = schema.names
        numeric = {place for place, kind in enumerate(schema.types) if is_numeric(kind)}
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]

        def batches(groups: list[int], places: Sequence[int]) -> Iterator[list[pa.Array]]:
            wanted = [header[place] for place in places]
            for group in groups:  # one at a time, or Arrow keeps all that it has read
                for batch in file.iter_batches(batch_rows(len(places)), [group], wanted):
                    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                    yield [columns[name] for name in wanted]

        def narrow(rows: Bools) -> Table:
            groups = np.unique(np.repeat(range(len(sizes)), sizes)[rows]).tolist()
            return Table(str(path), header, partial(batches, groups))

        every = partial(batches, list(range(len(sizes))))
        yield Table(str(path), header, every, sum(sizes), numeric=numeric, narrow=narrow)


def _sdds(path: Path) -> Table:
    import pysdds

    with open_unpacked(path) as stream:  # given a path, pysdds leaves a compressed file open
        content = io.BufferedReader(io.BytesIO(stream.read()))
    try:
        columns = pysdds.read(content).columns
    except Exception as error:  # a damaged file raises errors of any type
        raise ValueError(f"not valid SDDS ({error})") from error

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        for page in zip(*(columns[place].data for place in places), strict=True):
            yield [pa.array(cells.astype(cells.dtype.newbyteorder("="))) for cells in page]

    return Table(str(path), [column.name for column in columns], batches)
