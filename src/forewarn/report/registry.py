"""The report's account of a whole dataset: its aliases, data versions and unfinished jobs."""

from collections.abc import Sequence
from datetime import UTC, datetime

from forewarn.durations import duration_text, parse_duration
from forewarn.ranking.candidates import held_out_records, why_ineligible
from forewarn.ranking.promote import parse_alias
from forewarn.ranking.rescoring import config_of
from forewarn.report.page import Table
from forewarn.report.study import is_simulated
from forewarn.report.tables import named
from forewarn.scoring import operating
from forewarn.tables import Row
from forewarn.tracking.registry import JOB, Job


def aliases(jobs: Sequence[Job]) -> Table:
    held = sorted(((alias, job) for job in jobs for alias in job.aliases), key=lambda it: it[0])
    rows = [
        {"alias": alias, **named(job), **_origin(job), **_operating_point(alias, job)}
        for alias, job in held
    ]
    text = (
        "Rates are at the saved threshold, on the version's own test set, with 95% bounds. An "
        "alias without a warning time is scored at the requirement's. The CSV has all digits."
    )
    hidden = ["objective", "signals", "simulated", "protocol", "threshold_rule"]
    return Table("aliases", "Aliases", text, rows, hidden)


def data_versions(jobs: Sequence[Job], shown: Sequence[Job]) -> Table:
    groups: dict[tuple[str | None, ...], list[Job]] = {}
    for job in jobs:
        if why_ineligible(job) is None:
            digests = (job.tags["data.md5"], job.tags.get("data.runs_md5"))
            how = (job.params[name] for name in ("protocol", "split", "split.seed"))
            groups.setdefault((*digests, *how), []).append(job)
    shown_runs, rows = {job.run_id for job in shown}, []
    for (_, runs_md5, _, split, seed), members in groups.items():
        report = members[0].read_json("data/report.json")
        commits = {job.tags.get("mlflow.source.git.commit", "")[:10] for job in members}
        rows.append(
            {"path": report["path"], **_origin(members[0])}
            | ({"runs_md5": runs_md5} if runs_md5 else {})
            | {"split": f"{split}, seed {seed}", f"{report['unit']}s": report["shots"]}
            | {"with_an_event": report["disruptive"], "jobs": len(members)}
            | {"jobs_shown": sum(job.run_id in shown_runs for job in members)}
            | {"commits": " ".join(sorted(commits))}
        )
    return Table("data", "Data versions", "Newest first. The md5 is also DVC's.", rows)


def unfinished(jobs: Sequence[Job]) -> Table:
    finished = {job.tags[JOB] for job in jobs if why_ineligible(job) is None}
    rows = [
        {
            "job": job.tags.get("mlflow.runName"),
            "started": f"{datetime.fromtimestamp(job.started / 1000, UTC):%Y-%m-%d %H:%M} UTC",
            "why": why,
            "error": job.tags.get("forewarn.error"),
            "finished_since": job.tags[JOB] in finished,
            "run_id": job.run_id,
        }
        for job in jobs
        if (why := why_ineligible(job))
    ]
    text = "None of their scores is shown. Repeating a command runs only what is left of it."
    return Table("unfinished", "Failed, killed and running jobs", text, rows, ["run_id"])


def _origin(job: Job) -> Row:
    protocol, digest = job.params["protocol"], job.tags["data.md5"]
    return {"simulated": is_simulated(job), "protocol": protocol, "data_md5": digest}


def _operating_point(alias: str, job: Job) -> Row:
    test, threshold = held_out_records(job), job.metrics["threshold"]
    point, parsed = job.read_json("operating_point.json"), parse_alias(alias)
    row: dict[str, object] = {
        "threshold": threshold,
        "threshold_rule": point["rule"],
        "false_positive_rate": str(operating.rates_at(test, threshold).false_positives),
    }
    if test.disruptive.any():
        required = (parsed and parsed[1].warning_time) or parse_duration(
            config_of(job).alarm.required_warning
        )
        row |= {
            "warning": duration_text(required),
            "true_positive_rate": str(operating.rates_at(test, threshold, required).true_positives),
            "requirement": f"{point['requirement']}: {point['verdict']}",
        }
    return row
