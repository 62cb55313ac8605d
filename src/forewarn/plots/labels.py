"""Plasma currents, with the labels that were found in them."""

import math
import textwrap
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from forewarn.episodes import Episodes
from forewarn.plots.style import COLOURS, panels, time_unit

if TYPE_CHECKING:
    import pandas as pd


def labelled_currents(currents: Episodes, shots: "pd.DataFrame") -> Figure:
    """`shots` has the rows of the labelling's table for these `currents`."""
    columns = min(len(currents), 3)
    rows = math.ceil(len(currents) / columns)
    figure, grid = panels(rows, columns, (max(3.8 * columns, 5.2), 2.3 * rows + 0.7))
    marks = {"quench_time": ("--", "disruption found"), "given_time": (":", "disruption given")}
    marks = {name: mark for name, mark in marks.items() if name in shots}
    for axes, span, shot in zip(grid, currents.spans(), shots.to_dict("records"), strict=False):
        time = currents.time[span]
        unit = time_unit(time[-1] - time[0])
        dots = "." if len(time) < 300 else ""
        axes.plot(time / unit.seconds, currents.column("ip")[span], f"{dots}-", lw=0.8, ms=3)
        kept = (shot[name] / unit.seconds for name in ("kept_from", "kept_to"))
        axes.axvspan(*kept, color=COLOURS[2], alpha=0.15, lw=0)
        for name, (style, _) in marks.items():
            axes.axvline(shot[name] / unit.seconds, color=COLOURS[1], ls=style, lw=1)
        doubt = textwrap.fill(shot["doubt"], 52)
        axes.set_title(f"Shot {shot['shot']}, quench: {shot['quench']}\n{doubt}".strip(), size=8)
        axes.set(xlabel=f"Time ({unit.name})", ylabel="ip")
    for axes in grid[len(currents) :]:
        axes.remove()
    lines = [Line2D([], [], color=COLOURS[1], ls=ls, label=text) for ls, text in marks.values()]
    handles = [Patch(color=COLOURS[2], alpha=0.15, label="rows kept"), *lines]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure
