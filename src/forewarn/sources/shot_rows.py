"""Collects the rows of shot tables as numbers, in the order of their files."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike
from tqdm import tqdm

from forewarn.arrays import Floats, Ints
from forewarn.errors import ForewarnError
from forewarn.sources import cells
from forewarn.sources.layout import Layout
from forewarn.sources.table import Table, missing_column, name_columns

LABEL = "time_until_disrupt"
KEYS = ("shot", "time", LABEL)
MAX_ROWS = 100_000_000
MAX_VALUES = 2_000_000_000


@dataclass(frozen=True)
class Block:
    shot: Ints  # places in `Rows.ids`
    time: Floats
    label: Floats
    values: Floats
    signals: Sequence[str]


@dataclass
class Rows:
    layout: Layout
    wanted: Collection[str] | None
    labelled: bool
    dtype: DTypeLike
    blocks: list[Block] = field(default_factory=list)
    ids: dict[str, int] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    count: int = 0
    blank: int = 0
    tables: int = 0
    # The rest are by column.
    tables_with: Counter[str] = field(default_factory=Counter)
    infinite: Counter[str] = field(default_factory=Counter)
    numeric: Counter[str] = field(default_factory=Counter)
    text: Counter[str] = field(default_factory=Counter)
    first_text: dict[str, str] = field(default_factory=dict)

    def add(self, table: Table) -> None:
        places, ignored = name_columns(table, self.layout)
        keys = KEYS if self.labelled else KEYS[:2]
        for key in keys:
            if key not in places:
                raise missing_column(table, key, self.layout)
        others = [name for name in places if name not in KEYS]
        signals = [name for name in others if self.wanted is None or name in self.wanted]
        unread = [name for name in places if name not in keys and name not in signals]
        self.ignored |= ignored | dict.fromkeys(unread, "not asked for")
        self.notes += table.notes
        self.tables += 1
        self.tables_with.update(signals)
        self._check_size(table, table.rows or 0)
        loaded = [*keys, *signals]
        with tqdm(
            desc="Reading", total=table.rows, unit="row", delay=2, leave=False, disable=None
        ) as bar:
            for batch in table.batches([places[name] for name in loaded]):
                self._check_size(table, len(batch[0]))
                self._add_batch(table, dict(zip(loaded, batch, strict=True)), signals)
                bar.update(len(batch[0]))

    def _check_size(self, table: Table, more: int) -> None:
        rows = self.count + more
        if rows > MAX_ROWS or rows * len(self.tables_with) > MAX_VALUES:
            raise ForewarnError(
                f"{table.name} brings the data to {rows:,} rows of {len(self.tables_with):,} "
                f"signals. The limits are {MAX_ROWS:,} rows and {MAX_VALUES:,} values. "
                "Use fewer shots or signals, or a slower time base."
            )

    def _add_batch(self, table: Table, batch: dict[str, pa.Array], signals: list[str]) -> None:
        ids, shot = cells.names(batch["shot"], f"{table.name}: column shot")

        def column(name: str, dtype: DTypeLike) -> Floats:
            values, text = cells.numbers(batch[name], table.decimal_comma)
            if text is not None:
                row = int(text.argmax())
                self._meet_text(name, int(text.sum()), table, ids[shot[row]], batch[name][row])
            with np.errstate(over="ignore"):
                values = values.astype(dtype, copy=False)
            self.numeric[name] += int(np.count_nonzero(np.isfinite(values)))
            if (infinite := np.isinf(values)).any():
                self.infinite[name] += int(infinite.sum())
                values = np.where(infinite, np.nan, values)
            return values

        time = column("time", np.float64)
        label = column(LABEL, np.float64) if self.labelled else np.full(len(time), np.nan)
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
        codes = [self.ids.setdefault(name, len(self.ids)) if name else -1 for name in ids]
        self.blocks.append(Block(np.array(codes, np.int32)[shot], time, label, values, signals))
        self.count += len(time)

    def _meet_text(self, name: str, count: int, table: Table, shot: str, cell: object) -> None:
        where = f"shot {shot}" if shot else "a row with no shot"
        message = f"{table.name}: in {where}, column {name} {cells.not_a_number(cell)}"
        if name in KEYS or self.wanted is not None:
            raise ForewarnError(message)
        self.text[name] += count
        self.first_text.setdefault(name, message)
        if cells.looks_numeric(cell):  # a column of "1,234" is not one of words
            self.numeric[name] += count
