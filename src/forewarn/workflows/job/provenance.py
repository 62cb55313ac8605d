"""What identifies a job, and what leads from its run back to its data, settings and code."""

import subprocess
from dataclasses import asdict, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

from forewarn.config import Config
from forewarn.data.read.layout import Layout
from forewarn.data.shots import Shots
from forewarn.tracking.runs import RunLog
from forewarn.workflows.datasets import Source
from forewarn.workflows.evaluate import objective_of
from forewarn.workspace import fingerprint, source_fingerprint

VALIDATION = "forewarn.validation"
TRAINING = "forewarn.training"


def keys(config: Config, source: Source) -> tuple[str, str]:
    """The study's key, of all that shapes a trial, and the job's, of all that shapes its result."""
    settings = asdict(config)
    settings |= {"dataset": source.key, "metric": asdict(objective_of(config))}
    tune, alarm = settings.pop("tune"), settings.pop("alarm")
    del settings["metrics_file"]
    study = fingerprint(settings, alarm["holds"], tune["trials"] > 0, source_fingerprint())
    return study, fingerprint(study, tune["trials"], alarm)


def validation_key(config: Config, source: Source, ids: list[str]) -> str:
    """Equal for two jobs whose validation scores describe the same shots in the same way."""
    dataset = config.dataset
    names = [*(field.name for field in fields(Layout)), "fault_margin", "rmst_limit", "rmst_window"]
    reading = {name: getattr(dataset, name) for name in names}
    rows = config.split.seed if config.splits_rows else None
    return fingerprint(source.digest, source.runs_digest, reading, config.protocol, rows, ids)


def run_name(config: Config) -> str:
    extras = [config.model.backend, config.signals.name, config.protocol]
    unusual = [word for word in extras if word not in ("native", "all", "causal")]
    return " ".join([config.model.name, objective_of(config).name, *unusual])


def about(config: Config, source: Source, run_id: str) -> dict[str, Any]:
    return {
        "dataset": config.dataset.name,
        "simulated": source.simulated,
        "data_md5": source.digest,
        "model": config.model.name,
        "metric": objective_of(config).name,
        "protocol": config.protocol,
        "rmst_limit": config.dataset.rmst_limit,
        "run_id": run_id,
        "forewarn": version("forewarn"),
    }


def log_inputs(run: RunLog, config: Config, source: Source, parts: dict[str, Shots]) -> None:
    dataset, ids = source.dataset, {name: part.ids.tolist() for name, part in parts.items()}
    params = {
        "dataset": dataset.name,
        "model": config.model.name,
        "metric": objective_of(config).name,
        "protocol": config.protocol,
        "signals": config.signals.name,
        "backend": config.model.backend,
        "features": config.model.features,
        "split": config.split.method,
        "split.seed": config.split.seed,
        "seed": config.seed,
        "fpr_cutoff": config.fpr_cutoff,
        "tune.trials": config.tune.trials,
    }
    tags = {
        "simulated": source.simulated,
        "data.path": dataset.path,
        "data.md5": source.digest,
        "forewarn.version": version("forewarn"),
        "forewarn.source": source_fingerprint(),
        VALIDATION: validation_key(config, source, ids["val"]),
        # Where runs are split by rows, each is in both parts by design.
        TRAINING: "" if config.splits_rows else fingerprint(ids["train"]),
        **({"data.runs_md5": source.runs_digest} if dataset.runs else {}),
        **_commit(),
    }
    run.log(params, tags=tags)
    run.log_dataset(dataset.name, source.digest, str(dataset.path))
    run.log_document(asdict(config), "config.yaml")
    run.log_document(ids, "data/split.json")


def _commit() -> dict[str, str]:
    """Of the checkout that the package runs from, if it does."""
    checkout = Path(__file__).parents[4]
    if not (checkout / ".git").exists():
        return {}
    command = [
        "git",
        "-C",
        str(checkout),
        "describe",
        "--always",
        "--dirty",
        "--abbrev=40",
        "--exclude=*",
    ]
    try:
        found = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return {}
    commit, _, dirty = found.partition("-")
    return {"mlflow.source.git.commit": commit, "mlflow.source.git.dirty": str(bool(dirty))}
