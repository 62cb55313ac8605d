"""How a fit went, whether its probabilities hold, and which signals it leans on."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forewarn.durations import duration_text
from forewarn.plots.style import COLOURS, logarithmic, panels
from forewarn.scoring.calibration import Calibration

MOST_BARS = 16
FEWEST_SLICES = 10  # in a bin that is drawn
FLOOR = 1e-4  # of the reliability plot's axes


def loss_curves(losses: Mapping[str, Sequence[float]]) -> Figure:
    figure, (axes,) = panels()
    for name, label in {"train": "training", "val": "validation"}.items():
        axes.plot(np.arange(1, len(losses[name]) + 1), losses[name], ".-", label=label)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel="Epoch", ylabel="Mean loss of a slice")
    axes.legend()
    return figure


def reliability(found: Mapping[float, Calibration]) -> Figure:
    figure, (axes,) = panels(size=(4.8, 4.4))
    axes.plot([FLOOR, 1], [FLOOR, 1], ":", color="grey", label="calibrated")
    for horizon, result in found.items():
        shown = result.slices >= FEWEST_SLICES
        stated, observed = (np.maximum(it[shown], FLOOR) for it in (result.stated, result.observed))
        label = f"within {duration_text(horizon)}: Brier {result.brier:.2g}"
        axes.plot(stated, observed, "o-", markersize=4, label=label, clip_on=False)
    for which in "xy":
        logarithmic(axes, which)
    axes.set(xlim=(FLOOR, 1), ylim=(FLOOR, 1), xlabel="Stated probability of the event")
    axes.set_ylabel(f"Observed share of test slices (none: {FLOOR:g})")
    axes.legend(loc="upper left")
    return figure


def signal_bars(values: Mapping[str, float], measure: str) -> Figure:
    figure, (axes,) = panels(size=(5.8, 3.8))
    draw_signal_bars(axes, values, measure)
    return figure


def draw_signal_bars(axes: Axes, values: Mapping[str, float], measure: str) -> None:
    names = sorted(
        sorted(values, key=lambda name: abs(values[name]))[-MOST_BARS:], key=values.__getitem__
    )
    lengths = [values[name] for name in names]
    axes.barh(names, lengths, color=[COLOURS[0 if length >= 0 else 7] for length in lengths])
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y", visible=False)
    axes.set_xlabel(measure)
