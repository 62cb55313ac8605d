"""The report's account of a whole dataset: its aliases, its data, and the jobs that it lacks."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from forewarn.durations import duration_text
from forewarn.ranking.account import plan_text, verdicts
from forewarn.ranking.goals import parse_alias
from forewarn.ranking.versions import Unusable, Version, Versions, reading
from forewarn.report.page import Table
from forewarn.report.study import is_simulated
from forewarn.report.tables import named
from forewarn.scoring import operating
from forewarn.tables import Row
from forewarn.tracking.aliases import read_aliases
from forewarn.tracking.evaluations import EVALUATED
from forewarn.tracking.registry import GONE, JOB, Job


def aliases(versions: Versions) -> Table:
    held = [(alias, job) for job in versions.jobs for alias in job.aliases]
    held.sort(key=lambda it: [part.zfill(9) for part in re.split(r"(\d+)", it[0])])  # 50 before 100
    usable = {version.job.version: version for version in versions.usable}
    troubles = {job.version: why for job, why in versions.left_out}
    rows: list[Row] = []
    state = held and read_aliases(held[0][1].client, held[0][1].dataset)
    for alias, job in held:
        row: dict[str, object] = {
            "alias": alias,
            "version": job.version,
            "model": job.params.get("model"),
            # Before the rates, or the page would have to be scrolled to see them.
            "trouble": troubles.get(job.version, "its run was deleted" * job.deleted),
            "last_evaluated": job.version_tags.get(EVALUATED),
        }
        if version := usable.get(job.version):
            row |= {**named(job), **_origin(job), **_operating_point(alias, version)}
        rows.append(row | {"reason": state and state.reason(alias, job.version_tags)})
    text = (
        "Rates are at the saved threshold, on the test set of the data that is named, with 95% "
        "bounds. An alias without a warning time is scored at the requirement's. The CSV has all "
        "digits."
    )
    hidden = ["objective", "signals", "simulated", "protocol", "threshold_rule", "data_md5"]
    return Table("aliases", "Aliases", text, rows, hidden)


def data_versions(versions: Sequence[Version], shown: Sequence[Job]) -> Table:
    groups: dict[tuple[str | None, ...], list[Job]] = {}
    for job in (version.job for version in versions if not version.is_copy):
        digests = (job.tags["data.md5"], job.tags.get("data.runs_md5"))
        how = (job.params[name] for name in ("protocol", "split", "split.seed"))
        groups.setdefault((*digests, *how), []).append(job)
    shown_runs, rows = {job.run_id for job in shown}, []
    for (_, runs_md5, _, split, seed), members in groups.items():
        commits = {job.tags.get("mlflow.source.git.commit", "")[:10] for job in members}
        rows.append(
            {"path": members[0].tags["data.path"], **_origin(members[0])}
            | ({"runs_md5": runs_md5} if runs_md5 else {})
            | {"split": f"{split}, seed {seed}", **_size(members), "jobs": len(members)}
            | {"jobs_shown": sum(job.run_id in shown_runs for job in members)}
            | {"commits": " ".join(sorted(commits))}
        )
    return Table("data", "Data versions", "Newest first. The md5 is also DVC's.", rows)


def unfinished(jobs: Sequence[Job]) -> Table:
    finished = {job.tags.get(JOB) for job in jobs if job.status == "FINISHED"}
    rows = [
        _described(job)
        | {
            "why": f"its run is {job.status.lower()}, not finished",
            "error": job.tags.get("forewarn.error"),
        }
        | {"finished_since": job.tags[JOB] in finished, "run_id": job.run_id}
        for job in jobs
        if job.status != "FINISHED" and JOB in job.tags
    ]
    text = "None of their scores is shown. Repeating a command runs only what is left of it."
    return Table("unfinished", "Failed, killed and running jobs", text, rows, ["run_id"])


def removed(versions: Versions) -> Table:
    """Registering is a job's last step, so one that finished with no version has lost it."""
    lost = [
        (job, "its version was deleted, or its registered model renamed")
        for job in versions.jobs
        if job.status == "FINISHED" and job.version is None
    ]
    lost += [(job, why) for job, why in versions.left_out if job.status in ("FINISHED", GONE)]
    rows = [_described(job) | {"version": job.version, "why": why} for job, why in lost]
    text = "These jobs finished, but none of their scores is shown."
    return Table("removed", "Deleted or damaged", text, rows)


def _described(job: Job) -> dict[str, object]:
    started = datetime.fromtimestamp(job.started / 1000, UTC)
    return {"job": job.tags.get("mlflow.runName"), "started": f"{started:%Y-%m-%d %H:%M} UTC"}


def _size(jobs: Sequence[Job]) -> dict[str, Any]:
    for job in jobs:
        with suppress(Unusable), reading(job, "data/report.json") as path:
            report = json.loads(path.read_bytes())
            return {f"{report['unit']}s": report["shots"], "with_an_event": report["disruptive"]}
    return {}


def _origin(job: Job) -> Row:
    protocol, digest = job.params["protocol"], job.tags["data.md5"]
    return {"simulated": is_simulated(job), "protocol": protocol, "data_md5": digest}


def _operating_point(alias: str, version: Version) -> Row:
    test, threshold, parsed = version.test, version.threshold, parse_alias(alias)
    required = version.warning_for(parsed and parsed[1])
    rates, tags = operating.rates_at(test, threshold, required), version.job.tags
    row: dict[str, object] = {
        "threshold": threshold,
        "rule": str(version.rule),
        "threshold_rule": version.how,
        "false_positive_rate": rates.false_positives and str(rates.false_positives),
    }
    if rates.true_positives:
        row |= {"warning": duration_text(required), "true_positive_rate": str(rates.true_positives)}
    said = ". ".join(verdicts(version, test, threshold, version.rule))
    row["requirement"] = said or "nothing to test it on"
    if version.plan:
        row["actions"] = f"{version.actions.capitalize()}. {plan_text(version.plan)}"
    return row | {"data": f"{tags['data.path']}, md5 {tags['data.md5'][:8]}"}
