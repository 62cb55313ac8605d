"""Reads a separate table of disruption times: `shot`, `t_disrupt`, and perhaps `machine`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from forewarn.arrays import Floats, Texts
from forewarn.errors import ForewarnError, listed
from forewarn.sources import cells, formats
from forewarn.sources.files import check_size, require
from forewarn.sources.layout import Layout
from forewarn.sources.shot_ids import check_spelling
from forewarn.sources.shot_rows import MOMENT, machine_column
from forewarn.sources.shot_times import seconds
from forewarn.sources.table import Table, require_columns, spellings, time_unit, whole_columns


def listed_event_times(shots: Texts, machines: Texts, layout: Layout) -> tuple[Floats, list[str]]:
    """In seconds, for shots by their own numbers. A shot that has no time there is stable."""
    path = Path(layout.disruptions).expanduser()
    require(path)
    check_size([path], path)
    keys = spellings(("shot", MOMENT), layout)
    times: dict[tuple[str, str], float] = {}
    for entries in formats.visit(path, layout, keys, lambda table: _entries(table, layout)):
        for machine, shot, time in entries:
            key = (machine if any(machines) else "", shot)
            if not np.isclose(times.setdefault(key, time), time, equal_nan=True):
                raise ForewarnError(f"{path} gives shot {shot} two times. Keep the right one.")
    by_machine = any(machine for machine, _ in times)
    if by_machine:  # a shot that is not found would pass for a stable one
        check_spelling([*machines, *(machine for machine, _ in times)])
        if unplaced := [shot for machine, shot in times if not machine]:
            raise ForewarnError(f"{path} names no machine for shot {listed(unplaced)}. Fill it in.")
    elif len(set(shots)) < len(shots):
        raise ForewarnError(f"Two machines share a shot number, so {path} needs a column machine.")
    wanted = [(it if by_machine else "", shot) for it, shot in zip(machines, shots, strict=True)]
    if not (found := sum(key in times for key in wanted)):
        raise ForewarnError(
            f"{path} lists none of the data's shots. It has {listed((it for _, it in times), 3)}, "
            f"and the data has {listed(shots, 3)}. Write the ids alike."
        )
    absent = len(wanted) - found
    note = f"Shots taken as stable, as {path.name} does not list them: {absent:,}."
    return np.array([times.get(key, np.nan) for key in wanted]), [note] if absent else []


def _entries(table: Table, layout: Layout) -> list[tuple[str, str, float]]:
    places = require_columns(table, ("shot", MOMENT), layout)
    machine = machine_column(places)
    shot, moment, *others = whole_columns(
        table, [places[name] for name in ("shot", MOMENT, machine) if name]
    )
    shots = cells.texts(shot, f"{table.name}: column shot")
    machines = cells.texts(others[0], table.name) if others else [""] * len(shots)
    times, text = cells.numbers(moment, table.decimal_comma)
    if text is not None:
        row = int(text.argmax())
        raise ForewarnError(
            f"{table.name}: for shot {shots[row]}, {MOMENT} {cells.not_a_number(moment[row])}"
        )
    times = cells.without_codes(times.astype(np.float64), layout.missing_values)
    times[np.isinf(times)] = np.nan
    unit = time_unit(table, places[MOMENT], layout.time_unit)
    times = seconds(times, replace(layout, time_unit=unit))
    return [entry for entry in zip(machines, shots, times.tolist(), strict=True) if entry[1]]
