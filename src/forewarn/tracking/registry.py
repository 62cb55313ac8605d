"""Registered versions and their aliases, and reading back what jobs logged."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path

from forewarn.errors import ForewarnError, listed
from forewarn.tracking.aliases import read_aliases
from forewarn.tracking.runs import RunLog, every_page, existing_is_fine, one_at_a_time

JOB = "forewarn.job"
GONE = "GONE"  # the status of a version's run that `mlflow gc` has removed
MODEL = "model"  # the folder among a run's artifacts
PREDICTOR = f"{MODEL}/data/predictor"
# Forewarn itself is left out: no package index has it, and the name could be a stranger's there.
REQUIREMENTS = ("numpy", "onnxruntime", "pandas", "pyarrow", "scipy", "threadpoolctl", "tqdm")
IS_JOB = f"tags.`{JOB}` != ''"


@dataclass(frozen=True)
class Job:
    """A job's run, and its registered version if it got that far."""

    client: MlflowClient = field(repr=False)
    dataset: str
    run_id: str
    status: str
    started: int  # ms since 1970
    params: dict[str, str]
    metrics: dict[str, float]
    tags: dict[str, str]
    version: int | None = None
    aliases: tuple[str, ...] = ()
    artifacts: str = ""
    deleted: bool = False  # whether its run is; the version can still be loaded
    version_tags: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def artifact(self, name: str) -> Iterator[Path]:
        if Path(self.artifacts, name).exists():
            yield Path(self.artifacts, name)
            return
        with tempfile.TemporaryDirectory() as folder:
            yield Path(self.client.download_artifacts(self.run_id, name, folder))

    def read_json(self, name: str) -> Any:
        with self.artifact(name) as path:
            return json.loads(path.read_bytes())


def package_model(predictor: Path, artifacts: Path) -> None:
    """Wrap a predictor's folder as an MLflow model, which holds no pickle."""
    import mlflow.pyfunc

    mlflow.pyfunc.save_model(
        str(artifacts / MODEL),
        loader_module="forewarn.predictor.pyfunc",
        data_path=str(predictor),
        pip_requirements=[f"{name}>={installed_version(name)}" for name in REQUIREMENTS],
    )


def register(run: RunLog, name: str, tags: Mapping[str, str], description: str) -> int:
    """A single write, so a job with a version has logged all but what needs its number."""
    with existing_is_fine():
        run.client.create_registered_model(name)
    source = f"{run.client.get_run(run.id).info.artifact_uri}/{MODEL}"
    with one_at_a_time():
        created = run.client.create_model_version(
            name, source, run.id, dict(tags), None, description
        )
    return int(created.version)


def completed_job(
    client: MlflowClient, dataset: str, key: str, is_whole: Callable[[Job], bool]
) -> Job | None:
    """The job with this key, if registered. One that was killed just after is finished now."""
    for version in client.search_model_versions(f"name = '{dataset}' AND tags.`{JOB}` = '{key}'"):
        try:
            run = client.get_run(str(version.run_id))
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            continue  # a version outlives a run that `mlflow gc` removed
        job = _job(client, dataset, run, int(version.version))
        if run.info.lifecycle_stage == "active" and is_whole(job):
            if run.info.status != "FINISHED":
                client.set_terminated(run.info.run_id)
            return job
    return None


def logged_scores(client: MlflowClient, run_id: str) -> dict[str, float]:
    """Empty, if the run is gone: a version outlives it."""
    try:
        metrics = client.get_run(run_id).data.metrics
    except MlflowException:
        return {}
    return {k: v for k, v in metrics.items() if not k.startswith(("loss/", "fit_seconds"))}


def dataset_names(client: MlflowClient) -> list[str]:
    """Those with a job or a version. An experiment's name says nothing: a person may change it."""
    newest = (
        (experiment, run)
        for experiment in every_page(client.search_experiments)
        for run in client.search_runs([experiment.experiment_id], IS_JOB, max_results=1)
    )
    names = {run.data.params.get("dataset", experiment.name) for experiment, run in newest}
    names |= {
        model.name
        for model in every_page(client.search_registered_models)
        if _is_name(model.name)
        and client.search_model_versions(f"name = '{model.name}' AND tags.`{JOB}` LIKE '%'", 1)
    }
    return sorted(filter(_is_name, names))


