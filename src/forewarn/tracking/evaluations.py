"""Logging an evaluation against the version that it is of."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from mlflow import MlflowClient

from forewarn.tracking.registry import Job, jobs_of
from forewarn.tracking.runs import job_run

EVALUATED = "evaluated"  # a version's tag: the outcome of its latest evaluation
EVALUATES = "forewarn.evaluates"  # an evaluation's tag: the version


def versions_of_run(client: MlflowClient, run_id: str) -> list[Job]:
    """The registered versions of a run, if this store has any."""
    found = client.search_model_versions(f"run_id = '{run_id}'") if run_id.isalnum() else []
    return [
        job
        for name in dict.fromkeys(version.name for version in found)
        for job in jobs_of(client, name)
        if job.run_id == run_id and job.version
    ]


def log_evaluation(
    job: Job, data: Mapping[str, str], scores: Mapping[str, float], verdict: str, files: Path
) -> None:
    """As a run beside the jobs, and as a tag of the version. `data` has the file's tags."""
    name, tags = f"evaluate v{job.version} on {data['data.path']}", {EVALUATES: str(job.version)}
    with job_run(job.client, job.dataset, name, tags | dict(data)) as run:
        metrics = {f"evaluation/{score}": value for score, value in scores.items()}
        run.log(metrics=metrics, tags={"mlflow.note.content": verdict})
        run.log_folder(files)
    outcome = (
        f"{data['data.path']}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC: {verdict} Run {run.id}."
    )
    job.client.set_model_version_tag(job.dataset, str(job.version), EVALUATED, outcome)
