"""A log's rows in the order written, for a reader that cannot stop to have a cell mended."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from forewarn.arrays import Bools, Floats, Ints
from forewarn.sources.layout import Layout, plain
from forewarn.sources.log_file import Contents, channel_values, has_readings, survey, timed_batches
from forewarn.sources.log_merge import Channels
from forewarn.sources.log_shapes import long_log, with_alarms_applied
from forewarn.sources.log_store import Store
from forewarn.sources.table import Table

_FEW_ROWS = 1000  # in which converting each column by itself would be most of the work


class RowReader:
    """Text in a cell is no reading, and a row with readings but no time has the time NaN."""

    def __init__(self, layout: Layout, wanted: Collection[str]) -> None:
        self.layout, self._wanted = layout, set(wanted)
        self._renamed = {plain(theirs): ours for ours, theirs in layout.columns.items()}
        # By header, since working these out costs more than reading a few rows.
        self._wide: set[tuple[str, ...]] = set()
        self._contents: dict[tuple[str, ...], Contents] = {}

    def __call__(self, table: Table) -> list[Channels]:
        header = tuple(table.header)
        if header not in self._wide and (long := long_log(table, self.layout)):
            return list(self._widened(*long))
        self._wide.add(header)
        table = with_alarms_applied(table)
        contents = self._contents_of(table)
        names = tuple(name for name in contents.channels if name in self._wanted)
        batches = self._read(table, contents, names) if names else ()
        return [Channels(names, time[kept], it[kept]) for time, it, kept in batches if kept.any()]

    def _widened(self, table: Table, channels: dict[tuple[str, ...], Ints]) -> Iterator[Channels]:
        """A long log's channels, those with the same times together."""
        contents = self._contents_of(table)
        if not (batches := list(self._read(table, contents, tuple(contents.channels)))):
            return
        time, values, kept = map(np.concatenate, zip(*batches, strict=True))
        groups: dict[bytes, dict[str, Floats]] = defaultdict(dict)
        for names, rows in channels.items():
            rows = rows[kept[rows]]
            for place, name in enumerate(map(self._our_name, names)):
                if name in self._wanted and len(rows):
                    groups[time[rows].tobytes()][name] = values[rows, place]
        for times, columns in groups.items():
            yield Channels(tuple(columns), np.frombuffer(times), np.array([*columns.values()]).T)

    def _our_name(self, theirs: str) -> str:
        return self._renamed.get(plain(theirs), theirs.strip())

    def _contents_of(self, table: Table) -> Contents:
        if (header := tuple(table.header)) not in self._contents:
            no_rows = replace(table, batches=lambda places: iter(()))
            self._contents[header] = survey(no_rows, self.layout, Store())[0]
        return self._contents[header]

    def _read(
        self, table: Table, contents: Contents, names: tuple[str, ...]
    ) -> Iterator[tuple[Floats, Floats, Bools]]:
        """Each batch's times and values, and which of its rows count."""
        places = [contents.channels[name] for name in names]
        for time, errors, columns in timed_batches(table, self.layout, contents.clock, places):
            if len(time) <= _FEW_ROWS and len({column.type for column in columns}) == 1:
                joined, each = pa.concat_arrays(columns), np.tile(errors, len(names))
                values = channel_values(joined, each, table, self.layout)[0]
            else:
                values = np.array(
                    [channel_values(it, errors, table, self.layout)[0] for it in columns]
                )
            values = values.reshape(len(names), len(time)).T
            untimed = np.isnan(time) & ~np.isnan(values).all(axis=1)
            yield time, values, has_readings(time, errors, contents.width) | untimed
