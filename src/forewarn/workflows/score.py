"""Scoring a table of risks from any model."""

import logging
from pathlib import Path

import numpy as np

from forewarn.data.prepare_shots import until_disruption
from forewarn.data.read.layout import Layout
from forewarn.data.read.shot_table import read_shots
from forewarn.data.shots import Shots
from forewarn.errors import ForewarnError
from forewarn.scoring.records import record_highs
from forewarn.scoring.rmst import rmst_errors
from forewarn.scoring.scores import Scoring, bootstrap, quartiles, scores

log = logging.getLogger(__name__)


def score_file(path: Path, layout: Layout, scoring: Scoring) -> dict[str, float]:
    """Every score with its bootstrap quartiles. An `rmst` column, in seconds, adds its errors."""
    table = read_shots(path, layout, ["risk", "rmst"], dtype=np.float64)
    shots = until_disruption(table.shots)
    for note in table.notes:
        log.warning("%s", note)
    if late := len(table.shots.time) - len(shots.time):
        log.warning("Rows after their shot's disruption dropped: %d.", late)
    if "risk" not in shots.signals:
        raise ForewarnError(f"{path} has no risk column. Name yours with --column risk=NAME.")
    if len(set(shots.disruptive.tolist())) < 2:
        raise ForewarnError(
            f"{path} has only {'disruptive' if shots.disruptive.any() else 'stable'} shots, and "
            "scores need both. time_until_disrupt must be empty in stable shots alone."
        )
    errors = None
    if "rmst" in shots.signals and not np.isnan(shots.column("rmst")).all():
        errors = rmst_errors(shots, _complete(shots, "rmst"), scoring)
    records = record_highs(shots, _complete(shots, "risk"), errors)
    return scores(records, scoring) | quartiles(bootstrap(records, scoring))


def _complete(shots: Shots, name: str) -> np.ndarray:
    """Skipping the rows where a model failed would flatter it."""
    values = shots.column(name)
    if len(gaps := np.flatnonzero(np.isnan(values))):
        raise ForewarnError(
            f"{name} is missing or infinite in {len(gaps):,} rows, first in shot "
            f"{shots.ids[shots.shot_of_row[gaps[0]]]} at {shots.time[gaps[0]]:g} s. Fill them in, "
            "or remove the rows where the model is not armed."
        )
    return values
