"""netCDF as disruption-py writes it: variables along one dimension, perhaps in a group a shot.

Version 4 is read as the HDF5 that it is. xarray takes 70 ms a shot, or minutes for a campaign.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from forewarn.sources.cells import NETCDF_FILL
from forewarn.sources.jddb_format import is_jddb, jddb_table
from forewarn.sources.table import Table, library_errors
from forewarn.sources.unpacking import Budget
from forewarn.sources.variables import Variable, variables_table

_BARE_DIMENSION = b"This is a netCDF dimension but not a netCDF variable"
# What an unwritten cell holds in version 3. An HDF5 variable says so itself.
_DEFAULT_FILLS = {"i2": -32767, "i4": -2147483647, "f4": NETCDF_FILL, "f8": NETCDF_FILL}


def netcdf_tables(path: Path, keys: Collection[str]) -> Iterator[Table]:
    import h5py

    if not h5py.is_hdf5(path):
        yield _version_3(path, keys)
        return
    with h5py.File(path) as file:
        if is_jddb(file):
            yield jddb_table(file, path)
        else:
            yield from _group_tables(file, Budget(path), keys)


def _version_3(path: Path, keys: Collection[str]) -> Table:
    from scipy.io import netcdf_file

    variables = {}
    with (
        path.open("rb") as stream,
        library_errors("netCDF-3 or HDF5"),
        netcdf_file(stream, mmap=False) as file,
    ):
        for name, variable in file.variables.items():
            values, attributes = variable.data, variable._attributes
            if values.dtype.kind == "S":  # its last dimension runs over the letters
                words = np.ascontiguousarray(values).view(f"S{np.atleast_1d(values).shape[-1]}")
                values = np.char.decode(words[..., 0])
            fill = _DEFAULT_FILLS.get(values.dtype.str[1:], 0)
            read = partial(_decoded, values, attributes, fill)
            variables[name] = Variable(values.shape, read, _unit(attributes))
    return variables_table(str(path), variables, keys)


def _group_tables(group: Any, budget: Budget, keys: Collection[str]) -> Iterator[Table]:
    """A table for this HDF5 group, and for each one below it, that holds variables."""
    import h5py

    variables = {}
    for name, member in group.items():
        if isinstance(member, h5py.Group):
            yield from _group_tables(member, budget, keys)
        elif isinstance(member, h5py.Dataset) and not _is_bare_dimension(member):
            read = partial(_read, member, budget)
            variables[name] = Variable(member.shape, read, _unit(member.attrs))
    if variables:
        title = group.name.strip("/")
        name = f"{budget.path}, group {group.name}" if title else str(budget.path)
        yield replace(variables_table(name, variables, keys), title=title)


def _is_bare_dimension(variable: Any) -> bool:
    return "NAME" in variable.attrs and np.bytes_(variable.attrs["NAME"]).startswith(
        _BARE_DIMENSION
    )


def _unit(attributes: Mapping[str, Any]) -> str:
    """Without the origin that netCDF's conventions add, as in "milliseconds since 2020-01-01"."""
    unit = np.ravel(attributes.get("units", "")).tolist()
    text = "".join(it.decode(errors="replace") if isinstance(it, bytes) else str(it) for it in unit)
    return text.partition(" since ")[0]


def _read(variable: Any, budget: Budget) -> Any:
    budget.spend(variable.nbytes)
    if variable.dtype.kind in "OS":
        return np.asarray(variable.asstr()[()], object)
    fill = variable.fillvalue if variable.dtype.kind in "iuf" and variable.dtype.itemsize > 1 else 0
    return _decoded(np.asarray(variable[()]), variable.attrs, fill)


def _decoded(values: Any, attributes: Mapping[str, Any], default_fill: float) -> Any:
    """The values, with netCDF's conventions for missing and packed data applied."""
    if values.dtype.kind not in "iuf":
        return values
    given = set(attributes)
    missing = np.zeros(values.shape, bool)
    for marker in given & {"_FillValue", "missing_value"}:
        missing |= np.isin(values, attributes[marker])
    if default_fill and "_FillValue" not in given:
        missing |= values == default_fill
    for limit in given & {"valid_min", "valid_range"}:
        missing |= values < np.min(attributes[limit])
    for limit in given & {"valid_max", "valid_range"}:
        missing |= values > np.max(attributes[limit])
    if missing.any():
        values = np.where(missing, np.nan, values)
    if "scale_factor" in given:
        values = values * np.float64(attributes["scale_factor"].item())
    if "add_offset" in given:
        values = values + np.float64(attributes["add_offset"].item())
    return values
