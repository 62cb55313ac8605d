"""netCDF-4 as disruption-py writes it: variables along one dimension, perhaps in a group a shot.

It is read as the HDF5 that it is. xarray takes 70 ms a shot, or minutes for a campaign.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from forewarn.errors import ForewarnError, listed
from forewarn.sources.layout import plain
from forewarn.sources.table import Table

_BARE_DIMENSION = b"This is a netCDF dimension but not a netCDF variable"


def group_tables(group: Any, path: str, keys: Collection[str]) -> Iterator[Table]:
    """A table for this HDF5 group, and for each one below it, that holds variables."""
    import h5py

    variables = {}
    for name, member in group.items():
        if isinstance(member, h5py.Group):
            yield from group_tables(member, path, keys)
        elif member is not None and not _is_bare_dimension(member):
            variables[name] = member
    if variables:
        yield _table(path if group.name == "/" else f"{path}, group {group.name}", variables, keys)


def _is_bare_dimension(variable: Any) -> bool:
    return "NAME" in variable.attrs and np.bytes_(variable.attrs["NAME"]).startswith(
        _BARE_DIMENSION
    )


def _table(name: str, variables: dict[str, Any], keys: Collection[str]) -> Table:
    shapes = {variable.shape for key, variable in variables.items() if plain(key) in keys} - {()}
    if len(shapes) > 1:
        raise ForewarnError(
            f"{name} has shot and time along different dimensions. Stack them into one."
        )
    shape = shapes.pop() if shapes else ()
    header = [
        key for key, variable in variables.items() if not shape or variable.shape in (shape, ())
    ]
    others = [key for key in variables if key not in header]

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        columns = (_decoded(variables[header[place]]) for place in places)
        yield [pa.array(np.broadcast_to(column, shape).ravel()) for column in columns]

    notes = [f"Variables that do not have one value a row were left out: {listed(others)}."]
    return Table(name, header, batches, int(np.prod(shape)), notes=notes if others else [])


def _decoded(variable: Any) -> Any:
    """The values, with netCDF's conventions for missing and packed data applied."""
    if variable.dtype.kind in "OS":
        return np.asarray(variable.asstr()[()], object)
    values = np.asarray(variable[()], variable.dtype.newbyteorder("="))
    attributes = variable.attrs
    for marker in ("_FillValue", "missing_value"):
        if marker in attributes and (missing := np.isin(values, attributes[marker])).any():
            values = np.where(missing, np.nan, values)
    if "scale_factor" in attributes:
        values = values * np.float64(attributes["scale_factor"].item())
    if "add_offset" in attributes:
        values = values + np.float64(attributes["add_offset"].item())
    return values
