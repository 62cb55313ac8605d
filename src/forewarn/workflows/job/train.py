"""One job: tune a model, score it, log it and register it. Run again, it does only what is left."""

import json
import logging
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from forewarn.config import Config
from forewarn.data.prepared import Prepared
from forewarn.data.shots import Shots
from forewarn.durations import duration_text, parse_duration
from forewarn.errors import ForewarnError, listed
from forewarn.plots.diagnostics import loss_curves
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import save_predictor
from forewarn.presence import presence
from forewarn.tracking import registry, runs
from forewarn.tracking.registry import Job
from forewarn.tracking.runs import RunLog
from forewarn.tracking.store import open_store, store_exists
from forewarn.workflows.assessment.assess import assess
from forewarn.workflows.assessment.findings import Findings
from forewarn.workflows.datasets import Source, locate, prepare, split
from forewarn.workflows.evaluate import objective_of
from forewarn.workflows.inspect import caption, caveats, data_report, leak_warnings, report_text
from forewarn.workflows.job import provenance
from forewarn.workflows.job.fitting import Fitter
from forewarn.workflows.job.search import configured_values
from forewarn.workflows.job.tune import Finished, Study
from forewarn.workspace import own_folder, whole_or_nothing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ready:
    """A job whose input has passed every check."""

    config: Config
    source: Source
    prepared: Prepared  # without its slices, which are in `parts`
    parts: dict[str, Shots]
    report: dict[str, Any]


def train(config: Config) -> tuple[Job, bool]:
    """The finished job, and whether it had been finished before."""
    source = locate(config.dataset)
    study_key, job_key = provenance.keys(config, source)
    job = _completed(config, job_key)
    found_done = job is not None
    if job is None:
        with presence() as worker:
            job = _run(_ready(config, source), study_key, job_key, worker)
    if config.metrics_file:
        scores = {k: v for k, v in sorted(job.metrics.items()) if k.startswith(("val/", "test/"))}
        with whole_or_nothing(Path(config.metrics_file)) as partial:
            partial.write_text(json.dumps(scores, indent=1))
    return job, found_done


def _completed(config: Config, job_key: str) -> Job | None:
    if not store_exists():
        return None
    client = open_store()
    runs.mark_orphans(client)
    return registry.completed_job(client, config.dataset.name, job_key)


def _ready(config: Config, source: Source) -> Ready:
    if config.model.backend == "auton":
        from forewarn.models.auton import require_library

        require_library()
    prepared = prepare(source, config.view)
    report = data_report(config, source, prepared)
    for line in (*caveats(report), *leak_warnings(report)):
        log.warning("%s", line)
    parts = split(prepared.slices, config)
    validation, required = parts["val"], objective_of(config).warning_time
    if not validation.disruptive.any():
        config = replace(config, tune=replace(config.tune, trials=0))
    elif not (validation.time_to_event > required).any():
        raise ForewarnError(
            f"No validation {config.dataset.unit} starts {duration_text(required)} before its "
            "event, so no alarm could be in time. Choose a shorter metric.warning_time."
        )
    longest = validation.time_to_end.max()
    if max(map(parse_duration, config.alarm.holds)) >= longest:
        raise ForewarnError(
            f"A time in alarm.holds is longer than any validation {config.dataset.unit} "
            f"({longest:g} s), so no alarm could fire. Give its unit, as in alarm.holds=[20ms]."
        )
    return Ready(config, source, replace(prepared, slices=validation), parts, report)


def _run(ready: Ready, study_key: str, job_key: str, worker: str) -> Job:
    config, prepared, parts = ready.config, ready.prepared, ready.parts
    fitter = Fitter(config, prepared.clocking, parts["train"], parts["val"], prepared.runs)
    values = configured_values(config.model, prepared.clocking.tick)
    client = open_store(create=True)
    study = Study(own_folder("studies", study_key), fitter, values, worker)
    name = provenance.run_name(config)
    title = f"{config.dataset.name} {name}"

    # One worker owns the run. The others help with its trials, and take over if it dies.
    owner = FileLock(study.folder / "owner.lock")
    try:
        owner.acquire(timeout=0)
    except Timeout:
        study.run(f"{title} (helping)", lambda finished: None)
        owner.acquire()
    try:
        if not (job := _completed(config, job_key)):
            tags = {registry.JOB: job_key, runs.STUDY: study_key, runs.WORKER: worker}
            with runs.job_run(client, config.dataset.name, name, tags) as run:
                provenance.log_inputs(run, config, ready.source, parts)
                _tune(run, study, study_key, title)
                _finish(run, ready, study, job_key)
            job = registry.completed_job(client, config.dataset.name, job_key)
    finally:
        owner.release()
    assert job is not None
    return job


def _tune(run: RunLog, study: Study, study_key: str, title: str) -> None:
    logged = run.adopt_trials(study_key)

    def log_new(finished: list[Finished]) -> None:
        for trial in finished if study.searches else ():
            if trial.slot not in logged:
                with run.trial(study_key, trial.slot, study.worker, bool(trial.error)) as child:
                    _log_trial(child, trial, with_scores=True)
                logged.add(trial.slot)

    study.run(title, log_new)


def _log_trial(run: RunLog, trial: Finished, with_scores: bool) -> None:
    result = trial.result
    metrics = {"fit_seconds": result.fit_seconds} if result else {}
    if result and with_scores:
        metrics |= {f"val/{name}": value for name, value in result.scores.items()}
    curves = {f"loss/{name}": values for name, values in result.losses.items()} if result else {}
    tags = {"state": trial.error or trial.state} if with_scores else {"kept_trial": str(trial.slot)}
    run.log(trial.values, metrics, curves, tags)


def _finish(run: RunLog, ready: Ready, study: Study, job_key: str) -> None:
    config, source = ready.config, ready.source
    kept, chain = study.kept()
    assert kept.result is not None
    with tempfile.TemporaryDirectory(dir=own_folder("scratch")) as scratch:
        findings = Findings(Path(scratch, "artifacts"), caption(source, config.protocol))
        findings.notes += leak_warnings(ready.report)
        if len(muted := np.array(chain.clocking.signals)[chain.scaling.muted]):
            findings.notes.append(f"Empty or constant in training, so unused: {listed(muted)}.")
        threshold, point = assess(chain, ready.parts, ready.prepared.runs, config, findings)
        if kept.result.losses["val"]:
            findings.plot("loss", loss_curves, kept.result.losses)
        findings.json("data/report.json", ready.report)
        findings.path("data/report.txt").write_text(report_text(ready.report), encoding="utf-8")
        about = provenance.about(config, source, run.id) | {"operating_point": point}
        save_predictor(Predictor(chain, threshold, about), Path(scratch, "predictor"))
        registry.package_model(Path(scratch, "predictor"), findings.folder)
        run.log_folder(findings.folder)

    _log_trial(run, kept, with_scores=False)
    verdict = [f"{point['requirement']}: {point['verdict']}."] if "verdict" in point else []
    notes = [f"Threshold: {point['rule']}.", *verdict, *findings.notes, *caveats(ready.report)]
    description = "\n\n".join([f"{findings.caption}.", *notes])
    tags = {"mlflow.note.content": description, "forewarn.notes": " ".join(findings.notes)}
    run.log(metrics=findings.metrics, tags=tags)
    tags = {name: str(about[name]) for name in ("model", "metric", "protocol", "simulated")}
    registry.register(run, config.dataset.name, tags | {registry.JOB: job_key}, description)
