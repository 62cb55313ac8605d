"""Registered versions and their aliases, and reading back what jobs logged."""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from forewarn.errors import ForewarnError, listed
from forewarn.tracking.runs import RunLog, every_page, existing_is_fine, one_at_a_time, search_runs

JOB = "forewarn.job"
MODEL = "model"  # the folder among a run's artifacts
PREDICTOR = f"{MODEL}/data/predictor"
# Forewarn itself is left out: no package index has it, and the name could be a stranger's there.
REQUIREMENTS = ("numpy", "onnxruntime", "pandas", "pyarrow", "scipy", "tqdm")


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
    """The last step of a job, and a single write: a job with a version has logged everything."""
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
    """None, if the run is gone: a version outlives it."""
    try:
        metrics = client.get_run(run_id).data.metrics
    except MlflowException:
        return {}
    return {k: v for k, v in metrics.items() if not k.startswith(("loss/", "fit_seconds"))}


def dataset_names(client: MlflowClient) -> list[str]:
    """The experiments that hold jobs."""
    return sorted(
        experiment.name
        for experiment in every_page(client.search_experiments)
        if client.search_runs([experiment.experiment_id], f"tags.`{JOB}` != ''", max_results=1)
    )


def newest_experiment(client: MlflowClient) -> str | None:
    """The id of the one with the latest run."""
    experiments = [found.experiment_id for found in every_page(client.search_experiments)]
    latest = client.search_runs(experiments, max_results=1)
    return latest[0].info.experiment_id if latest else None


def jobs_of(client: MlflowClient, dataset: str) -> list[Job]:
    """Newest first, finished or not."""
    experiment = client.get_experiment_by_name(dataset)
    runs = (
        search_runs(client, [experiment.experiment_id], f"tags.`{JOB}` != ''") if experiment else []
    )
    if not runs:
        known = dataset_names(client)
        remedy = f"Choose one of: {listed(known)}." if known else "Train first."
        raise ForewarnError(f"There are no runs of dataset '{dataset}'. {remedy}")
    found = every_page(client.search_model_versions, f"name = '{dataset}'")
    aliases = aliases_of(client, dataset) if found else {}
    versions: list[tuple[int | None, str]] = [(int(it.version), it.run_id) for it in found]
    return [
        _job(
            client, dataset, run, number, tuple(a for a, held in aliases.items() if held == number)
        )
        for run in runs
        for number in [number for number, owner in versions if owner == run.info.run_id] or [None]
    ]


def aliases_of(client: MlflowClient, dataset: str) -> dict[str, int]:
    aliases = client.get_registered_model(dataset).aliases
    return {alias: int(aliases[alias]) for alias in sorted(aliases)}


def alias_history(client: MlflowClient, dataset: str, alias: str) -> list[int]:
    """The versions that held the alias, oldest first, ending with today's holder, if any.

    A holder that a person set in the MLflow UI counts like any other.
    """
    model = client.get_registered_model(dataset)
    history = json.loads(model.tags.get(f"history.{alias}", "[]"))
    if alias in model.aliases and history[-1:] != [int(model.aliases[alias])]:
        history.append(int(model.aliases[alias]))
    return history


def move_alias(
    client: MlflowClient, dataset: str, alias: str, history: list[int], why: str
) -> None:
    """Give the alias to the last version of `history`."""
    client.set_model_version_tag(dataset, str(history[-1]), f"promoted.{alias}", why)
    client.set_registered_model_alias(dataset, alias, str(history[-1]))
    client.set_registered_model_tag(dataset, f"history.{alias}", json.dumps(history[-200:]))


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
                f"Cannot fetch {uri}: {error.message} `forewarn leaderboard` shows the versions "
                "and aliases, and `forewarn promote` sets them."
            ) from error
        found = sorted(Path(folder).rglob("predictor.json"))
        yield found[0].parent if found else Path(folder)


def _job(
    client: MlflowClient, dataset: str, run: Run, version: int | None, aliases: tuple[str, ...] = ()
) -> Job:
    info, data = run.info, run.data
    logged = (data.params, data.metrics, data.tags)
    return Job(
        client, dataset, info.run_id, info.status, info.start_time, *logged,
        version, aliases, info.artifact_uri,
    )  # fmt: skip
