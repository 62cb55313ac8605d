"""A comparison's tables, from what its jobs logged."""

import re
from collections.abc import Iterator

from forewarn.jobs.registration import NOTES
from forewarn.report.page import Table
from forewarn.report.study import (
    MODELS,
    STUDIES,
    Comparison,
    cell_of,
    in_order,
    is_simulated,
    model_of,
    tuned_for,
)
from forewarn.scoring.scores import QUARTILES
from forewarn.tables import Row
from forewarn.tracking.registry import Job

COUNTS = (
    "fault_runs",
    "runs_detected",
    "runs_flagged_before_onset",
    "runs_flagged_from_start",
    "reference_runs",
    "reference_runs_flagged",
    "fresh_runs",
    "fresh_runs_flagged",
)
RATES = (
    "first_indication_min",
    "fault_samples_flagged",
    "time_in_alarm",
    "false_alarms_a_week",
    "false_alarms_a_week/high",
)
CSV_ONLY_RATES = ("false_alarms_per_run", "false_alarms_per_hour", "reference_samples_flagged")
NAMING = ("sector_top1", "sector_top3", "magnet_top1", "magnet_top3")


def named(job: Job) -> dict[str, object]:
    model, metric, signals = cell_of(job)
    return {"version": job.version, "model": model, "objective": metric, "signals": signals}


def all_scores(comparison: Comparison) -> Table:
    names = [it.score for it in comparison.objectives if it.kind != "rmst"]
    names += ["rmst_error_disruptive", "rmst_error_stable"]
    shown = [f"{part}/{name}" for part in ("val", "test") for name in names]
    trivial = [f"{part}/{name}" for part in ("baseline", "chance") for name in names]
    shown += [name for name in trivial if any(name in job.metrics for job in comparison.jobs)]
    spreads = [f"test/{name}/{it}" for name in names for it in QUARTILES]
    rows = [
        named(job)
        | {"trials": int(job.params["tune.trials"])}
        | {name: job.metrics.get(name) for name in [*shown, *spreads, "fit_seconds"]}
        | {"run_id": job.run_id, "data_md5": job.tags["data.md5"]}
        for job in _in_paper_order(comparison)
    ]
    text = (
        "The baseline's and chance's are on the test set. The CSV adds the bootstrap's quartiles, "
        "the fit's time and the run."
    )
    hidden = [*spreads, "fit_seconds", "run_id", "data_md5"]
    return Table("scores", "Every job's scores", text, rows, hidden, folded=True)


def missing(comparison: Comparison) -> Table:
    done = set(map(cell_of, comparison.jobs))
    rows: list[Row] = []
    for study, cells in () if comparison.config.dataset.is_logs else STUDIES.items():
        absent: dict[tuple[str, str], list[str]] = {}
        for model, metric, signals in (cell for cell in cells if cell not in done):
            absent.setdefault((model, signals), []).append(metric)
        rows += [
            {"study": study, "model": model, "signals": signals, "objectives": " ".join(metrics)}
            for (model, signals), metrics in absent.items()
        ]
    counts = " ".join(
        f"The {name} study has {len(done.intersection(cells))} of its {len(cells)} jobs here."
        for name, cells in STUDIES.items()
    )
    text = (
        f"{counts} These have no finished job on this data and split. Train with experiment=STUDY."
    )
    return Table("missing", "Missing from the studies", text, rows, folded=True)


def not_shown(comparison: Comparison) -> Table:
    rows = [
        named(job) | {"simulated": is_simulated(job), "why": why}
        for job, why in comparison.not_shown
    ]
    text = "A figure holds one data version and split, and the best job of each kind."
    return Table("not_shown", "Finished jobs that are not shown", text, rows, ["simulated"])


def ring_tables(comparison: Comparison) -> Iterator[Table]:
    jobs = _in_paper_order(comparison)
    cases = [(job, *case) for job in jobs for case in _detection_cases(job)]
    rows = [
        named(job)
        | about
        | {name: _count(job.metrics.get(f"{prefix}/{name}")) for name in COUNTS}
        | {name: job.metrics.get(f"{prefix}/{name}") for name in (*RATES, *CSV_ONLY_RATES)}
        for job, prefix, about in cases
    ]
    text = (
        "An alarm before a fault's onset is not a detection. First indication is the median "
        "warning. A detector that has seen no fault is also reported on all fault runs. High is "
        "the 95% upper bound: a few quiet hours cannot show that false alarms are rare."
    )
    hidden = ["objective", "signals"]
    yield Table("detections", "Detections", text, rows, [*hidden, *CSV_ONLY_RATES])
    rows = [
        named(job)
        | about
        | {"runs_detected": _count(job.metrics[f"{prefix}/runs_detected"])}
        | {name: job.metrics[key] for name in NAMING if (key := f"{prefix}/{name}") in job.metrics}
        for job, prefix, about in cases
        if f"{prefix}/{NAMING[0]}" in job.metrics
    ]
    text = (
        "The share of detected faults whose first alarm ranks the right place first, or in three."
    )
    yield Table("naming", "Naming the fault", text, rows, hidden)
    rows = [
        named(job)
        | {name: job.metrics.get(f"test/{name}") for name in ("timing_skill", "rmst_error_stable")}
        | {"notes": job.tags.get(NOTES)}
        for job in jobs
        if "test/timing_skill" in job.metrics
    ]
    text = (
        "Skill is the share of a constant guess's RMST error that the model removes, on test "
        "fault runs. Always saying 'soon' can score well there: read it beside the error on "
        "reference runs and the traces below."
    )
    yield Table("timing", "Timing the fault", text, rows)


def _detection_cases(job: Job) -> Iterator[tuple[str, dict[str, str]]]:
    """The prefix of each set of counts among its metrics, and what the set is of."""
    for name in sorted(job.metrics):
        if found := re.fullmatch(r"(test/(\w+)/(\w+))/fault_runs", name):
            yield found[1], {"runs": "test", "error": found[2], "threshold": found[3]}
        elif (found := re.fullmatch(r"(all_faults/(\w+))/fault_runs", name)) and job.metrics[name]:
            yield found[1], {"runs": "all faults", "error": found[2], "threshold": "unsupervised"}


def _count(value: float | None) -> int | None:
    return None if value is None else round(value)


def _in_paper_order(comparison: Comparison) -> list[Job]:
    models, objectives = in_order(map(model_of, comparison.jobs), MODELS), comparison.objectives
    return sorted(
        comparison.jobs,
        key=lambda job: (
            models.index(model_of(job)),
            job.params["signals"],
            objectives.index(tuned_for(job)),
        ),
    )
