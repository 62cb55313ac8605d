"""What EPICS facilities log: SDDS, and the Archiver Appliance's CSV and JSON."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.csv

from forewarn.sources.table import USE_A_FRAME, NoTable, Table, held_table, library_errors
from forewarn.sources.unpacking import PACKED, open_unpacked

_ARCHIVER_COLUMNS = ("secs", "val", "severity", "status", "nanos")
_ARCHIVER_ROW = re.compile(rb"(\xef\xbb\xbf)?\s*\d{9,10},[^,\n]*,\d+,\d+,\d{1,9}\s*?(\n|$)")


def sdds_tables(path: Path) -> Iterator[Table]:
    import pysdds

    with open_unpacked(path) as stream:  # given a path, pysdds leaves a compressed file open
        content = io.BufferedReader(io.BytesIO(stream.read()))
    with library_errors("SDDS"):
        columns = pysdds.read(content).columns

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        for page in zip(*(columns[place].data for place in places), strict=True):
            yield [pa.array(cells.astype(cells.dtype.newbyteorder("="))) for cells in page]

    yield Table(str(path), [column.name for column in columns], batches)


def is_archiver_csv(path: Path) -> bool:
    with open_unpacked(path) as stream:
        return bool(_ARCHIVER_ROW.match(stream.read(1000)))


def archiver_csv_tables(path: Path, file_name: str) -> Iterator[Table]:
    """It has no header, so the file's name is its channel's."""
    with open_unpacked(path) as stream:
        content = pa.scalar(stream.read(), pa.large_binary()).as_buffer()
    types = dict.fromkeys(_ARCHIVER_COLUMNS, pa.int64()) | {"val": pa.string()}
    samples = pyarrow.csv.read_csv(
        content,
        pyarrow.csv.ReadOptions(column_names=_ARCHIVER_COLUMNS),
        convert_options=pyarrow.csv.ConvertOptions(column_types=types, null_values=[]),
    )
    channel = unquote(re.sub(rf"(\.(csv|txt))?{PACKED}", "", file_name, flags=re.IGNORECASE))
    yield _archiver_table(str(path), channel, samples)


def archiver_json_tables(path: Path) -> Iterator[Table]:
    with open_unpacked(path) as stream:
        content = json.load(stream)
    channels = []
    try:
        for entry in content:
            samples = entry["data"]
            columns = {
                "secs": pa.array([it["secs"] for it in samples], pa.int64()),
                "val": pa.array([str(it["val"]) for it in samples], pa.string()),
                "nanos": pa.array([it.get("nanos", 0) for it in samples], pa.int64()),
                "severity": pa.array([str(it.get("severity", 0)) for it in samples], pa.string()),
            }
            channels.append((str(entry["meta"]["name"]), columns))
    except (TypeError, KeyError) as error:
        raise NoTable(
            f"Cannot read {path}: it is not the EPICS archiver's JSON, which is a list of "
            f"channels with meta and data. {USE_A_FRAME}"
        ) from error
    for number, (channel, columns) in enumerate(channels, 1):
        yield _archiver_table(f"{path}, entry {number}", channel, columns)


def _archiver_table(name: str, channel: str, samples: Any) -> Table:
    """Laid out as Phoebus exports it."""
    time = np.asarray(samples["secs"]) * 10**9 + np.asarray(samples["nanos"])
    columns = [pa.array(time, pa.timestamp("ns")), samples["val"], samples["severity"]]
    return held_table(name, ["time", f"{channel} Value", "Severity"], columns)
