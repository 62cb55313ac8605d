"""Writing an evaluation's table and figures, over nothing but an earlier evaluation's."""

from pathlib import Path

import pandas as pd

from forewarn.jobs.outputs import check_plot_file, refuse_foreign, write_plot
from forewarn.learning.monitoring.outcome import Checkup
from forewarn.tables import csv_table
from forewarn.workspace import whole_or_nothing

FIGURES = ("worst_misses", "worst_false_alarms", "roc", "wtc")


def write_outcomes(found: Checkup, path: Path) -> None:
    shots = found.shots
    refuse_foreign(
        path, "a table of outcomes", lambda file: list(pd.read_csv(file, nrows=0)) == list(shots)
    )
    rows = shots.astype(object).where(shots.notna(), None).to_dict("records")
    with whole_or_nothing(path) as partial:
        partial.write_text(csv_table(rows), encoding="utf-8")


def write_figures(found: Checkup, folder: Path) -> None:
    paths = {name: folder / f"{name}.png" for name in FIGURES}
    for path in paths.values():
        check_plot_file(path)
    for name, path in paths.items():
        if name in found.figures:
            write_plot(found.figures[name], path)
        else:  # an earlier evaluation's must not pass for this one's
            path.unlink(missing_ok=True)
