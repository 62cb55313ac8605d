"""A comparison's figures, from what its jobs logged."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from matplotlib.figure import Figure

from forewarn.durations import duration_text
from forewarn.learning.assessment.assess import RMST_EXAMPLES
from forewarn.plots.comparisons import Panel, Spread, rmst_overlays, roc_overlays, spreads
from forewarn.plots.curves import wtc_curves
from forewarn.plots.style import captioned
from forewarn.ranking.candidates import held_out_records
from forewarn.report.page import Picture
from forewarn.report.study import SIGNALS, Comparison, in_order, model_of, tuned_for
from forewarn.scoring.objective import Objective
from forewarn.scoring.scores import QUARTILES
from forewarn.tracking.registry import Job

PICKED = "Each model is shown by its job for this objective, or else by its best on validation."
TEXTS = {
    "auroc": (
        "AUROC by model",
        "As the disruption paper's Fig. 6, on the test set. Chance is what independent random "
        "risks score, which favours longer shots. A risk that drifts slowly can score near 0.5 "
        "without any skill, so a useful model must beat both.",
    ),
    "auwtc": ("AUWTC by model", "As the disruption paper's Fig. 7, on the test set."),
    "diagnostics": (
        "AUROC by set of diagnostics",
        "As the disruption paper's Fig. 8. Each job is scored at its objective's warning time. "
        "Every set holds the magnetics.",
    ),
    "rmst_traces": (
        "RMST against time",
        f"As the disruption paper's Fig. 9, on test data drawn by a hash of the ids. {PICKED}",
    ),
    "rmst_error": (
        "RMST error by model",
        "As the disruption paper's Fig. 10, on the test set. Lower is better.",
    ),
    "roc": ("ROC curves", f"On the test set. {PICKED}"),
    "wtc": ("Warning time against false alarms", f"On the test set. {PICKED}"),
}
# The logged figures that the ring paper has too.
RING_FIGURES = {
    "heat_maps": "Scaled inputs",
    "r_squared": "R² of each channel",
    "predicted_against_true": "Reconstructed against true values",
    "error_by_sample": "Error of each sample, and the thresholds",
    "threshold_roc": "Detections against the threshold",
    "first_indication": "First indication of each fault",
    "sectors_flagged": "Sectors flagged in each fault",
}


def figures(comparison: Comparison) -> Iterator[Picture]:
    """Those for which there is a result."""
    scoring, objectives = comparison.scoring, comparison.objectives
    aurocs = [objective for objective in objectives if objective.kind == "auroc"]
    names = [objective.name for objective in objectives]
    jobs = [job for own in comparison.by_model.values() for job in own]
    signals = f", signals: {comparison.signals}" * (comparison.signals != "all")
    picture = partial(_picture, comparison.caption + signals)

    def by_model(name: str, *panels: Panel) -> Iterator[Picture]:
        if shown := [panel for panel in panels if panel.spreads]:
            yield picture(name, spreads, shown, list(comparison.by_model), names)

    yield from by_model("auroc", *(_auroc_panel(jobs, it, model_of) for it in aurocs))
    measure = f"AUWTC up to {100 * scoring.cutoff:g}% false positives (ms)"
    yield from by_model("auwtc", _panel("", measure, jobs, "auwtc_ms", model_of))
    yield from _ablations(comparison, aurocs, names)
    if traces := _rmst_traces(comparison):
        yield picture("rmst_traces", rmst_overlays, traces, scoring.rmst_limit)
    errors = [
        _panel(kind.title(), f"RMST error, {kind} (s³)", jobs, f"rmst_error_{kind}", model_of)
        for kind in ("disruptive", "stable")
    ]
    yield from by_model("rmst_error", *errors)

    def records(objective: Objective) -> dict[str, Any]:
        picked = comparison.representatives(objective)
        return {
            _label(job): held_out_records(job) for job in picked if "test/auwtc_ms" in job.metrics
        }

    if curves := {it.warning_time: named for it in aurocs if (named := records(it))}:
        yield picture("roc", roc_overlays, curves, scoring.protocol)
    if named := records(Objective("auwtc")):
        yield picture("wtc", wtc_curves, named, scoring)


def ring_galleries(comparison: Comparison) -> dict[str, list[Picture]]:
    """The figures that each detector's newest job logged."""
    galleries: dict[str, list[Picture]] = {}
    for model, (job, *_) in comparison.by_model.items():
        logged = _logged(job, "plots")
        for name, title in RING_FIGURES.items():
            if f"plots/{name}.png" in logged:
                with job.artifact(f"plots/{name}.png") as path:
                    picture = Picture(f"v{job.version}-{name}", title, "", path.read_bytes())
                heading = f"Figures of {model}, version {job.version} (its newest)"
                galleries.setdefault(heading, []).append(picture)
    return galleries


def _ablations(
    comparison: Comparison, aurocs: Sequence[Objective], names: Sequence[str]
) -> Iterator[Picture]:
    for model in sorted(set(map(model_of, comparison.jobs))):
        jobs = [job for job in comparison.jobs if model_of(job) == model]
        sets = in_order((job.params["signals"] for job in jobs), SIGNALS)
        panels = [
            _auroc_panel(
                [job for job in jobs if tuned_for(job) == it], it, lambda job: job.params["signals"]
            )
            for it in aurocs
        ]
        if len(sets) > 1 and (shown := [panel for panel in panels if panel.spreads]):
            caption = f"{model} on {comparison.caption}"
            yield _picture(caption, "diagnostics", spreads, shown, sets, names, of=model)


def _auroc_panel(jobs: Sequence[Job], objective: Objective, group: Callable[[Job], str]) -> Panel:
    title = f"{duration_text(objective.warning_time)} of warning"
    return _panel(title, "AUROC", jobs, objective.name, group)


def _panel(
    title: str, measure: str, jobs: Sequence[Job], score: str, group: Callable[[Job], str]
) -> Panel:
    found = []
    for job in jobs:
        if (whole := job.metrics.get(f"test/{score}")) is not None:
            # A test set too small to resample has the score alone.
            low, median, high = (job.metrics.get(f"test/{score}/{it}", whole) for it in QUARTILES)
            found.append(Spread(group(job), job.params["metric"], low, median, high, _tuned(job)))
    chance = {job.metrics[name] for job in jobs if (name := f"chance/{score}") in job.metrics}
    return Panel(title, measure, found, sorted(chance))


def _rmst_traces(comparison: Comparison) -> dict[str, Any]:
    folder = str(PurePosixPath(RMST_EXAMPLES).parent)
    return {
        _label(job): job.read_json(RMST_EXAMPLES)
        for job in comparison.representatives(Objective("rmst"))
        if RMST_EXAMPLES in _logged(job, folder)
    }


def _logged(job: Job, folder: str) -> set[str]:
    return {file.path for file in job.client.list_artifacts(job.run_id, folder)}


def _tuned(job: Job) -> bool:
    return job.params["tune.trials"] != "0"


def _label(job: Job) -> str:
    return f"{model_of(job)} v{job.version} ({job.params['metric'] if _tuned(job) else 'untuned'})"


def _picture(
    caption: str, name: str, draw: Callable[..., Figure], *arguments: Any, of: str = ""
) -> Picture:
    figure, png, pdf = captioned(caption, draw, *arguments), io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png")
    figure.savefig(pdf, format="pdf")
    title, text = TEXTS[name]
    if of:
        name, title = f"{name}-{of.replace(' ', '-')}", f"{title}: {of}"
    return Picture(name, title, text, png.getvalue(), pdf.getvalue())
