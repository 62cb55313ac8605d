"""Named arrays, as netCDF, HDF5 and MATLAB files hold them, as one table."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from forewarn.errors import ForewarnError, listed
from forewarn.sources.layout import plain
from forewarn.sources.table import Table


class Variable(NamedTuple):
    shape: tuple[int, ...] | None  # None where it holds neither numbers nor text
    read: Callable[[], Any]
    unit: str = ""


def variables_table(name: str, variables: Mapping[str, Variable], keys: Collection[str]) -> Table:
    """The variables that have the shape of `keys` are its columns. A scalar fills every row."""
    shapes = {it.shape for key, it in variables.items() if plain(key) in keys} - {(), None}
    if len(shapes) > 1:
        raise ForewarnError(
            f"{name} has shot and time along different dimensions. Stack them into one."
        )
    shape = (shapes.pop() if shapes else None) or ()
    header = [key for key, it in variables.items() if not shape or it.shape in (shape, ())]
    others = [key for key in variables if key not in header]

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        columns = (np.asarray(variables[header[place]].read()) for place in places)
        native = (it.astype(it.dtype.newbyteorder("="), copy=False) for it in columns)
        yield [pa.array(np.broadcast_to(column, shape).ravel()) for column in native]

    notes = [f"Variables that do not have one value a row were left out: {listed(others)}."]
    units = [variables[key].unit for key in header]
    return Table(name, header, batches, math.prod(shape), notes=notes * bool(others), units=units)
