"""Models side by side, each score with its interval."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forewarn.plots.style import COLOURS, panels

Row = Mapping[str, Any]


def model_intervals(
    scores: Sequence[Row], differences: Sequence[Row], shown: Sequence[str], models: Sequence[str]
) -> Figure:
    """For each of the `shown` scores: its values above, and the paired differences below."""
    size = (3.2 * len(shown) + 0.8, 0.56 * len(models) + 2.4)
    figure, grid = panels(2, len(shown), size, sharey=True)
    for name, above, below in zip(shown, grid, grid[len(shown) :], strict=False):
        for row in (row for row in scores if row["score"] == name):
            if row["model"] not in models:
                above.axvline(row["value"], color="grey", linestyle=":", label="chance")
                continue
            place = models.index(row["model"])
            folds = row["folds"]
            above.plot(folds, [place] * len(folds), "|", color="grey", alpha=0.6, label="one fold")
            _bar(above, place, row["value"], row, COLOURS[0], "mean and 95% interval")
        for row in differences:
            if (row["score"], row["against"]) == (name, "baseline"):
                colour, label = (1, "real difference") if row["real"] else (7, "could be luck")
                _bar(
                    below,
                    models.index(row["model"]),
                    row["difference"],
                    row,
                    COLOURS[colour],
                    label,
                )
        below.axvline(0, color="black", linewidth=0.8)
        above.set_xlabel(name)
        below.set_xlabel("less the baseline's")
    grid[0].set_yticks(range(len(models)), models)
    grid[0].set_ylim(len(models) - 0.4, -0.6)
    keys = {
        label: handle
        for axes in grid
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys))
    return figure


def _bar(axes: Axes, place: int, value: float, row: Row, colour: str, label: str) -> None:
    axes.hlines(place, row["low"], row["high"], colour, linewidth=1.6)
    axes.plot(value, place, "o", color=colour, markersize=5, label=label)
