"""Cells of any type as numbers or as names."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.arrays import Bools, Floats, Ints
from forewarn.errors import ForewarnError
from forewarn.sources.layout import setting

# How NumPy, pandas, R, MATLAB, SQL and spreadsheets write "no value".
EMPTY = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "none", "\\n")
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
NETCDF_FILL = 9.969209968386869e36  # in unwritten cells, and in what was exported from them
_SINGLE_FILL = np.float32(NETCDF_FILL)
_WHOLE_IDS = "Export the ids as integers or as text."
_WHOLE_AS_FLOAT = re.compile(r"\d+[.,]0+|\d[.,]\d+[eE]\+?\d\d?")


def is_text(column: pa.Array) -> bool:
    kind = column.type
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def is_numeric(kind: pa.DataType) -> bool:
    types = pa.types
    checks = (
        types.is_floating,
        types.is_integer,
        types.is_boolean,
        types.is_decimal,
        types.is_null,
    )
    return any(check(kind) for check in checks)


def decoded(column: pa.Array) -> pa.Array:
    """Categories and bytes as ordinary values."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_binary(column.type) or pa.types.is_string_view(column.type):
        return column.cast(pa.string())
    return column


def trimmed(text: pa.Array) -> pa.Array:
    """Text without surrounding spaces, and null where it stands for no value."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(EMPTY)), None, text)


def numbers(column: pa.Array, decimal_comma: bool = False) -> tuple[Floats, Bools | None]:
    """The cells as floats, NaN where empty, and which cells (if any) hold something else."""
    if pa.types.is_floating(column.type):
        return column.to_numpy(zero_copy_only=False), None
    column = decoded(column)
    if is_numeric(column.type):
        return _floats(column), None
    if not is_text(column):
        return np.full(len(column), np.nan), _mask(column.is_valid())
    if decimal_comma:  # a point that may separate thousands must not parse
        column = pc.replace_substring_regex(column, r"\.(\d{3}([^\deE]|$))", r"_\1")
        column = pc.replace_substring(column, ",", ".")
    try:
        return _floats(column), None
    except pa.ArrowInvalid:
        text = pc.utf8_lower(trimmed(column))
    for word, digits in (("^true$", "1"), ("^false$", "0"), ("^\N{MINUS SIGN}", "-")):
        text = pc.replace_substring_regex(text, word, digits)
    is_number = pc.match_substring_regex(text, _NUMBER)
    other = _mask(pc.invert(is_number))
    return _floats(pc.if_else(is_number, text, None)), other if other.any() else None


def as_float32(values: Floats) -> Floats:
    if values.dtype == np.float32:
        return values
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def without_codes(values: Floats, codes: Sequence[float]) -> Floats:
    """With NaN for the codes that stand for no value, whichever precision the file kept."""
    single = as_float32(values)
    for code in (_SINGLE_FILL, *(as_float32(np.array(codes)) if codes else ())):
        if (found := single == code).any():
            values = np.where(found, np.nan, values)
    return values


def looks_numeric(cell: object) -> bool:
    """Whether only its decimal mark or thousands separators keep a cell from being a number."""
    grouped = r"(\d{1,3}([.,' \xa0\u202f]\d{3})+|\d+)"
    return bool(re.fullmatch(rf"[+-]?{grouped}([.,]\d+)?([eE][+-]?\d+)?", str(cell).strip()))


def not_a_number(cell: object) -> str:
    """The end of a message about a cell that `numbers` could not read."""
    text = str(cell).strip()
    remedy = "Correct the cell, or empty it if there is no value."
    if looks_numeric(cell):
        remedy = (
            "Save the file with one decimal mark and no thousands separators. "
            f"If the mark is a comma, set {setting('decimal', 'comma')}."
        )
    return f"holds {text[:60]!r}, which is not a plain number. {remedy}"


def names(column: pa.Array, where: str) -> tuple[list[str], Ints]:
    """The distinct cells as text ("" where empty), and each row's place among them."""
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    encoded = pc.dictionary_encode(decoded(column), null_encoding="encode")
    cells = encoded.dictionary
    if cells.type == pa.float32() and (pc.max(pc.abs(cells)).as_py() or 0) > 2**24:
        raise ForewarnError(f"{where} is stored as float32, which loses digits. {_WHOLE_IDS}")
    return [_name(cell, where) for cell in cells.to_pylist()], encoded.indices.to_numpy()


def texts(column: pa.Array, where: str) -> list[str]:
    distinct, rows = names(column, where)
    return [distinct[row] for row in rows]


def _name(cell: object, where: str) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    text = str(cell).strip()
    if _WHOLE_AS_FLOAT.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if int(number.as_tuple().exponent) > 0:
            raise ForewarnError(f"{where} holds {text!r}, which has lost digits. {_WHOLE_IDS}")
        if number == int(number):
            return str(int(number))
    return "" if text.lower() in EMPTY else text


def _floats(column: pa.Array) -> Floats:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _mask(flags: pa.Array) -> Bools:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)
