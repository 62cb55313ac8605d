"""A comparison's figures, from what its jobs logged."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from forewarn.durations import duration_text
from forewarn.learning.assessment.assess import RMST_EXAMPLES
from forewarn.plots.comparisons import (
    Panel,
    Spread,
    rmst_overlays,
    roc_overlays,
    spreads,
    wtc_overlays,
)
from forewarn.plots.style import captioned
from forewarn.ranking.versions import Unusable, label, logged_records, reading
from forewarn.report.page import Picture
from forewarn.report.study import SIGNALS, Comparison, in_order, model_of, tuned_for
from forewarn.report.wording import MINUTE
from forewarn.scoring.objective import Objective
from forewarn.scoring.scores import QUARTILES
from forewarn.scoring.wording import for_logs
from forewarn.tracking.registry import Job

PICKED = "Each model is shown by its job for this objective, or else by its best on validation."
TEXTS = {
    "auroc": (
        "AUROC by model",
        "As the disruption paper's Fig. 6, on the test set. A dotted line is chance: what "
        "independent random risks score, which favours longer shots. A risk that drifts slowly can "
        "score near 0.5 without any skill, so a useful model must beat both.",
    ),
    "auwtc": ("AUWTC by model", "As the disruption paper's Fig. 7, on the test set."),
    "diagnostics": (
        "AUROC by set of diagnostics",
        "As the disruption paper's Fig. 8, on the test set. Each job is scored at its objective's "
        "warning time. Every set holds the magnetics.",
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
MISTAKES = {"worst_misses": "Worst misses", "worst_false_alarms": "Worst false alarms"}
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
    is_logs = comparison.config.dataset.is_logs

    def by_model(name: str, *panels: Panel) -> Iterator[Picture]:
        if shown := [panel for panel in panels if panel.spreads]:
            yield picture(name, spreads, shown, list(comparison.by_model), names)

    yield from by_model("auroc", *(_auroc_panel(jobs, it, model_of) for it in aurocs))
    unit, size = ("min", 1e3 * MINUTE) if is_logs else ("ms", 1.0)
    measure = f"AUWTC up to {100 * scoring.cutoff:g}% false positives ({unit})"
    yield from by_model("auwtc", _panel("", measure, jobs, "auwtc_ms", model_of, size))
    yield from _ablations(comparison, aurocs, names)
    kinds = {it: (for_logs(it) if is_logs else it).title() for it in ("disruptive", "stable")}
    if traces := _rmst_traces(comparison):
        yield picture(
            "rmst_traces", rmst_overlays, traces, scoring.rmst_limit, list(kinds.values())
        )
    unit, size = ("min³", MINUTE**3) if is_logs else ("s³", 1.0)
    errors = [
        _panel(
            word, f"RMST error, {word.lower()} ({unit})", jobs, f"rmst_error_{kind}", model_of, size
        )
        for kind, word in kinds.items()
    ]
    yield from by_model("rmst_error", *errors)

    def records(objective: Objective) -> dict[str, Any]:
        picked = [
            it for it in comparison.representatives(objective) if "test/auwtc_ms" in it.metrics
        ]
        named = {_label(job): comparison.test_records(job) for job in picked}
        for job in [it for it in picked if "baseline/auwtc_ms" in it.metrics][:1]:
            with suppress(Unusable):
                named["one-signal baseline"] = logged_records(job, "baseline_test")
        return named

    if curves := {it.warning_time: named for it in aurocs if (named := records(it))}:
        yield picture("roc", roc_overlays, curves, scoring.protocol)
    if named := records(Objective("auwtc")):
        yield picture("wtc", wtc_overlays, named, scoring)


def galleries(comparison: Comparison, leaders: Sequence[Job]) -> dict[str, list[Picture]]:
    """Figures that jobs logged: the worst mistakes of the `leaders`, and each detector's own."""
    found = {
        f"What {label(job)} gets most wrong on its test set": _logged(job, MISTAKES)
        for job in leaders
    }
    for model, (job, *_) in comparison.by_model.items():
        found[f"Figures of {model}, version {job.version}"] = _logged(job, RING_FIGURES)
    return {heading: pictures for heading, pictures in found.items() if pictures}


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
    title: str,
    measure: str,
    jobs: Sequence[Job],
    score: str,
    group: Callable[[Job], str],
    unit: float = 1.0,
) -> Panel:
    found = []
    for job in jobs:
        if (whole := job.metrics.get(f"test/{score}")) is not None:
            # A test set too small to resample has the score alone.
            low, median, high = (
                job.metrics.get(f"test/{score}/{it}", whole) / unit for it in QUARTILES
            )
            found.append(Spread(group(job), job.params["metric"], low, median, high, _tuned(job)))
    chance, baseline = (
        sorted({job.metrics[name] / unit for job in jobs if name in job.metrics})
        for name in (f"chance/{score}", f"baseline/{score}")
    )
    return Panel(title, measure, found, chance, baseline)


def _rmst_traces(comparison: Comparison) -> dict[str, Any]:
    found = {}
    for job in comparison.representatives(Objective("rmst")):
        with suppress(Unusable), reading(job, RMST_EXAMPLES) as path:
            found[_label(job)] = json.loads(path.read_bytes())
    return found


def _logged(job: Job, titles: dict[str, str]) -> list[Picture]:
    found = []
    with suppress(Unusable), reading(job, "plots") as folder:
        for name, title in titles.items():
            if (path := folder / f"{name}.png").exists():
                found.append(Picture(f"v{job.version}-{name}", title, "", path.read_bytes()))
    return found


def _tuned(job: Job) -> bool:
    return job.params["tune.trials"] != "0"


def _label(job: Job) -> str:
    return f"{model_of(job)} v{job.version} ({job.params['metric'] if _tuned(job) else 'untuned'})"


def _picture(
    caption: str, name: str, draw: Callable[..., Figure], *arguments: Any, of: str = ""
) -> Picture:
    figure, (png, pdf, narrow) = (
        captioned(caption, draw, *arguments),
        (io.BytesIO() for _ in range(3)),
    )
    figure.savefig(png, format="png")
    figure.savefig(pdf, format="pdf")
    captioned(caption, partial(draw, narrow=True), *arguments).savefig(narrow, format="png")
    title, text = TEXTS[name]
    if of:
        name, title = f"{name}-{of.replace(' ', '-')}", f"{title}: {of}"
    return Picture(name, title, text, png.getvalue(), pdf.getvalue(), narrow.getvalue())
