"""From a dataset's settings to its files and their hashes, and to its cached slices."""

import json
import logging
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError
from forewarn.jobs.open_data import with_tidy_file
from forewarn.jobs.simulated import is_simulated, simulate
from forewarn.predictor.storage import clocking_from
from forewarn.preparation.prepare import open_for, prepare
from forewarn.preparation.prepared import Origin, Prepared
from forewarn.settings.config import Config
from forewarn.settings.dataset import Dataset
from forewarn.sources.files import digest, require
from forewarn.workspace import (
    fingerprint,
    own_folder,
    read_arrays,
    source_fingerprint,
    whole_or_nothing,
)

CACHED_DATASETS = 8

log = logging.getLogger(__name__)


def located(config: Config) -> tuple[Config, Origin]:
    """The settings with the paths of the files, which are made if they are a simulator's."""
    dataset = config.dataset
    dataset = simulate(dataset) if dataset.simulator and not dataset.path else dataset
    dataset = with_tidy_file(dataset)
    return replace(config, dataset=dataset), origin_of(dataset)


def origin_of(dataset: Dataset) -> Origin:
    digests = {}
    labels = "runs" if dataset.is_logs else "disruptions"
    for key, path in {"path": dataset.path, labels: dataset.labels_path}.items():
        try:
            if path:
                require(Path(path))
        except ForewarnError as error:
            if "dvc pull" in str(error):
                raise
            raise ForewarnError(f"{error} Put the data there, or set dataset.{key}.") from error
        digests[key] = digest(Path(path)) if path else ""
    return Origin(dataset.path, digests["path"] or None, digests[labels], is_simulated(dataset))


def require_unchanged(dataset: Dataset, origin: Origin) -> None:
    """Call this after reading: only then is `origin` known to name what was read."""
    now = origin_of(dataset)
    if (now.digest, now.runs_digest) != (origin.digest, origin.runs_digest):
        changed = dataset.path if now.digest != origin.digest else dataset.labels_path
        raise ForewarnError(
            f"{changed} changed while it was being read. Run this again once nothing writes to it, "
            "or use a copy."
        )


def data_key(dataset: Dataset, origin: Origin) -> str:
    """The content and how it is read, wherever the files lie."""
    files = {"path": origin.digest, "runs": origin.runs_digest, "disruptions": ""}
    return fingerprint(asdict(dataset) | files)


def cached_preparation(config: Config, origin: Origin) -> Prepared:
    """Of a located dataset. Jobs share it unless they would prepare the data differently."""
    model = config.model
    asked = [asdict(part) for part in (config.protocol, config.signals, config.split)]
    needs = (model.reads_magnets, model.slowdown, config.learns_from_references)
    key = fingerprint(data_key(config.dataset, origin), asked, needs, source_fingerprint())
    path = own_folder("prepared") / f"{key}.npz"
    with FileLock(own_folder("locks") / key):
        try:
            return _load(path)
        except FileNotFoundError:
            pass
        except (ValueError, KeyError, TypeError):
            log.warning("The cached %s is damaged, and is made again.", path)
        source = open_for(config)
        log.info("Preparing %s", origin.path)
        prepared = prepare(source, config)
        require_unchanged(config.dataset, origin)
        with whole_or_nothing(path) as partial:
            _save(prepared, partial)
        _trim(path.parent)
    return prepared


def _save(prepared: Prepared, path: Path) -> None:
    about = json.dumps({"clocking": asdict(prepared.clocking), "account": prepared.account})
    with path.open("wb") as file:
        np.savez(file, about=about, parts=prepared.parts, **vars(prepared.slices))


def _load(path: Path) -> Prepared:
    arrays = read_arrays(path)
    about, parts = json.loads(arrays.pop("about").item()), arrays.pop("parts")
    slices = Episodes(**{**arrays, "signals": tuple(arrays["signals"].tolist())})
    return Prepared(slices, parts, clocking_from(about["clocking"]), about["account"])


def _trim(cache: Path) -> None:
    with FileLock(own_folder("locks") / "cache"):
        files = sorted(cache.glob("[!.]*.npz"), key=lambda file: file.stat().st_mtime)
        for file in files[:-CACHED_DATASETS]:
            file.unlink()
