"""The scores as pictures: ROC, WTC, warning times and the bootstrap."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forewarn.arrays import Floats, Ints
from forewarn.durations import duration_text, parse_duration
from forewarn.plots.style import COLOURS, TimeUnit, logarithmic, panels, time_unit
from forewarn.protocol import Protocol
from forewarn.scoring.curves import Curve, roc, wtc
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring, can_bootstrap, once_each, resamples
from forewarn.tables import number

BANDS = "Bands: bootstrap quartiles"


def roc_curves(
    records: Records,
    scoring: Scoring,
    baseline: Records | None = None,
    chance: Mapping[float, float | None] | None = None,
) -> Figure:
    """A panel for each warning time. `chance` is the AUROC of random risks at each."""
    times = scoring.warning_times
    figure, row = panels(1, len(times), (3.5 * len(times) + 0.5, 3.8), sharey=True)
    for axes, time in zip(row, times, strict=True):
        if (area := (chance or {}).get(time)) is not None:
            rates = np.linspace(0, 1, 101)
            # The curve of peaks of independent draws, where each class has one length.
            caught = 1 - (1 - rates) ** (area / max(1 - area, 1e-9))
            axes.plot(rates, caught, "--", color="grey", lw=1, label=f"chance: AUROC {area:.3f}")
        named = {"model": records} | ({"baseline": baseline} if baseline else {})
        draw_roc(axes, {name: (it, time) for name, it in named.items()}, scoring.protocol)
        axes.set_title(f"{duration_text(time)} of warning")
        axes.label_outer()
    return figure


def draw_roc(axes: Axes, named: Mapping[str, tuple[Records, float]], protocol: Protocol) -> None:
    for name, (records, required) in named.items():
        curve = partial(roc, records, required, protocol)
        _with_band(axes, records, curve, f"{name}: AUROC {curve(once_each(records)).area():.3f}")
    axes.plot([0, 1], [0, 1], ":", color="grey", linewidth=0.8)
    axes.set(xlabel="False-positive rate", ylabel="True-positive rate", xlim=(0, 1), ylim=(0, 1.01))
    _legend(axes, "lower right")


def wtc_curves(named: Mapping[str, Records], scoring: Scoring) -> Figure:
    figure, (axes,) = panels()
    unit, of_area = time_unit(max(scoring.warning_times)), _unit_of_area(scoring)
    for name, records in named.items():
        curve = partial(wtc, records, scoring.cutoff, scoring.protocol)
        area = curve(once_each(records)).area() / of_area.seconds
        label = f"{name}: AUWTC {number(area)} {of_area.name}"
        _with_band(axes, records, curve, label, 1 / unit.seconds)
    axes.set(xlabel="False-positive rate", ylabel=f"Interquartile mean warning time ({unit.name})")
    axes.set(xlim=(0, scoring.cutoff), ylim=(0, None))
    _legend(axes, "best")
    return figure


def warning_histogram(warnings: Floats, required: float) -> Figure:
    figure, (axes,) = panels()
    unit = time_unit(required)
    caught = warnings[warnings > 0] / unit.seconds
    marker = required / unit.seconds
    bins = np.geomspace(caught.min(initial=marker) / 1.5, caught.max(initial=marker) * 1.5, 21)
    label = f"{len(caught)} with a warning ({len(warnings) - len(caught)} had none)"
    axes.hist(caught, bins.tolist(), edgecolor="white", label=label)
    axes.axvline(
        marker,
        0,
        0.82,
        color=COLOURS[1],
        linestyle="--",
        label=f"required: {duration_text(required)}",
    )
    logarithmic(axes, "x")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(
        xlabel=f"Warning time at the predictor's threshold ({unit.name})", ylabel="Test events"
    )
    axes.margins(y=0.25)
    axes.legend(loc="upper right")
    return figure


def bootstrap_spread(resampled: Mapping[str, Floats], scoring: Scoring) -> Figure:
    unit = _unit_of_area(scoring)
    resampled = {**resampled, "auwtc_ms": resampled["auwtc_ms"] / (1e3 * unit.seconds)}
    labels = {"auroc": "AUROC", "auwtc": f"AUWTC ({unit.name})", "rmst_error": "RMST error (s³)"}
    groups = {
        label: members
        for prefix, label in labels.items()
        if (
            members := {
                k[len(prefix) + 1 :]: v for k, v in resampled.items() if k.startswith(prefix)
            }
        )
    }
    widths = [len(members) + 0.3 for members in groups.values()]
    figure, row = panels(1, len(groups), (7.5, 3.4), width_ratios=widths)
    generator = np.random.default_rng(0)
    for axes, (label, members) in zip(row, groups.items(), strict=True):
        for place, values in enumerate(members.values()):
            low, median, high = np.nanpercentile(values, [25, 50, 75])
            across = place + generator.uniform(-0.2, 0.2, len(values))
            dots = axes.scatter(across, values, 7, COLOURS[0], alpha=0.5, linewidths=0)
            bar = axes.errorbar(
                place,
                median,
                [[median - low], [high - median]],
                fmt="o",
                color=COLOURS[1],
                capsize=5,
            )
        names = [
            duration_text(parse_duration(name)) if label == "AUROC" else name for name in members
        ]
        axes.set_xticks(range(len(members)), [""] if "AUWTC" in label else names)
        axes.set(ylabel=label, xlim=(-0.6, len(members) - 0.4))
    row[0].set_xlabel("Required warning time")
    handles: list[Any] = [dots, bar]
    figure.legend(
        handles,
        ["resample of the test set", "median and quartiles"],
        loc="outside lower center",
        ncols=2,
    )
    return figure


def _unit_of_area(scoring: Scoring) -> TimeUnit:
    """Milliseconds, as in the scores' names, unless warning times are in minutes."""
    unit = time_unit(max(scoring.warning_times))
    return unit if unit.name == "min" else time_unit(0)


def _with_band(
    axes: Axes, records: Records, curve: Callable[[Ints], Curve], label: str, scale: float = 1.0
) -> None:
    whole = curve(once_each(records))
    style = "steps-post" if whole.steps else "default"
    (line,) = axes.plot(
        whole.false_positive_rate, scale * whole.value, drawstyle=style, label=label
    )
    line.set(clip_on=False, zorder=3)  # a curve at zero would hide behind the axis
    if can_bootstrap(records.disruptive):
        rates = np.linspace(0, whole.false_positive_rate[-1], 401)
        drawn = [curve(counts).at(rates) for counts in resamples(records.disruptive)]
        low, high = scale * np.percentile(drawn, [25, 75], axis=0)
        axes.fill_between(rates, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def _legend(axes: Axes, place: Literal["best", "lower right"]) -> None:
    axes.legend(loc=place, title=BANDS if axes.collections else None, title_fontsize=8)
