"""J-TEXT's HDF5 (JDDB): a file for each shot, with signals in `data` and labels in `meta`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from forewarn.errors import ForewarnError, listed
from forewarn.sources.table import Table
from forewarn.sources.unpacking import Budget


def is_jddb(file: Any) -> bool:
    return hasattr(file.get("data"), "visititems") and bool(
        file["data"].visititems(lambda _, member: "SampleRate" in member.attrs or None)
    )


def jddb_table(file: Any, path: Path) -> Table:
    """A row for each time at which any signal was sampled, up to the end of the plasma."""
    members: dict[str, Any] = {}
    file["data"].visititems(members.__setitem__)
    arrays = {name: member for name, member in members.items() if hasattr(member, "shape")}
    clocks = {name: clock for name, member in arrays.items() if (clock := _clock(member))}
    budget = Budget(path)
    budget.spend(sum(arrays[name].nbytes for name in clocks))
    # To the microsecond, so that signals sampled together share a row.
    times = {
        (start, rate, count): np.round(start + np.arange(count) / rate, 6)
        for start, rate, count in set(clocks.values())
    }
    time = np.unique(np.concatenate([[], *times.values()]))
    budget.spend_cells(len(time), len(clocks))

    disrupts, end = (_fact(file, name) for name in ("IsDisrupt", "DownTime"))
    if disrupts > 0 and np.isnan(end):
        raise ForewarnError(f"{path} has meta/IsDisrupt set but no meta/DownTime. Add it.")
    kept = ~(time > end) if end > 0 else np.full(len(time), True)
    own = {"time": time}
    if not np.isnan(disrupts):
        own["t_disrupt"] = np.full(len(time), end if disrupts else np.nan)
    header = [*own, *clocks]

    def column(name: str) -> pa.Array:
        if (values := own.get(name)) is None:
            values = np.full(len(time), np.nan)
            values[time.searchsorted(times[clocks[name]])] = arrays[name][()].ravel()
        return pa.array(values[kept])

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        yield [column(header[place]) for place in places]

    notes = [] if kept.all() else ["Rows after a shot's meta/DownTime were dropped."]
    if others := [name for name in arrays if name not in clocks]:
        notes.append(f"Data that is not one sampled signal was left out: {listed(others)}.")
    units = ["s"] * len(own) + [""] * len(clocks)
    return Table(str(path), header, batches, int(kept.sum()), notes=notes, units=units)


def _clock(member: Any) -> tuple[float, float, int] | None:
    start, rate = (_number(member.attrs.get(name, np.nan)) for name in ("StartTime", "SampleRate"))
    is_series = member.shape and member.size == max(member.shape) and member.dtype.kind in "biuf"
    return (start, rate, member.size) if is_series and rate > 0 and np.isfinite(start) else None


def _fact(file: Any, name: str) -> float:
    return _number(file[f"meta/{name}"][()]) if f"meta/{name}" in file else np.nan


def _number(value: Any) -> float:
    return float(np.asarray(value).item())
