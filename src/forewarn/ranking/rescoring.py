"""Scoring a registered version on validation shots other than its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import yaml

from forewarn.episodes import Episodes
from forewarn.errors import FitError, ForewarnError, listed
from forewarn.jobs.datasets import cached_preparation, located
from forewarn.jobs.provenance import VALIDATION, validation_key
from forewarn.learning.evaluate import evaluate, scoring_of
from forewarn.predictor.clock import Clocking
from forewarn.predictor.slices import read_slices
from forewarn.predictor.storage import load_predictor
from forewarn.preparation.prepare import open_dataset
from forewarn.scoring.records import Records
from forewarn.settings.compose import stored_config
from forewarn.settings.config import Config
from forewarn.settings.dataset import Dataset
from forewarn.tracking.registry import PREDICTOR, Job


class NotComparable(Exception):
    """Why a version cannot be scored on these shots."""


@dataclass(frozen=True)
class ValidationSet:
    """The validation shots that every version is scored on."""

    config: Config
    key: str
    ids: list[str]
    tags: dict[str, str]  # as a run on them has
    clocked: dict[str, Episodes] = field(default_factory=dict)  # on the latest clock

    @cached_property
    def dataset(self) -> Dataset:
        config, origin = located(self.config)
        before = (self.tags["data.md5"], self.tags.get("data.runs_md5", ""))
        if (origin.digest, origin.runs_digest) != before:
            raise ForewarnError(
                f"{origin.path} has changed since the newest run, whose md5 was {before[0]}. "
                "Restore it (dvc checkout), or compare on today's data by adding "
                f"dataset.path={origin.path} to this command."
            )
        return config.dataset

    def slices(self, clocking: Clocking) -> Episodes:
        if repr(clocking) not in self.clocked:
            source = open_dataset(self.dataset, clocking.columns)
            if missing := sorted(set(clocking.columns) - set(source.columns)):
                raise NotComparable(f"the data lacks its signals {listed(missing)}")
            self.clocked.clear()
            self.clocked[repr(clocking)] = read_slices(source, clocking, set(self.ids))
        return self.clocked[repr(clocking)]


def config_of(job: Job, overrides: Sequence[str] = ()) -> Config:
    with job.artifact("config.yaml") as path:
        return stored_config(yaml.safe_load(path.read_bytes()), overrides)


def validation_set_of(job: Job, overrides: Sequence[str]) -> ValidationSet:
    config = config_of(job, overrides)
    if not overrides:
        ids = job.read_json("data/split.json")["val"]
        return ValidationSet(config, job.tags[VALIDATION], ids, job.tags)
    config, origin = located(config)
    ids = cached_preparation(config, origin).split(config)["val"].ids.tolist()
    tags = {"data.md5": str(origin.digest), "data.runs_md5": origin.runs_digest}
    tags["simulated"] = str(origin.simulated)
    return ValidationSet(config, validation_key(config, origin, ids), ids, tags)


def rescored(job: Job, shots: ValidationSet) -> Records:
    with job.artifact(PREDICTOR) as folder:
        predictor = load_predictor(folder)
    slices = shots.slices(predictor.chain.clocking)
    if not len(slices.time):
        raise NotComparable("its gate arms none of the validation shots")
    if len(empty := np.array(slices.signals)[np.isnan(slices.values).all(axis=0)]):
        raise NotComparable(f"the data lacks its signals {listed(empty)}")
    scoring = scoring_of(shots.config)
    try:
        records = evaluate(predictor.chain, slices, scoring).records
    except FitError as error:
        raise NotComparable("its outputs on the validation shots are not finite") from error
    if predictor.about["rmst_limit"] != scoring.rmst_limit:
        return replace(records, rmst_error=np.full(len(records.ids), np.nan))
    return records
