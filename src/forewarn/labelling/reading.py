"""A table of shots with all its columns, the ones that training would not read included."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError, listed
from forewarn.sources import cells, formats
from forewarn.sources.layout import Layout, column_setting
from forewarn.sources.shot_ids import full_id
from forewarn.sources.shot_rows import (
    KEYS,
    LABEL,
    MACHINE_NAMES,
    MOMENT,
    NAMES_GROUP,
    NAMES_MACHINE,
    machine_column,
    time_scale,
)
from forewarn.sources.shot_table import read_shots, visit_shot_files
from forewarn.sources.shot_times import seconds
from forewarn.sources.source import Data, frame_or_path, name_of
from forewarn.sources.table import Table, name_columns


@dataclass(frozen=True)
class Unlabelled:
    shots: Episodes  # with the disruption times that the data came with, if any
    texts: pd.DataFrame  # the columns of words, such as a machine's name, for the same rows
    notes: list[str]


def read_unlabelled(data: Data, layout: Layout) -> Unlabelled:
    source = frame_or_path(data)
    table = read_shots(source, layout, labelled=False, dtype=np.float64)
    shots = table.shots
    if "ip" not in shots.signals:
        raise ForewarnError(
            f"{name_of(data)} has no numeric column ip, the plasma current. Its signals are: "
            f"{listed(shots.signals, 12) or 'none'}. Name yours with {column_setting('ip')}."
        )
    label = LABEL if LABEL in table.ignored else MOMENT
    names = [
        name
        for name, why in table.ignored.items()
        if why in ("text", NAMES_MACHINE, NAMES_GROUP) or name == label
    ]
    others = pd.DataFrame(index=range(len(shots.time)))
    if names:
        keys = pd.DataFrame({"shot": shots.ids[shots.shot_of_row], "time": shots.time})
        found = _other_columns(source, layout, names)
        if (machine := machine_column(names)) and not found["shot"].isin(shots.ids).all():
            found["shot"] = list(map(full_id, found[machine], found["shot"]))
        found = found.drop_duplicates(["shot", "time"])
        others = keys.merge(found, "left", ["shot", "time"])[names]
    if label in names:  # not read as training does, which would refuse labels that need replacing
        given = others.pop(label).to_numpy(float) + (shots.time if label == LABEL else 0)
        shots.event_time[:] = np.fmin.reduceat(given, shots.offsets[:-1])
    if layout.disruptions:
        shots.event_time[:] = read_shots(source, layout, wanted=[]).shots.event_time
    unread = listed(f"{name} ({why})" for name, why in table.ignored.items() if name not in names)
    notes = [*table.notes, f"Columns left out: {unread}."] if unread else table.notes
    return Unlabelled(shots, others, notes)


def _other_columns(source: "Path | pd.DataFrame", layout: Layout, names: list[str]) -> pd.DataFrame:
    parts = []

    def read(table: Table) -> None:
        places = name_columns(table, layout)[0]
        present = [name for name in ("shot", "time", *names) if name in places]
        for batch in table.batches([places[name] for name in present]):
            columns = {}
            for name, column in zip(present, batch, strict=True):
                if name in ("shot", *MACHINE_NAMES):
                    ids, shot = cells.names(column, table.name)
                    columns[name] = np.array(ids)[shot]
                elif name in KEYS:
                    times = cells.numbers(column, table.decimal_comma)[0]
                    codes = () if name == "time" else layout.missing_values
                    times = cells.without_codes(times.astype(float), codes)
                    columns[name] = seconds(times * time_scale(table, places, name, layout), layout)
                else:
                    columns[name] = cells.decoded(column).to_pandas()
            parts.append(pd.DataFrame(columns))

    if isinstance(source, Path):
        visit_shot_files(source, layout, read)
    else:
        read(formats.frame_table(source))
    return pd.concat(parts)
