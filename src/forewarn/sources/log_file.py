"""One log file: what it holds, and its readings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from forewarn.arrays import Bools, Floats
from forewarn.errors import ForewarnError
from forewarn.sources import cells
from forewarn.sources.layout import Layout, plain
from forewarn.sources.log_shapes import TIME_NAMES, refuse_interleaved, refuse_numbered
from forewarn.sources.log_store import Block, Readings, Store
from forewarn.sources.stretches import LONGEST_PAUSE, joined_spans
from forewarn.sources.table import Table, missing_column, name_columns, time_unit
from forewarn.sources.timestamps import as_text, epoch_seconds

_ERRORS = "caerrors"
ALL_FAILED = "Rows with channel-access errors, skipped"
_FEW_COLUMNS = 6  # a long log has no more
_SAMPLED_ROWS = 50_000  # in which a long log shows its shape


@dataclass(frozen=True)
class Contents:
    channels: dict[str, int]  # with their places in the file
    ignored: dict[str, str]
    clock: tuple[int, ...]  # the places of the time and, if there is one, of the error count
    first: float
    last: float
    periods: Floats  # the start and end of each one without a pause
    step: float  # the usual time between rows; 0 where there are too few to tell
    rows: int
    dropped: Counter[str]  # rows, by reason
    empty: set[str]  # channels seen to have no reading
    stray: set[str]  # channels with some text, which is refused only where it is used
    notes: Sequence[str]
    width: int  # the columns that the error count may count


class Kept(NamedTuple):
    """Where a table's readings are in a store."""

    places: dict[str, int]  # of the channels, in each block
    blocks: list[Block]


def survey(table: Table, layout: Layout, store: Store) -> tuple[Contents, Kept]:
    """What the table holds. The channels that this had to parse are kept in the `store`."""
    places, ignored = name_columns(table, layout, str.strip)
    by_plain = {plain(name): name for name in places}
    mapped = "time" in map(plain, layout.columns)
    clocks = [by_plain[name] for name in TIME_NAMES if name in by_plain]
    if not clocks or (mapped and "time" not in by_plain):
        raise missing_column(table, "time", layout)
    time_name = by_plain["time"] if mapped else clocks[0]
    ignored |= {name: f"{time_name} is the time" for name in clocks if name != time_name}
    keys = [time_name, *([by_plain[_ERRORS]] if _ERRORS in by_plain else [])]
    clock = tuple(places[name] for name in keys)
    channels = {name: at for name, at in places.items() if name not in keys + clocks}
    scanned = [name for name, place in channels.items() if place not in table.numeric]

    width = len(channels)
    dropped: Counter[str] = Counter()
    numeric, text = np.zeros((2, len(scanned)), np.int64)
    times: list[Floats] = [np.empty(0)]
    blocks = []
    wanted = [channels[name] for name in scanned]
    for time, errors, columns in timed_batches(table, layout, clock, wanted):
        good = has_readings(time, errors, width)
        block = np.empty((len(scanned), len(time)), np.float32)
        for place, column in enumerate(columns):
            block[place], other = channel_values(column, errors, table, layout)
            numeric[place] += np.count_nonzero(~np.isnan(block[place]))
            if other is not None:
                almost = cells.looks_numeric(column[int(other.argmax())])
                numeric[place] += almost * other.sum()
                text[place] += other.sum()
                if 1 < len(channels) <= _FEW_COLUMNS and other.mean() > 0.9 and not almost:
                    refuse_interleaved(table, scanned[place], column, time)
        untimed = np.isnan(time)
        if not np.isnan(block[:, untimed]).all():
            raise ForewarnError(
                f"{table.name}: a row has readings but nothing in column {time_name}. "
                "Fill it in or remove the row."
            )
        dropped["Rows with no time, skipped"] += int(untimed.sum())
        dropped[ALL_FAILED] += int((~good & ~untimed).sum())
        dropped["Rows with channel-access errors, whose zeros are no readings"] += int(
            np.count_nonzero(errors[good])
        )
        times.append(time[good])
        if scanned:
            blocks.append(store.put(Readings(times[-1], block if good.all() else block[:, good])))

    for name, is_text in zip(scanned, text > numeric, strict=True):
        if is_text:
            ignored[name] = "text"
            del channels[name]
    time = np.concatenate(times)
    distinct = np.unique(time)
    dropped["Rows that repeat a time, merged"] += len(time) - len(distinct)
    first, last = (distinct[0], distinct[-1]) if len(time) else (np.inf, -np.inf)
    stray = {name for name, count in zip(scanned, text, strict=True) if count}
    contents = Contents(
        channels=channels,
        ignored=ignored,
        clock=clock,
        first=first,
        last=last,
        periods=joined_spans(distinct, distinct, LONGEST_PAUSE),
        step=usual_step(distinct),
        rows=len(time),
        dropped=+dropped,  # without the reasons that dropped none
        empty={name for name, count in zip(scanned, numeric, strict=True) if not count},
        stray=stray,
        notes=table.notes,
        width=width,
    )
    kept = Kept({name: at for at, name in enumerate(scanned) if name not in stray}, blocks)
    if len(time) and 1 < len(names := sorted(channels.keys() - stray)) <= _FEW_COLUMNS:
        end = np.sort(time)[:_SAMPLED_ROWS][-1]
        if kept.places.keys() >= set(names):
            parts = store.get(blocks, [kept.places[name] for name in names], first, end)
        else:
            parts = list(read_window(table, layout, contents, names, first, end))
        sample = (np.concatenate(it, axis=-1) for it in zip(*parts, strict=True))
        refuse_numbered(table, layout, names, *sample)
    return contents, kept