def jobs_of(client: MlflowClient, dataset: str) -> list[Job]:
    """Newest first, finished or not. Every version is there, whatever became of its run."""
    versions, runs = [], {}
    if _is_name(dataset):
        versions = every_page(client.search_model_versions, f"name = '{dataset}'")
        runs = _runs_of(client, dataset, {version.run_id for version in versions})
    aliases = aliases_of(client, dataset) if versions else {}
    jobs = []
    for version in versions:
        number = int(version.version)
        held = tuple(alias for alias, holder in aliases.items() if holder == number)
        job = (
            _job(client, dataset, runs[version.run_id], number)
            if version.run_id in runs
            else Job(client, dataset, "", GONE, version.creation_timestamp, version.tags, {}, {})
        )
        jobs.append(replace(job, version=number, aliases=held, version_tags=version.tags))
    registered = {version.run_id for version in versions}
    others = (
        _job(client, dataset, run, None) for key, run in runs.items() if key not in registered
    )
    jobs += [job for job in others if not job.deleted]
    if not jobs:
        known = dataset_names(client)
        remedy = f"Choose one of: {listed(known)}." if known else "Train first."
        raise ForewarnError(f"There are no runs of dataset '{dataset}'. {remedy}")
    return sorted(jobs, key=lambda job: (-job.started, job.version or 0))


def aliases_of(client: MlflowClient, dataset: str) -> dict[str, int]:
    return read_aliases(client, dataset).holders


def _source_of(client: MlflowClient, uri: str) -> str:
    """MLflow would look a `models:/` URI up in its global store, which may not be this one."""
    from mlflow.store.artifact.utils.models import get_model_name_and_version

    found = get_model_name_and_version(client, uri) if uri.startswith("models:/") else ()
    return client.get_model_version_download_uri(*found) if len(found) == 2 else uri


@contextmanager
def downloaded_model(client: MlflowClient, uri: str) -> Iterator[Path]:
    """The predictor's folder behind a `models:/` or `runs:/` URI."""
    from mlflow.artifacts import download_artifacts

    store = client.tracking_uri
    with tempfile.TemporaryDirectory() as folder:
        try:
            source = _source_of(client, uri)
            download_artifacts(source, dst_path=folder, tracking_uri=store, registry_uri=store)
        except MlflowException as error:
            raise ForewarnError(
                f"Cannot fetch {uri}: {error.message.rstrip('.')}. `forewarn leaderboard` shows "
                "the versions and aliases, and `forewarn promote` sets them."
            ) from error
        found = sorted(Path(folder).rglob("predictor.json"))
        yield found[0].parent if found else Path(folder)


def _is_name(dataset: str) -> bool:
    """Whether a dataset could have this name, which is then safe in a query."""
    return bool(re.fullmatch(r"[\w-]+", dataset))


def _runs_of(client: MlflowClient, dataset: str, registered: set[str]) -> dict[str, Run]:
    """The dataset's jobs and the `registered` runs, deleted or not, in whichever experiment."""
    experiments = every_page(client.search_experiments, ViewType.ALL)
    everywhere = [experiment.experiment_id for experiment in experiments]
    named = [experiment.experiment_id for experiment in experiments if experiment.name == dataset]

    def search(places: list[str], condition: str) -> dict[str, Run]:
        found = every_page(client.search_runs, places, condition, ViewType.ALL) if places else []
        return {run.info.run_id: run for run in found}

    runs = search(everywhere, f"{IS_JOB} AND params.dataset = '{dataset}'")
    # A job that failed at once has logged no dataset.
    failed = search(named, f"{IS_JOB} AND attributes.status != 'FINISHED'")
    runs |= {key: run for key, run in failed.items() if "dataset" not in run.data.params}
    if others := [f"'{key}'" for key in registered - runs.keys() if key and _is_name(key)]:
        runs |= search(everywhere, f"attributes.run_id IN ({', '.join(others)})")
    return runs


def _job(client: MlflowClient, dataset: str, run: Run, version: int | None) -> Job:
    info, data = run.info, run.data
    logged, place = (data.params, data.metrics, data.tags), info.artifact_uri
    place = local_file_uri_to_path(place) if place.startswith("file:") else place
    return Job(
        client, dataset, info.run_id, info.status, info.start_time, *logged,
        version, (), place, info.lifecycle_stage != "active",
    )  # fmt: skip
