"""Collects the rows of shot tables as numbers, in the order of their files."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike
from tqdm import tqdm

from forewarn.arrays import Floats, Ints
from forewarn.errors import ForewarnError, listed
from forewarn.sources import cells
from forewarn.sources.layout import UNITS_PER_SECOND, Layout, plain, setting
from forewarn.sources.table import Table, missing_column, name_columns, time_unit

LABEL = "time_until_disrupt"
MOMENT = "t_disrupt"  # the other form of the label: the disruption's own time
KEYS = ("shot", "time", LABEL, MOMENT)
MACHINE_NAMES = ("machine", "tokamak", "device")
NAMES_MACHINE, NAMES_GROUP = "names the machine", "names the group"  # why a column is no signal
_OTHER_LABELS = (
    f"A column {MOMENT} serves too, as does a table of shot and {MOMENT}: "
    f"{setting('disruptions', 'FILE')}."
)
MAX_ROWS = 100_000_000
MAX_VALUES = 2_000_000_000


@dataclass(frozen=True)
class Block:
    shot: Ints  # places in `Rows.ids`
    time: Floats
    label: Floats
    values: Floats
    signals: Sequence[str]
    table: str
    numbers: Sequence[int]  # of its rows in that table, from 1


def machine_column(places: Collection[str]) -> str:
    return next((name for name in MACHINE_NAMES if name in places), "")


def group_column(table: Table, places: Collection[str], layout: Layout) -> str:
    """Our name for the column that gives the groups, if there is one."""
    if not layout.group:
        return machine_column(places)
    ours = {plain(theirs): plain(name) for name, theirs in layout.columns.items()}
    name = ours.get(plain(layout.group), plain(layout.group))
    if name not in places:
        raise ForewarnError(
            f"{table.name} has no column {layout.group}, which was named as the group. "
            f"Its columns are: {listed(table.header, 12)}."
        )
    return name


def time_scale(table: Table, places: Mapping[str, int], name: str, layout: Layout) -> float:
    """The factor that brings a column of times to the layout's unit, if the file gives another."""
    unit = time_unit(table, places[name], time_unit(table, places["time"], layout.time_unit))
    return UNITS_PER_SECOND[layout.time_unit] / UNITS_PER_SECOND[unit]


