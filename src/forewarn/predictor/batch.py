"""Predicting whole files."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from forewarn.data.clock import Clocking, clock_shots
from forewarn.data.prepare_logs import read_each
from forewarn.data.read.layout import Layout
from forewarn.data.read.logs import Logs, open_logs
from forewarn.data.read.runs import Run, read_runs
from forewarn.data.read.shot_table import read_shots
from forewarn.data.read.timestamps import as_text
from forewarn.data.shots import Shots, concatenate
from forewarn.errors import ForewarnError, listed
from forewarn.predictor.chain import Chain, first_alarms
from forewarn.predictor.readout import AnomalyReadout

LONGEST_PAUSE = 600  # s without readings that end a run, where no table says so

log = logging.getLogger(__name__)


def read_raw(
    clocking: Clocking, data: pd.DataFrame | Path | str, layout: Layout, runs: Path | str | None
) -> Iterator[Shots]:
    """The predictor's columns: all shots at once, or one run at a time. No label is read."""
    if not isinstance(data, pd.DataFrame | Path | str):
        raise ForewarnError(
            f"predict takes a pandas DataFrame or a path, not {type(data).__name__}."
        )
    source = Path(data) if isinstance(data, str) else data
    if clocking.longest_fill is None:
        table = read_shots(source, layout, clocking.columns, labelled=False)
        _require(clocking, table.shots.signals, table.notes)
        yield table.shots
    else:
        logs = open_logs(source, layout, skip=[Path(runs)] if runs else [])
        _require(clocking, logs.channels, logs.notes)
        spans = read_runs(Path(runs), layout) if runs else _between_pauses(logs, clocking)
        yield from read_each(
            logs, [Run(it.name, it.start, it.end) for it in spans], clocking.columns
        )


def read_slices(
    clocking: Clocking, data: pd.DataFrame | Path | str, layout: Layout, runs: Path | str | None
) -> Shots:
    slices = concatenate(
        [clock_shots(raw, clocking) for raw in read_raw(clocking, data, layout, runs)]
    )
    if len(unarmed := slices.ids[slices.lengths == 0]):
        log.warning("Never armed, so not predicted: %s.", listed(unarmed))
    armed = slices.lengths > 0
    dead = np.isnan(np.fmax.reduceat(slices.values, slices.offsets[:-1][armed]))
    if (some := dead.any(axis=1)).any():
        signals, shots = np.array(slices.signals)[dead.any(axis=0)], slices.ids[armed][some]
        log.warning("Predicted with no reading of %s, in: %s.", listed(signals), listed(shots))
    return slices


def predictions(chain: Chain, threshold: float, slices: Shots) -> pd.DataFrame:
    state = chain.state(slices) if len(slices.time) else np.empty((0, 0))
    risk = chain.risk(slices, state) if len(state) else np.empty(0)
    first, shot = first_alarms(slices, risk, threshold), slices.shot_of_row
    alarm = np.arange(len(risk)) >= first[shot]
    columns = {"shot": _numbers_if_possible(slices.ids)[shot], "time": slices.time, "risk": risk}
    columns |= {"rmst": chain.rmst(state), "alarm": alarm}
    if isinstance(chain.readout, AnomalyReadout):
        drivers = [
            " ".join(chain.readout.drivers(state[row])) if row < len(risk) else "" for row in first
        ]
        columns["drivers"] = np.where(alarm, np.array(drivers, dtype=object)[shot], "")
    return pd.DataFrame(columns)


def _require(clocking: Clocking, found: tuple[str, ...], notes: list[str]) -> None:
    if missing := sorted(set(clocking.columns) - set(found)):
        raise ForewarnError(
            f"The data lacks {listed(missing)}, which this predictor needs. Add it, or name the "
            f"column that holds it with --column {missing[0]}=NAME."
        )
    for note in notes:
        log.warning("%s", note)


def _between_pauses(logs: Logs, clocking: Clocking) -> list[Run]:
    # A few channels from all over the machine, in case one is down.
    time, _ = logs.read(*logs.span, clocking.columns[:: len(clocking.columns) // 8 + 1])
    pauses = np.flatnonzero(np.diff(time) > max(LONGEST_PAUSE, 10 * clocking.tick)) + 1
    return [
        Run(as_text(part[0]), part[0], part[-1]) for part in np.split(time, pauses) if len(part)
    ]


def _numbers_if_possible(ids: np.ndarray) -> np.ndarray:
    """Shot numbers go out as they came in, so that results join with the user's tables."""
    plain = all(len(name) < 19 and name.isdecimal() and str(int(name)) == name for name in ids)
    return ids.astype(np.int64 if plain else object)
