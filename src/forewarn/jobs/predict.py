"""Running a predictor over a file, into a table and plots."""

from pathlib import Path
from urllib.parse import quote

import pandas as pd

from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError
from forewarn.jobs.frames import check_output, replace_table
from forewarn.jobs.outputs import check_plot_file, refuse_inputs, write_plot
from forewarn.predictor.batch import predictions, unlabelled_slices
from forewarn.predictor.explain import contributions
from forewarn.predictor.faults import fault_summary
from forewarn.predictor.policy import ACTIONS
from forewarn.predictor.predictor import Predictor
from forewarn.sources.files import progress
from forewarn.sources.layout import Layout

ALWAYS_WRITTEN = {"shot", "time", "risk", "rmst", "alarm"}


def predict_file(
    predictor: Predictor,
    data: Path,
    out: Path,
    layout: Layout,
    runs: Path | None,
    plots: Path | None,
) -> list[str]:
    """What to tell the user: the alarms, and then what was broken."""
    check_output(out, data, runs)
    if plots:
        refuse_inputs(plots, "--plots", data, runs)
    slices = unlabelled_slices(predictor.chain.clocking, data, layout, runs)
    if not len(slices.time):
        raise ForewarnError(
            f"Nothing to predict: {data} is {predictor.chain.clocking.never_armed}."
        )
    result = predictions(predictor.chain, predictor.policy, slices)
    if plots:
        for name in slices.ids[slices.lengths > 0].tolist():
            check_plot_file(_plot_file(plots, name))
    replace_table(result, out, "a table of predictions", ALWAYS_WRITTEN, ["drivers"])
    if plots:
        _plot_each(predictor, slices, result, plots)
    by_shot = result.groupby("shot")
    alarms = by_shot["alarm"].any()
    unit = predictor.chain.clocking.unit
    lines = [f"Wrote {out}: an alarm in {alarms.sum():,} of {len(alarms):,} {unit}s."]
    if predictor.policy.plan:
        last = by_shot["action"].last()
        counts = ", ".join(f"{action} in {(last == action).sum():,}" for action in ACTIONS)
        lines.append(f"The strongest action was {counts}.")
    broken = fault_summary(slices, predictor.chain.clocking, predictor.policy)
    if broken:
        lines.append("Broken signals:")
    elif predictor.chain.clocking.health:
        lines.append("No signal was found broken.")
    else:
        lines.append("No signal was missing. This predictor does not look for stuck ones.")
    return lines + [f"  {line}" for line in broken]


def _plot_file(folder: Path, shot: str) -> Path:
    return folder / f"{quote(shot, safe=' ')}.png"


def _plot_each(predictor: Predictor, slices: Episodes, result: pd.DataFrame, folder: Path) -> None:
    from forewarn.plots.shots import prediction
    from forewarn.plots.style import captioned

    about = predictor.about
    caption = (
        f"{about['model']}, trained on {about['dataset']}{' (simulated data)' * about['simulated']}"
    )
    for name, span in progress(
        list(zip(slices.ids.tolist(), slices.spans(), strict=True)), "Plots"
    ):
        if span.stop > span.start:
            time, risk, rmst, alarm = (
                result.iloc[span][["time", "risk", "rmst", "alarm"]].to_numpy(float).T
            )
            row = int((alarm if alarm.any() else risk).argmax())
            parts = contributions(predictor.chain, slices, span.start + row)
            traces = (time, risk, rmst)
            figure = captioned(caption, prediction, name, traces, predictor.threshold, row, parts)
            write_plot(figure, _plot_file(folder, name))
