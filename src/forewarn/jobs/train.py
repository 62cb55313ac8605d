"""One job: tune a model, score it, log it and register it. Run again, it does only what is left."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from matplotlib.figure import Figure

from forewarn.errors import ForewarnError
from forewarn.jobs import provenance
from forewarn.jobs.datasets import cached_preparation, located
from forewarn.jobs.finished import finished_job
from forewarn.jobs.nodes import refuse_shared_sqlite
from forewarn.jobs.outputs import check_metrics_file, refuse_inputs, write_metrics
from forewarn.jobs.registration import (
    CAVEATS,
    NOTES,
    new_artifacts,
    register_version,
    write_version,
)
from forewarn.jobs.study import SharedStudy
from forewarn.learning.learn import Problem, conclude, problem_of
from forewarn.learning.result import Result
from forewarn.learning.study import Finished
from forewarn.plots.style import save_fixed, with_caption
from forewarn.predictor.storage import save_predictor
from forewarn.preparation.prepared import Origin
from forewarn.preparation.summary import caveats
from forewarn.presence import presence
from forewarn.settings.config import Config
from forewarn.tracking import registry, runs
from forewarn.tracking.registry import Job
from forewarn.tracking.runs import RunLog
from forewarn.tracking.store import open_store
from forewarn.workspace import own_folder

# MLflow's Compare page shows only the files at the top of each run's artifacts.
COMPARED = ("roc", "wtc", "bootstrap")


def train(config: Config) -> tuple[Job, Result | None]:
    """The finished job, and its result unless another command had already finished it."""
    refuse_shared_sqlite()
    return _train(*located(config))


def tracked_result(config: Config) -> Result:
    """The same for Python's `fit`. A finished job's result is made again from its study."""
    refuse_shared_sqlite()
    config, origin = located(config)
    job, result = _train(config, origin)
    if result is None:
        problem = problem_of(cached_preparation(config, origin), config, origin)
        folder = own_folder("studies", provenance.keys(config, origin)[0])
        with presence() as worker:
            study = SharedStudy(problem.fitter, folder, worker)
            study.run("")
        result = conclude(problem, study)
    return replace(result, about=result.about | {"run_id": job.run_id, "version": job.version})


def _train(config: Config, origin: Origin) -> tuple[Job, Result | None]:
    dataset, keys = config.dataset, provenance.keys(config, origin)
    if config.metrics_file:
        refuse_inputs(Path(config.metrics_file), "metrics_file", dataset.path, dataset.labels_path)
        check_metrics_file(Path(config.metrics_file))
    job, result = finished_job(dataset.name, keys[1]), None
    if job is None:
        problem = problem_of(cached_preparation(config, origin), config, origin)
        with presence() as worker:
            result = _run(problem, origin, *keys, worker)
        job = finished_job(dataset.name, keys[1])
    if job is None:
        raise ForewarnError(
            "The job's files were logged, but cannot be read back. Check the store's artifact "
            "folder and run this again; finished trials are kept."
        )
    if config.metrics_file:
        write_metrics(job.metrics, Path(config.metrics_file))
    return job, result


def _run(
    problem: Problem, origin: Origin, study_key: str, job_key: str, worker: str
) -> Result | None:
    config, client = problem.config, open_store(create=True)
    study = SharedStudy(problem.fitter, own_folder("studies", study_key), worker)
    name = provenance.run_name(config)
    title = f"{config.dataset.name} {name}"

    # One worker owns the run. The others help with its trials, and take over if it dies.
    owner = FileLock(study.folder / "owner.lock")
    try:
        owner.acquire(timeout=0)
    except Timeout:
        study.run(f"{title} (helping)")
        owner.acquire()
    try:
        if finished_job(config.dataset.name, job_key):
            return None
        tags = {registry.JOB: job_key, runs.STUDY: study_key, runs.WORKER: worker}
        with runs.job_run(client, config.dataset.name, name, tags) as run:
            provenance.log_inputs(run, config, origin, problem.split, problem.fitter.trials)
            _tune(run, study, study_key, title)
            result = conclude(problem, study)
            _log_result(run, result, job_key)
        return result
    finally:
        owner.release()


def _tune(run: RunLog, study: SharedStudy, study_key: str, title: str) -> None:
    logged = run.adopt_trials(study_key)

    def log_new(finished: list[Finished]) -> None:
        for trial in finished if study.searches else ():
            if trial.slot not in logged:
                with run.trial(study_key, trial.slot, study.worker, bool(trial.error)) as child:
                    _log_trial(child, trial, with_scores=True)
                logged.add(trial.slot)

    study.run(title, log_new)


def _log_trial(run: RunLog, trial: Finished, with_scores: bool) -> None:
    outcome = trial.outcome
    metrics = {"fit_seconds": outcome.fit_seconds} if outcome else {}
    if outcome and with_scores:
        metrics |= {f"val/{name}": value for name, value in outcome.scores.items()}
    curves = {f"loss/{name}": values for name, values in outcome.losses.items()} if outcome else {}
    tags = {"state": trial.error or trial.state} if with_scores else {"kept_trial": str(trial.slot)}
    # MLflow refuses a second value for a name, and a model of the user's may have any key.
    params = {f"model.{k}" if k in provenance.PARAMS else k: v for k, v in trial.values.items()}
    run.log(params, metrics, curves, tags)


def _log_result(run: RunLog, result: Result, job_key: str) -> None:
    about: dict[str, Any] = result.about | {"run_id": run.id}
    with new_artifacts(run) as artifacts:
        write_version(artifacts, replace(result, about=about), result.records, result.documents)
        compared = _write_figures(result, artifacts / "plots")
        if result.baseline:
            save_predictor(result.baseline, artifacts / "baseline")

    _log_trial(run, result.trial, with_scores=False)
    about_data = caveats(result.report)
    run.log(
        metrics=result.scores, tags={NOTES: " ".join(result.notes), CAVEATS: " ".join(about_data)}
    )
    notes, title = [*result.notes, *about_data], result.figures.caption
    version = register_version(run, about, title, notes, {registry.JOB: job_key})
    # Only now is the version known.
    with new_artifacts(run) as artifacts:
        for name, figure in compared.items():
            save_fixed(
                with_caption(figure, _caption(result, f" v{version}")), artifacts / f"{name}.png"
            )


def _caption(result: Result, version: str = "") -> str:
    about = result.about
    return f"{about['model']}{version}, for {about['metric']}: {result.figures.caption}"


def _write_figures(result: Result, folder: Path) -> dict[str, Figure]:
    """Returns those that are to be compared."""
    folder.mkdir()
    compared = {}
    for name, figure in result.figures.items():
        save_fixed(with_caption(figure, _caption(result)), folder / f"{name}.png")
        if name in COMPARED:
            compared[name] = figure
    return compared
