"""Writing runs, and marking those whose process died."""

import getpass
import json
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from forewarn.errors import ForewarnError
from forewarn.presence import ended_workers, forget
from forewarn.tracking.locations import experiment_location
from forewarn.workspace import own_folder

PARENT = "mlflow.parentRunId"
WORKER = "forewarn.worker"
STUDY = "forewarn.study"
TRIAL = "forewarn.trial"


@dataclass(frozen=True)
class RunLog:
    client: MlflowClient
    id: str
    experiment: str

    def log(
        self,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, float] | None = None,
        curves: Mapping[str, Sequence[float]] | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        """One batch. MLflow would store an infinite score as a huge one, so those stay out."""
        now = int(time.time() * 1000)
        series = {**{name: [value] for name, value in (metrics or {}).items()}, **(curves or {})}
        self.client.log_batch(
            self.id,
            metrics=[
                Metric(name, float(value), now, step)
                for name, values in series.items()
                for step, value in enumerate(values)
                if math.isfinite(value)
            ],
            params=[Param(name, str(value)[:6000]) for name, value in (params or {}).items()],
            tags=[RunTag(name, str(value)[:5000]) for name, value in (tags or {}).items()],
        )

    def log_dataset(self, name: str, digest: str, path: str) -> None:
        dataset = Dataset(name, digest, "local", json.dumps({"uri": path}))
        with one_at_a_time():
            self.client.log_inputs(self.id, [DatasetInput(dataset, [])])

    def log_folder(self, folder: Path) -> None:
        self.client.log_artifacts(self.id, str(folder))

    def log_document(self, content: dict[str, Any], name: str) -> None:
        """As JSON or YAML, by the name's ending."""
        self.client.log_dict(self.id, content, name)

    def adopt_trials(self, study: str) -> set[int]:
        """Take over the trials that an unfinished run of the same study logged."""
        runs = search_runs(self.client, [self.experiment], f"tags.`{STUDY}` = '{study}'")
        finished = {run.info.run_id for run in runs if run.info.status == "FINISHED"}
        adopted = set()
        for run in runs:
            tags = run.data.tags
            # A half-written trial stays under its killed run: not every user may delete one.
            is_whole = run.info.status in ("FINISHED", "FAILED")
            if TRIAL in tags and is_whole and tags[PARENT] not in finished:
                self.client.set_tag(run.info.run_id, PARENT, self.id)
                adopted.add(int(tags[TRIAL]))
        return adopted

    @contextmanager
    def trial(self, study: str, number: int, worker: str, failed: bool) -> Iterator["RunLog"]:
        tags = {PARENT: self.id, STUDY: study, TRIAL: str(number), WORKER: worker}
        run = self.client.create_run(self.experiment, tags=tags, run_name=f"trial {number}")
        yield RunLog(self.client, run.info.run_id, self.experiment)
        self.client.set_terminated(run.info.run_id, "FAILED" if failed else "FINISHED")


@contextmanager
def job_run(
    client: MlflowClient, experiment: str, name: str, tags: Mapping[str, str]
) -> Iterator[RunLog]:
    """A top-level run that ends as FINISHED, FAILED or KILLED."""
    experiment_id = _experiment(client, experiment)
    tags = {"mlflow.user": getpass.getuser(), **tags}
    run = RunLog(
        client, client.create_run(experiment_id, None, tags, name).info.run_id, experiment_id
    )
    try:
        yield run
    except BaseException as error:
        with suppress(Exception):  # the store may be what failed; the next start marks the run
            run.log(tags={"forewarn.error": str(error) or "interrupted"})
            client.set_terminated(run.id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    client.set_terminated(run.id)


def mark_orphans(client: MlflowClient) -> None:
    """Mark as killed the runs whose worker, from this workspace, is gone."""
    if not (workers := ended_workers()):
        return
    experiments = [found.experiment_id for found in every_page(client.search_experiments)]
    for run in search_runs(client, experiments, "attributes.status = 'RUNNING'"):
        if run.data.tags.get(WORKER) in workers:
            client.set_terminated(run.info.run_id, "KILLED")
    for worker in workers:
        forget(worker)


def search_runs(client: MlflowClient, experiments: list[str], condition: str) -> list[Run]:
    """Newest first."""
    return every_page(client.search_runs, experiments, condition)


def every_page(search: Callable[..., Any], *arguments: Any) -> list[Any]:
    found = page = search(*arguments)
    while page.token:
        page = search(*arguments, page_token=page.token)
        found = [*found, *page]
    return list(found)


def _experiment(client: MlflowClient, name: str) -> str:
    if client.get_experiment_by_name(name) is None:
        with existing_is_fine():
            tags = {"mlflow.experimentKind": "custom_model_development"}
            client.create_experiment(name, experiment_location(client, name), tags)
    experiment = client.get_experiment_by_name(name)
    if experiment is None or experiment.lifecycle_stage != "active":
        raise ForewarnError(
            f"The MLflow experiment {name} was deleted. Restore it with `mlflow experiments "
            "restore`, or train under another dataset.name."
        )
    return experiment.experiment_id


def one_at_a_time() -> FileLock:
    """For the writes where MLflow looks first and then inserts, so that two jobs can collide."""
    return FileLock(own_folder("locks") / "tracking")


@contextmanager
def existing_is_fine() -> Iterator[None]:
    """Jobs that start together race to create the same thing."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
