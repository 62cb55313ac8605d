"""Scoring a registered version on validation shots other than its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import yaml

from forewarn.config import Config
from forewarn.data.clock import Clocking, clock_shots
from forewarn.data.prepare_logs import open_runs, read_each
from forewarn.data.prepare_shots import until_disruption
from forewarn.data.read.runs import Run
from forewarn.data.read.shot_table import read_shots
from forewarn.data.settings import Dataset
from forewarn.data.shots import Shots, concatenate
from forewarn.errors import FitError, ForewarnError, listed
from forewarn.predictor.storage import load_predictor
from forewarn.scoring.records import Records
from forewarn.tracking.registry import PREDICTOR, Job
from forewarn.workflows.datasets import locate, prepare, split
from forewarn.workflows.evaluate import evaluate, scoring_of
from forewarn.workflows.job.provenance import VALIDATION, validation_key
from forewarn.workflows.settings import overridden, typed_config


class Unfit(Exception):
    """Why a version cannot be scored on these shots."""


@dataclass(frozen=True)
class Yardstick:
    """The validation shots that every version is scored on."""

    config: Config
    key: str
    ids: list[str]
    tags: dict[str, str]  # as a run on them has
    clocked: dict[str, tuple[Shots, list[Run]]] = field(default_factory=dict)  # the latest

    @cached_property
    def dataset(self) -> Dataset:
        source = locate(self.config.dataset)
        if validation_key(self.config, source, self.ids) != self.key:
            raise ForewarnError(
                f"{source.dataset.path} has changed since the newest run, whose md5 was "
                f"{self.tags['data.md5']}. Restore it (dvc checkout), or compare on today's data "
                f"by adding dataset.path={source.dataset.path} to this command."
            )
        return source.dataset

    def slices(self, clocking: Clocking) -> tuple[Shots, list[Run]]:
        if repr(clocking) not in self.clocked:
            self.clocked.clear()
            self.clocked[repr(clocking)] = self._read(clocking)
        return self.clocked[repr(clocking)]

    def _read(self, clocking: Clocking) -> tuple[Shots, list[Run]]:
        dataset = self.dataset
        if dataset.kind == "logs":
            logs, runs = open_runs(dataset)
            _require(clocking, logs.channels)
            runs = [run for run in runs if run.name in self.ids]
            each = read_each(logs, runs, clocking.columns, dataset.fault_margin)
            return concatenate([clock_shots(raw, clocking) for raw in each]), runs
        raw = read_shots(Path(str(dataset.path)), dataset, clocking.columns).shots
        raw = until_disruption(raw.take(np.isin(raw.ids, self.ids)))
        _require(clocking, tuple(np.array(raw.signals)[np.isfinite(raw.values).any(axis=0)]))
        return clock_shots(raw, clocking), []


def yardstick_of(job: Job, overrides: Sequence[str]) -> Yardstick:
    with job.artifact("config.yaml") as path:
        config = typed_config(overridden(yaml.safe_load(path.read_bytes()), overrides))
    if not overrides:
        return Yardstick(
            config, job.tags[VALIDATION], job.read_json("data/split.json")["val"], job.tags
        )
    source = locate(config.dataset)
    ids = split(prepare(source, config.view).slices, config)["val"].ids.tolist()
    tags = {"simulated": str(source.simulated), "data.md5": source.digest}
    return Yardstick(config, validation_key(config, source, ids), ids, tags)


def rescored(job: Job, yardstick: Yardstick) -> Records:
    with job.artifact(PREDICTOR) as folder:
        predictor = load_predictor(folder)
    slices, runs = yardstick.slices(predictor.chain.clocking)
    if not len(slices.time):
        raise Unfit("its gate arms none of the validation shots")
    scoring = scoring_of(yardstick.config)
    try:
        records = evaluate(predictor.chain, slices, runs, scoring).records
    except FitError as error:
        raise Unfit("its outputs on the validation shots are not finite") from error
    if predictor.about["rmst_limit"] != scoring.rmst_limit:
        return replace(records, rmst_error=np.full(len(records.ids), np.nan))
    return records


def _require(clocking: Clocking, found: tuple[str, ...]) -> None:
    if missing := sorted(set(clocking.columns) - set(found)):
        raise Unfit(f"the data lacks its signals {listed(missing)}")
