"""MATLAB files in which each variable, or each field of a struct, is a column."""

import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from forewarn.errors import ForewarnError
from forewarn.sources.table import NoTable, Table, library_errors
from forewarn.sources.unpacking import Budget
from forewarn.sources.variables import Variable, variables_table

_NUMBERS = ("double", "single", "logical", "int", "uint")
_EMPTY = Variable((), lambda: np.nan)  # as in t_disrupt = []
_COMPRESSED = 15  # the type of a compressed variable


def matlab_tables(path: Path, keys: Collection[str]) -> Iterator[Table]:
    import h5py
    from scipy.io import loadmat

    budget = Budget(path)
    with ExitStack() as stack:
        if h5py.is_hdf5(path):  # version 7.3, which SciPy does not read
            found = list(_in_group(stack.enter_context(h5py.File(path)), budget))
        else:
            with library_errors("a MATLAB file"):
                budget.spend(sum(_variable_sizes(path)))
                found = list(_in_struct(loadmat(path, simplify_cells=True)))
        if len(variables := dict(found)) < len(found):
            raise ForewarnError(f"{path} has two columns of one name. Save one struct a file.")
        if not any(variable.shape for variable in variables.values()):
            raise NoTable(
                f"{path} holds no columns. Only MATLAB can read its tables and other objects, so "
                "save the columns: s = table2struct(T, ToScalar=true); save(name, '-struct', 's')"
            )
        yield variables_table(str(path), variables, keys)


def _variable_sizes(path: Path) -> Iterator[int]:
    """Unpacked. SciPy tells only shapes, which hide what a struct or a cell holds."""
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(128)[126:])  # version 4 is not compressed
        while order and len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            end = file.tell() + size
            if kind == _COMPRESSED:
                tag = zlib.decompressobj().decompress(file.read(min(size, 4096)), 8)
            yield struct.unpack(f"{order}II", tag)[1]
            file.seek(end)


def _in_struct(fields: dict[str, Any]) -> Iterator[tuple[str, Variable]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _in_struct(value)
        elif not name.startswith("__"):
            cells = np.asarray(value, object if isinstance(value, list) else None)
            if cells.dtype.kind == "O" and all(map(_is_text, cells.flat)):
                cells = np.reshape(["".join(cell) for cell in cells.flat], cells.shape)
            shape = cells.shape if cells.dtype.kind in "biufU" else None
            yield name, Variable(shape, cells.view) if cells.size else _EMPTY


def _is_text(cell: Any) -> bool:
    return isinstance(cell, str) or (isinstance(cell, np.ndarray) and not cell.size)


def _in_group(group: Any, budget: Budget) -> Iterator[tuple[str, Variable]]:
    import h5py

    for name, member in group.items():
        if name.startswith("#"):  # where MATLAB keeps the insides of cells and objects
            continue
        if isinstance(member, h5py.Group):
            yield from _in_group(member, budget)
            continue
        kind = np.bytes_(member.attrs.get("MATLAB_class", b"double")).decode()
        shape: tuple[int, ...] | None = tuple(size for size in member.shape if size != 1)
        if kind == "char":
            shape = () if member.shape[-1] == 1 else None
        elif not kind.startswith((*_NUMBERS, "cell")):
            shape = None
        variable = Variable(shape, partial(_values, member, budget))
        yield name, _EMPTY if "MATLAB_empty" in member.attrs else variable


def _values(member: Any, budget: Budget) -> Any:
    budget.spend(member.nbytes)
    if "MATLAB_empty" in member.attrs:
        return ""
    values = np.squeeze(member[()])
    if values.dtype.kind == "O":  # a cell array
        cells = [str(_values(member.file[cell], budget)) for cell in values.flat]
        return np.reshape(cells, values.shape)
    if member.attrs.get("MATLAB_class") == b"char":
        return values.astype("<u2").tobytes().decode("utf-16-le")
    return values
