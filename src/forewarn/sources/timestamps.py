"""Timestamps and epoch times as seconds since 1970, UTC."""

import re
import warnings
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.arrays import Floats
from forewarn.errors import ForewarnError
from forewarn.sources import cells
from forewarn.sources.layout import UNITS_PER_SECOND, Layout, setting

_LATEST = 1e11  # s; the year 5138, or 1973 in milliseconds
_STARTS_WITH_DATE = r"^\d{4}(\D\d\d?\D\d|\d{4})"
_ENDS_WITH_ZONE = r"[T ]\d.*(Z|[+-]\d\d?(:?\d\d)?)$"
_TICKS_PER_SECOND = {**UNITS_PER_SECOND, "ns": 1e9}
_DAY_COUNTS = {
    (3e4, 6.5e4): (
        "a spreadsheet's count of days",
        "Format the column as yyyy-mm-dd hh:mm:ss and save the file again.",
    ),
    (7.2e5, 7.6e5): (
        "MATLAB's count of days (datenum)",
        "Save seconds instead: posixtime(datetime(t, ConvertFrom='datenum')).",
    ),
    (2.44e6, 2.48e6): ("a Julian count of days", "Save seconds since 1970, or timestamps."),
}
_UTC = r"(?i)(:\d\d(?:[.,]\d+)?) *(?:UTC|GMT)"  # with the time before it
_ZONE_NAME = re.compile(
    r":\d\d(?:[.,]\d+)? *(?:[AP]M)? *[(\[]?(?!(?:[AP]M|Z|UTC|GMT|OCT|SAT)\b)"
    r"([A-Z]{1,4}T|MSK|MES?Z|[A-Z]+/\w+)\b",
    re.IGNORECASE,
)


def epoch_seconds(column: pa.Array, layout: Layout, decimal_comma: bool, where: str) -> Floats:
    """NaN where a cell is empty. A timestamp with no time zone is in UTC."""
    column = cells.decoded(column)
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    if pa.types.is_timestamp(column.type):
        return _from_timestamps(column)
    values, other = cells.numbers(column, decimal_comma)
    seconds = values.astype(np.float64) / UNITS_PER_SECOND[layout.time_unit]
    if (huge := np.abs(seconds) > _LATEST).any():
        raise ForewarnError(
            f"{where} holds {values[huge][0]:.0f}, which is too large for seconds since 1970. "
            f"Use seconds or timestamps. For logs in ms, set {setting('time_unit', 'ms')}."
        )
    refuse_day_counts(values, where)
    if column.type == pa.float32() and (np.abs(values) > 2**24).any():
        raise ForewarnError(
            f"{where} is stored as float32, which is too coarse for epoch times. "
            "Export it as float64 or as timestamps."
        )
    if other is not None:
        if not np.isnan(values).all():
            raise ForewarnError(
                f"{where} mixes numbers, such as {values[~np.isnan(values)][0]:g}, with text, such "
                f"as {str(column[int(other.argmax())])!r}. Write all times in one way."
            )
        text = cells.trimmed(column.filter(pa.array(other)).cast(pa.string()))
        if not layout.date_format:  # pandas takes GMT+8 for eight hours behind
            text = pc.replace_substring_regex(text, _UTC + "([+-])", r"\1\2")
            text = pc.replace_substring_regex(text, _UTC + "$", r"\1+00:00")
        seconds[other] = _from_text(text.to_pylist(), layout, where)
    return seconds


def refuse_day_counts(values: Floats, where: str) -> None:
    days = values[~np.isnan(values)]
    for (low, high), (kind, remedy) in _DAY_COUNTS.items():
        if days.size and low < days.min() and days.max() < high and (days.round(3) != days).any():
            raise ForewarnError(f"{where} holds {days[0]}, which looks like {kind}. {remedy}")


def as_text(seconds: float) -> str:
    return str(np.datetime64(round(seconds * 1e3), "ms")).replace("T", " ").removesuffix(".000")


def _from_timestamps(column: pa.Array) -> Floats:
    per_second = int(_TICKS_PER_SECOND[column.type.unit])
    whole, part = np.divmod(column.cast(pa.int64()).fill_null(0).to_numpy(), per_second)
    return np.where(column.is_null(), np.nan, whole + part / per_second)


def _from_text(texts: list[str], layout: Layout, where: str) -> Floats:
    from pandas.tseries.api import guess_datetime_format

    standard = np.full(len(texts), np.nan)
    dated, zoned = (
        pc.match_substring_regex(pa.array(texts), pattern).to_numpy(zero_copy_only=False)
        for pattern in (_STARTS_WITH_DATE, _ENDS_WITH_ZONE)
    )
    for rows in (dated & zoned, dated & ~zoned):  # or pandas 2 lends one row's zone to the next
        standard[rows] = _parse(list(compress(texts, rows)), "ISO8601")
    if not np.isnan(standard).any():
        return standard
    example = texts[np.isnan(standard).argmax()]
    formats = [layout.date_format]
    if not layout.date_format:
        if zone := next(filter(None, map(_ZONE_NAME.search, texts)), None):
            raise ForewarnError(
                f"{where} holds {zone.string!r}, with the time zone name {zone[1]}. Such names are "
                "not unique: CST is both Chicago's and China's. Write the offset in its place, "
                "as in 2024-01-31 13:45:00-06:00, or export the times in UTC."
            )
        with warnings.catch_warnings(action="ignore"):  # pandas warns where only one order fits
            guesses = [guess_datetime_format(example, dayfirst=day) for day in (False, True)]
        formats = [form for form in guesses if form and not form.startswith(("%Y-%d", "%Y/%d"))]
    readings = [_parse(texts, form) for form in formats]
    whole = [reading for reading in readings if not np.isnan(reading).any()]
    remedy = (
        "Write times as 2024-01-31 13:45:00, or give their form, such as "
        f"""{setting("date_format", "%d/%m/%Y %H:%M:%S", quoted=True)}."""
    )
    if not whole:
        raise ForewarnError(f"{where} holds {example!r}, which cannot be read as a time. {remedy}")
    if (differs := whole[0] != whole[-1]).any():
        raise ForewarnError(
            f"{where} holds {texts[differs.argmax()]!r}, which is ambiguous: "
            f"the day or the month may come first. {remedy}"
        )
    return whole[0]


def _parse(texts: list[str], form: str) -> Floats:
    import pandas as pd

    parsed: Any = pd.to_datetime(texts, format=form, utc=True, errors="coerce")
    return _from_timestamps(pa.array(parsed))
