"""What identifies a job, and what leads from its run back to its data, settings and code."""

import subprocess
import uuid
from collections.abc import Callable
from dataclasses import asdict, fields
from importlib.metadata import version
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any

from forewarn.jobs.datasets import data_key
from forewarn.learning.evaluate import objective_of
from forewarn.preparation.prepared import Origin
from forewarn.settings.config import Config, as_plain
from forewarn.sources.layout import Layout
from forewarn.tracking.runs import RunLog
from forewarn.workspace import fingerprint, source_fingerprint

VALIDATION = "forewarn.validation"
TRAINING = "forewarn.training"
PARAMS: dict[str, Callable[[Config], object]] = {
    "dataset": attrgetter("dataset.name"),
    "model": attrgetter("model.name"),
    "metric": lambda config: objective_of(config).name,
    "protocol": attrgetter("protocol.name"),
    "signals": attrgetter("signals.name"),
    "backend": attrgetter("model.backend"),
    "features": attrgetter("model.features"),
    "split": attrgetter("split.method"),
    **{key: attrgetter(key) for key in ("split.seed", "seed", "fpr_cutoff", "tune.trials")},
}


def keys(config: Config, origin: Origin) -> tuple[str, str]:
    """The study's key, of all that shapes a trial, and the job's, of all that shapes its result."""
    settings = as_plain(config)
    settings |= {
        "dataset": data_key(config.dataset, origin),
        "metric": asdict(objective_of(config)),
    }
    tune, alarm, actions = map(settings.pop, ("tune", "alarm", "actions"))
    del settings["metrics_file"], settings["usual_times"]
    code = (source_fingerprint(), _code_of(config.model.target))
    # A detector's fit leaves the validation runs alone where they must set its threshold.
    apart = config.learns_from_references and config.alarm.is_requested
    study = fingerprint(settings, alarm["holds"], apart, tune["trials"] > 0, code)
    return study, fingerprint(study, tune["trials"], alarm, actions)


def validation_key(config: Config, origin: Origin, ids: list[str]) -> str:
    """Equal for two jobs whose validation scores describe the same shots in the same way."""
    dataset = config.dataset
    names = [*(field.name for field in fields(Layout)), "fault_margin", "rmst_limit", "rmst_window"]
    reading = {name: getattr(dataset, name) for name in names if name != "disruptions"}
    rows = config.split.seed if config.splits_rows else None
    return fingerprint(origin.digest, origin.runs_digest, reading, config.protocol.name, rows, ids)


def run_name(config: Config) -> str:
    extras = [config.model.backend, config.signals.name, config.protocol.name]
    unusual = [word for word in extras if word not in ("native", "all", "causal")]
    return " ".join([config.model.name, objective_of(config).name, *unusual])


def log_inputs(
    run: RunLog, config: Config, origin: Origin, ids: dict[str, list[str]], trials: int
) -> None:
    """With no event to tune on, `trials` is 0 whatever the settings ask."""
    dataset = config.dataset
    tags = {
        "simulated": origin.simulated,
        "data.path": dataset.path,
        "data.md5": origin.digest,
        "forewarn.version": version("forewarn"),
        "forewarn.source": source_fingerprint(),
        VALIDATION: validation_key(config, origin, ids["val"]),
        # Where runs are split by rows, each is in both parts by design.
        TRAINING: "" if config.splits_rows else fingerprint(ids["train"]),
        **({"data.runs_md5": origin.runs_digest} if origin.runs_digest else {}),
        **_commit(),
    }
    run.log(
        {name: read(config) for name, read in PARAMS.items()} | {"tune.trials": trials}, tags=tags
    )
    run.log_dataset(dataset.name, str(origin.digest), str(dataset.path))
    # A simulated dataset's settings name no path: its files are made again where they are missing.
    paths = {"path": None, "runs": None} if dataset.simulator else {}
    settings = as_plain(config)
    run.log_document(settings | {"dataset": settings["dataset"] | paths}, "config.yaml")
    run.log_document(ids, "data/split.json")


def _code_of(target: Any) -> list[str]:
    """Changes with the source of the model's package, and with an object's state."""
    if isinstance(target, str):
        package, state = target.replace(":", ".").partition(".")[0], ""
    else:
        import joblib

        kind = target if isinstance(target, type) else type(target)
        package = kind.__module__.partition(".")[0]
        if package == "__main__" or "<locals>" in kind.__qualname__:
            return [uuid.uuid4().hex]  # as in a notebook, whose edits cannot be seen
        state = joblib.hash(target)
    found = find_spec(package) if package.isidentifier() else None
    places = (found.submodule_search_locations or [found.origin or ""]) if found else []
    return [state, *(source_fingerprint(Path(place)) for place in places if place)]


def _commit() -> dict[str, str]:
    """Of the checkout that the package runs from, if it does."""
    checkout = Path(__file__).parents[3]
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