@dataclass
class Rows:
    layout: Layout
    wanted: Collection[str] | None
    labelled: bool
    dtype: DTypeLike
    blocks: list[Block] = field(default_factory=list)
    ids: dict[tuple[str, str], int] = field(default_factory=dict)  # by machine and shot
    groups: set[tuple[int, str]] = field(default_factory=set)  # each with a place in `ids`
    ignored: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    count: int = 0
    blank: int = 0
    tables: int = 0
    has_moments: bool = False  # whether a label was given as t_disrupt
    # The rest are by column.
    tables_with: Counter[str] = field(default_factory=Counter)
    infinite: Counter[str] = field(default_factory=Counter)
    numeric: Counter[str] = field(default_factory=Counter)
    text: Counter[str] = field(default_factory=Counter)
    first_text: dict[str, str] = field(default_factory=dict)

    def add(self, table: Table) -> None:
        places, ignored = name_columns(table, self.layout)
        label = MOMENT if MOMENT in places and LABEL not in places else LABEL
        keys = ["shot", "time", *([label] if self.labelled else [])]
        for key in keys:
            if key not in places:
                problem = missing_column(table, key, self.layout)
                hints = {
                    LABEL: _OTHER_LABELS,
                    "shot": "For a plant's logs, use dataset=custom_logs.",
                }
                raise ForewarnError(f"{problem} {hints[key]}") if key in hints else problem
        machine, group = machine_column(places), group_column(table, places, self.layout)
        facts = {machine: NAMES_MACHINE, group: NAMES_GROUP}
        facts = {name: reason for name, reason in facts.items() if name and name not in keys}
        others = [name for name in places if name not in KEYS and name not in facts]
        signals = sorted(name for name in others if self.wanted is None or name in self.wanted)
        unread = [name for name in places if name not in keys and name not in signals]
        self.ignored |= ignored | dict.fromkeys(unread, "not asked for") | facts
        self.tables += 1
        self.tables_with.update(signals)
        self.has_moments |= MOMENT in keys
        self._check_size(table, table.rows or 0)
        scales = {key: time_scale(table, places, key, self.layout) for key in keys[1:]}
        loaded, first = [*keys, *facts, *signals], 1
        with tqdm(
            desc="Reading", total=table.rows, unit="row", delay=2, leave=False, disable=None
        ) as bar:
            for columns in table.batches([places[name] for name in loaded]):
                self._check_size(table, size := len(columns[0]))
                batch = dict(zip(loaded, columns, strict=True))
                self._add_batch(table, batch, signals, scales, group, range(first, first + size))
                first += size
                bar.update(size)
        self.notes += table.notes

    def _check_size(self, table: Table, more: int) -> None:
        rows = self.count + more
        if rows > MAX_ROWS or rows * len(self.tables_with) > MAX_VALUES:
            raise ForewarnError(
                f"{table.name} brings the data to {rows:,} rows of {len(self.tables_with):,} "
                f"signals. The limits are {MAX_ROWS:,} rows and {MAX_VALUES:,} values. "
                "Use fewer shots or signals, or a slower time base."
            )

    def _add_batch(
        self,
        table: Table,
        batch: dict[str, pa.Array],
        signals: list[str],
        scales: dict[str, float],
        group: str,
        numbers: Any,
    ) -> None:
        ids, shot = cells.names(batch["shot"], f"{table.name}: column shot")

        def column(name: str, dtype: DTypeLike) -> Floats:
            values, text = cells.numbers(batch[name], table.decimal_comma)
            if text is not None:
                row = int(text.argmax())
                self._meet_text(name, int(text.sum()), table, ids[shot[row]], batch[name][row])
            with np.errstate(over="ignore"):
                values = values.astype(dtype, copy=False)
            self.numeric[name] += (finite := int(np.count_nonzero(np.isfinite(values))))
            if finite < len(values) and (infinite := np.isinf(values)).any():
                self.infinite[name] += int(infinite.sum())
                values = np.where(infinite, np.nan, values)
            values = cells.without_codes(
                values, () if name == "time" else self.layout.missing_values
            )
            return values if scales.get(name, 1) == 1 else values * scales[name]

        time = column("time", np.float64)
        if LABEL in scales:
            label = column(LABEL, np.float64)
        else:
            label = (column(MOMENT, np.float64) if MOMENT in scales else np.nan) - time
        by_signal = np.empty((len(signals), len(time)), self.dtype)
        for place, name in enumerate(signals):
            by_signal[place] = column(name, self.dtype)
        values = by_signal.T

        no_id = np.array([not name for name in ids], bool)[shot]
        if (unplaced := no_id | np.isnan(time)).any():
            blank = no_id & np.isnan(time) & np.isnan(label) & np.isnan(values).all(axis=1)
            if (faulty := np.flatnonzero(unplaced & ~blank)).size:
                row = faulty[0]
                lack = f"of shot {ids[shot[row]]} has no value in column time"
                if no_id[row]:
                    lack = f"at time {time[row]:g} has no value in column shot"
                raise ForewarnError(f"{table.name}: a row {lack}. Fill it in or remove the row.")
            self.blank += int(blank.sum())
            shot, time, label, values = shot[~blank], time[~blank], label[~blank], values[~blank]
            numbers = np.array(numbers)[~blank]
            batch = {name: column.filter(~blank) for name, column in batch.items()}

        pairs = [("", name) for name in ids]
        if machine := machine_column(batch):
            found, shot = _beside(shot, batch[machine], f"{table.name}: column {machine}")
            pairs = [(name, ids[place]) for place, name in found]
        codes = [self.ids.setdefault(pair, len(self.ids)) if pair[1] else -1 for pair in pairs]
        shot = np.array(codes, np.int32)[shot]
        if group:
            self.groups.update(_beside(shot, batch[group], f"{table.name}: column {group}")[0])
        self.blocks.append(Block(shot, time, label, values, signals, table.name, numbers))
        self.count += len(time)

    def locate(self, row: int) -> str:
        """Where a row came from, by its place among all that were added."""
        for block in self.blocks:
            if row < len(block.time):
                break
            row -= len(block.time)
        return f"{block.table}, data row {block.numbers[row]:,}"

    def _meet_text(self, name: str, count: int, table: Table, shot: str, cell: object) -> None:
        where = f"shot {shot}" if shot else "a row with no shot"
        message = f"{table.name}: in {where}, column {name} {cells.not_a_number(cell)}"
        if name in KEYS or self.wanted is not None:
            raise ForewarnError(message)
        self.text[name] += count
        self.first_text.setdefault(name, message)
        if cells.looks_numeric(cell):  # a column of "1,234" is not one of words
            self.numeric[name] += count


def _beside(codes: Ints, column: pa.Array, where: str) -> tuple[list[tuple[int, str]], Ints]:
    """The distinct pairs of a code and a cell, and each row's place among them."""
    names, places = cells.names(column, where)
    pairs = pa.array(codes.astype(np.int64) * len(names) + places).dictionary_encode()
    found = [divmod(pair, len(names)) for pair in pairs.dictionary.to_pylist()]
    return [(code, names[place]) for code, place in found], pairs.indices.to_numpy()