def read_window(
    table: Table, layout: Layout, contents: Contents, names: Sequence[str], start: float, end: float
) -> Iterator[Readings]:
    if table.narrow and (contents.first < start or end < contents.last):
        time = np.concatenate(
            [time for time, _, _ in timed_batches(table, layout, contents.clock, [])]
        )
        table = table.narrow((start <= time) & (time <= end))
    wanted = [contents.channels[name] for name in names]
    for time, errors, columns in timed_batches(table, layout, contents.clock, wanted):
        inside = has_readings(time, errors, contents.width) & (start <= time) & (time <= end)
        if not inside.any():
            continue
        block = np.empty((len(names), len(time)), np.float32)
        for place, column in enumerate(columns):
            block[place], other = channel_values(column, errors, table, layout)
            if other is not None and (other & inside).any():
                row = int((other & inside).argmax())
                raise ForewarnError(
                    f"{table.name}: at {as_text(time[row])}, channel {names[place]} "
                    f"{cells.not_a_number(column[row])}"
                )
        yield Readings(time[inside], block if inside.all() else block[:, inside])


def usual_step(time: Floats) -> float:
    """The lower median, so that one long gap among few rows is not taken for the step."""
    steps = np.diff(time)
    return float(np.quantile(steps, 0.5, method="lower")) if steps.size else 0.0


def has_readings(time: Floats, errors: Floats, channels: int) -> Bools:
    return ~np.isnan(time) & (errors < max(channels, 1))


def channel_values(
    column: pa.Array, errors: Floats, table: Table, layout: Layout
) -> tuple[Floats, Bools | None]:
    values, other = cells.numbers(column, table.decimal_comma)
    values = cells.without_codes(cells.as_float32(values), layout.missing_values)
    if errors.any():  # sddslogger writes 0 for each channel that it could not read
        values = np.where((errors > 0) & (values == 0), np.nan, values)
    return values, other


def timed_batches(
    table: Table, layout: Layout, clock: Sequence[int], places: Sequence[int]
) -> Iterator[tuple[Floats, Floats, list[pa.Array]]]:
    """Each batch's times, how many channels failed in each row, and the columns at `places`."""
    where = f"{table.name}: column {table.header[clock[0]]}"
    layout = replace(layout, time_unit=time_unit(table, clock[0], layout.time_unit))
    for batch in table.batches([*clock, *places]):
        time = epoch_seconds(batch[0], layout, table.decimal_comma, where)
        errors = np.zeros(len(time), bool)
        if len(clock) > 1:
            counts, other = cells.numbers(batch[1], table.decimal_comma)
            errors = np.abs(
                np.nan_to_num(counts if other is None else np.where(other, 1e9, counts))
            )
        yield time, errors, batch[len(clock) :]
