"""Missed events and false alarms: the risk, the threshold and a few signals, against time."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forewarn.arrays import Floats
from forewarn.durations import duration_text
from forewarn.plots.shots import EPOCH_SECONDS
from forewarn.plots.style import COLOURS, NARROW, StyledFigure, time_unit

# In inches. Fixed places draw several times faster than a layout engine's.
HEADING, BLOCK, PANEL, TITLE, LEFT, RIGHT = 0.85, 2.6, 0.75, 0.25, 0.7, 0.1


class Mistake(NamedTuple):
    name: str
    time: Floats
    risk: Floats
    signals: Mapping[str, Floats]
    event_time: float
    onset: float
    alarm: int | None  # its row


def mistakes(
    shown: Sequence[Mistake], count: int, threshold: float, required: float, measure: str
) -> Figure:
    """One below the other, so that a phone can show them. `count` is of all such mistakes."""
    height = HEADING + BLOCK * len(shown)
    figure = StyledFigure((NARROW, height))
    keys: dict[str, Any] = {}
    for place, mistake in enumerate(shown):
        top = height - HEADING - BLOCK * place - TITLE
        above, below = (
            figure.add_axes(
                (LEFT / NARROW, (top - drop) / height, 1 - (LEFT + RIGHT) / NARROW, PANEL / height)
            )
            for drop in (PANEL, 2 * PANEL + 0.08)
        )
        _draw(above, below, mistake, threshold, required)
        below.set_ylabel(measure, size=8)
        keys |= dict(zip(*above.get_legend_handles_labels()[::-1], strict=True))
    kind = "false alarms" if np.isnan(shown[0].event_time) else "misses"
    figure.legend(
        list(keys.values()),
        list(keys),
        loc="upper center",
        bbox_to_anchor=(0.5, 1 - 0.33 / height),
        ncols=5,
        title=f"The worst {len(shown)} of {count:,} {kind}",
        columnspacing=0.9,
        handlelength=1.4,
        handletextpad=0.4,
    )
    return figure


def _draw(above: Axes, below: Axes, mistake: Mistake, threshold: float, required: float) -> None:
    dated = mistake.time[0] > EPOCH_SECONDS
    origin = mistake.time[0] * dated
    unit = time_unit(60 if dated else min(10 * float(np.ptp(mistake.time)), 1))
    time, event, onset = (
        (it - origin) / unit.seconds for it in (mistake.time, mistake.event_time, mistake.onset)
    )
    above.plot(time, mistake.risk, color="black", linewidth=1)
    above.axhline(threshold, color="grey", linestyle="--", linewidth=1, label="threshold")
    if (row := mistake.alarm) is not None:
        above.plot(time[row], mistake.risk[row], "o", color=COLOURS[1], ms=4, label="alarm")
    for name, values in mistake.signals.items():
        below.plot(time, values, linewidth=0.9, label=name)
    end = np.fmax(time[-1], event)
    margin = 0.02 * (end - time[0]) or 1
    for axes in (above, below):
        if not np.isnan(event):
            late = (event - required / unit.seconds, event)
            axes.axvspan(*late, color=COLOURS[1], alpha=0.15, linewidth=0, label="too late")
        if not np.isnan(onset):
            axes.axvline(onset, color="grey", linestyle=":", linewidth=1, label="onset")
        axes.set_xlim(time[0] - margin, end + margin)
        axes.locator_params(axis="y", nbins=2)
        axes.locator_params(axis="x", nbins=5)
        axes.tick_params(labelsize=8)
    above.tick_params(labelbottom=False)
    above.set_ylabel("Risk", size=8)
    above.set_title(f"{mistake.name}: {_what_happened(mistake, required)}", size=9, y=1.0)
    start = " from the run's start" * bool(dated)
    below.set_xlabel(f"Time{start} ({unit.name})", size=8, labelpad=1)
    below.legend(
        below.lines[: len(mistake.signals)],
        mistake.signals,
        loc="upper center",
        bbox_to_anchor=(0.42, -0.42),
        ncols=3 if len("".join(mistake.signals)) < 50 else 2,
        columnspacing=0.8,
        handlelength=1,
        handletextpad=0.4,
    )


def _what_happened(mistake: Mistake, required: float) -> str:
    if mistake.alarm is None:
        return "no alarm"
    if np.isnan(mistake.event_time):
        return "false alarm"
    if (alarm := mistake.time[mistake.alarm]) < mistake.onset:
        return "alarm before the onset"
    if mistake.event_time - alarm > required:
        return "alarm as the run began"
    return f"under {duration_text(required)} of warning"
