"""Several models side by side: the disruption paper's Figs. 6 to 10, and overlaid ROC curves.

Each has a `narrow` form for phones, with its panels one below the other.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from forewarn.durations import duration_text
from forewarn.plots.curves import draw_roc, wtc_curves
from forewarn.plots.shots import EPOCH_SECONDS
from forewarn.plots.style import COLOURS, NARROW, panels, time_unit
from forewarn.protocol import Protocol
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring

KEY = ("Colour: the job's objective.", "Points and bars: bootstrap median and quartiles")


@dataclass(frozen=True)
class Spread:
    """One job's score: the bootstrap's median and quartiles."""

    group: str  # its place along the axis
    objective: str  # its colour
    low: float
    median: float
    high: float
    tuned: bool


@dataclass(frozen=True)
class Panel:
    title: str
    measure: str
    spreads: Sequence[Spread]
    chance: Sequence[float] = ()
    baseline: Sequence[float] = ()


def spreads(
    shown: Sequence[Panel], groups: Sequence[str], objectives: Sequence[str], narrow: bool = False
) -> Figure:
    """Every group and objective keeps its place, so that a missing job shows as a gap."""
    width = NARROW if narrow else max(6.5, len(shown) * (0.5 + 0.7 * len(groups)))
    grid, height = ((len(shown), 1), 1.2 + 2.5 * len(shown)) if narrow else ((1, len(shown)), 4)
    same_measure = len({panel.measure for panel in shown}) == 1
    figure, row = panels(*grid, (width, height), sharey=same_measure)
    for axes, panel in zip(row, shown, strict=True):
        _draw_spreads(axes, panel, groups, objectives)
        if not any(it.chance for it in shown):
            _from_zero(axes, shown if same_measure else [panel])
        if axes is row[0] or narrow or not same_measure:
            axes.set_ylabel(panel.measure)
        if narrow and len(groups) > 5:
            axes.tick_params("x", labelrotation=45)
    drawn = [spread for panel in shown for spread in panel.spreads]
    keys = [
        Line2D([], [], marker="o", linestyle="", color=_colour(place), label=name)
        for place, name in enumerate(objectives)
        if any(spread.objective == name for spread in drawn)
    ]
    if not all(spread.tuned for spread in drawn):
        keys.append(Line2D([], [], marker="o", ls="", c="grey", mfc="white", label="untuned"))
    if any(panel.chance for panel in shown):
        keys.append(Line2D([], [], linestyle=":", color="grey", label="chance"))
    if any(panel.baseline for panel in shown):
        keys.append(Line2D([], [], linestyle="--", color="black", lw=1, label="baseline"))
    figure.legend(
        handles=keys,
        loc="outside lower center",
        ncols=min(len(keys), int(width / 1.2)),
        title=("\n" if narrow else " ").join(KEY),
        title_fontsize=8,
    )
    return figure


def roc_overlays(
    by_time: Mapping[float, Mapping[str, Records]], protocol: Protocol, narrow: bool = False
) -> Figure:
    rows, columns = (len(by_time), 1) if narrow else (1, len(by_time))
    figure, row = panels(rows, columns, (NARROW * columns, 5.4 * rows))
    for axes, (time, named) in zip(row, by_time.items(), strict=True):
        draw_roc(axes, {name: (records, time) for name, records in named.items()}, protocol)
        axes.set_title(f"{duration_text(time)} of warning")
        if legend := axes.get_legend():  # below, where it hides no curve
            legend.set_loc("upper center")
            legend.set_bbox_to_anchor((0.5, -0.14))
    return figure


def wtc_overlays(named: Mapping[str, Records], scoring: Scoring, narrow: bool = False) -> Figure:
    figure = wtc_curves(named, scoring)
    if narrow:
        figure.set_size_inches(NARROW, NARROW)
    return figure


def rmst_overlays(
    named: Mapping[str, Sequence[Mapping[str, Any]]],
    limit: float,
    kinds: Sequence[str],
    narrow: bool = False,
) -> Figure:
    """Each model's logged traces of the same shots: with an event first. `kinds` names the two."""
    shots = next(iter(named.values()))
    figure, grid = (
        panels(4, 1, (NARROW, 9), sharey=True) if narrow else panels(2, 2, (9, 5.6), sharey=True)
    )
    columns = (grid[:2], grid[2:]) if narrow else (grid[::2], grid[1::2])
    unit = time_unit(max(limit, 1))
    for column, kind in zip(columns, kinds, strict=True):
        members = [shot for shot in shots if shot["disruptive"] == (kind == kinds[0])]
        for axes, shot in zip(column, members, strict=False):
            origin = shot["time"][0] * (shot["time"][0] > EPOCH_SECONDS)
            lines: list[tuple[Mapping[str, Any], str, dict[str, Any]]] = [
                (trace, "rmst", {"label": name, "color": _colour(place), "linewidth": 1.1})
                for place, (name, traces) in enumerate(named.items())
                for trace in traces
                if trace["shot"] == shot["shot"]
            ]
            lines.append((shot, "ideal", {"label": "ideal", "c": "k", "ls": ":"}))
            for trace, key, style in lines:
                time = (np.array(trace["time"]) - origin) / unit.seconds
                axes.plot(time, np.array(trace[key]) / unit.seconds, **style)
            axes.set(title=f"{kind} {shot['shot']}", xlabel=f"Time ({unit.name})")
        for axes in column[len(members) :]:
            axes.set_axis_off()
    for axes in grid if narrow else grid[::2]:
        axes.set(ylabel=f"RMST ({unit.name})", ylim=(0, 1.05 * limit / unit.seconds))
    figure.legend(
        *grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=3 - narrow
    )
    return figure


def _draw_spreads(
    axes: Axes, panel: Panel, groups: Sequence[str], objectives: Sequence[str]
) -> None:
    present = [name for name in objectives if any(it.objective == name for it in panel.spreads)]
    for spread in panel.spreads:
        share = (present.index(spread.objective) + 0.5) / len(present)
        across = groups.index(spread.group) + 0.8 * (share - 0.5)
        colour = _colour(objectives.index(spread.objective))
        axes.vlines(across, spread.low, spread.high, colour, linewidth=1.4)
        fill = colour if spread.tuned else "white"
        axes.plot(across, spread.median, "o", color=colour, markerfacecolor=fill, markersize=4.5)
    for level in panel.chance:
        axes.axhline(level, color="grey", linestyle=":")
    for level in panel.baseline:
        axes.axhline(level, color="black", linestyle="--", linewidth=1)
    for edge in range(1, len(groups)):
        axes.axvline(edge - 0.5, color="#dddddd", linewidth=0.8, zorder=0)
    axes.set_xticks(range(len(groups)), [name.replace(" ", "\n") for name in groups])
    axes.set(title=panel.title, xlim=(-0.5, len(groups) - 0.5))
    axes.grid(False, axis="x")


def _from_zero(axes: Axes, shown: Sequence[Panel]) -> None:
    """Times and errors are read against zero. `shown` are the panels that share this axis."""
    highs = [it for panel in shown for it in (*panel.baseline, *(s.high for s in panel.spreads))]
    top = max(highs, default=0) or 1
    axes.set_ylim(-0.03 * top, 1.06 * top)


def _colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]
