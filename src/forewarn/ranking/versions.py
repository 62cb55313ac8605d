"""Reading what each registered version logged. One that is damaged is named, and stops no other."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import yaml
from tqdm import tqdm

from forewarn.durations import duration_text, parse_duration
from forewarn.jobs.provenance import TRAINING, VALIDATION
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import load_predictor
from forewarn.preparation.split import PARTS
from forewarn.protocol import PROTOCOLS, Protocol
from forewarn.ranking.goals import Goal
from forewarn.ranking.rules import EDITED, Rule, rule_of
from forewarn.scoring.costs import Costs
from forewarn.scoring.records import Records
from forewarn.settings.compose import stored_config
from forewarn.settings.config import Config
from forewarn.tracking.registry import GONE, PREDICTOR, Job

COPY_OF = "copy_of"  # a parameter of a run that gave a model a new threshold: the model's own run
TAGS = (VALIDATION, TRAINING, "data.md5", "data.path", "simulated")


class Unusable(Exception):
    """Why a version cannot be read, or cannot be scored on some shots."""


@dataclass(frozen=True, eq=False)
class Version:
    job: Job
    config: Config
    split: dict[str, list[str]]
    validation: Records  # of its own validation shots
    threshold: float  # as it would be loaded, even if a person has edited it
    rule: Rule
    how: str  # the threshold was set, in words
    clock: str  # equal where two versions have the same ticks
    plan: dict[str, Any] | None = None  # what its two actions did on its test shots, if it has them

    @property
    def actions(self) -> str:
        """In words. Equal for versions that a control system can use in the same way."""
        if not self.plan:
            return "mitigation alone"
        costs = Costs(**self.plan["costs"])
        rate = costs.disruption_rate
        return (
            f"ramp-down in {duration_text(costs.ramp_down_time)} or mitigation in "
            f"{duration_text(costs.mitigation_time)} (costs {costs.ramp_down:g}, "
            f"{costs.mitigation:g} and {costs.disruption:g}; "
            f"{f'disruption rate {rate:g}; ' if rate else ''}"
            f"{self.config.actions.untrusted} if not trusted)"
        )

    @property
    def origin(self) -> str:
        """Equal for versions of one model, whatever their thresholds."""
        return self.job.params.get(COPY_OF, self.job.run_id)

    @cached_property
    def test(self) -> Records:
        """Of its own test shots, which only a few versions are asked for."""
        return logged_records(self.job, "test")

    def warning_for(self, goal: Goal | None) -> float:
        """The time at which its catches are quoted: the goal's, or else its own requirement's."""
        own = goal and goal.objective.warning_time
        return own or parse_duration(self.config.alarm.required_warning)

    @property
    def is_copy(self) -> bool:
        return COPY_OF in self.job.params


@dataclass(frozen=True)
class Versions:
    """A dataset's jobs, and those of its versions that can be read."""

    jobs: Sequence[Job]  # newest first, like the next
    usable: list[Version]
    left_out: list[tuple[Job, str]]

    @property
    def protocols(self) -> list[Protocol]:
        """Those with a usable version, the default first."""
        used = {version.config.protocol for version in self.usable}
        return [protocol for protocol in PROTOCOLS.values() if protocol in used]

    def after_trying(self, tried: Collection[Version]) -> "Versions":
        """Without those of the `tried` whose predictors do not run."""
        failed = {}
        for version in tried:
            try:
                logged_predictor(version.job)
            except Unusable as why:
                failed[version] = (version.job, str(why))
        usable = [it for it in self.usable if it not in failed]
        return Versions(self.jobs, usable, [*self.left_out, *failed.values()])


def read_versions(jobs: Sequence[Job]) -> Versions:
    usable, left_out = [], []
    registered = [job for job in jobs if job.version is not None]
    for job in tqdm(registered, "Reading versions", delay=5, leave=False):
        try:
            if job.deleted and not job.aliases:  # a holder is still served, so it still counts
                raise Unusable("its run was deleted")
            usable.append(read_version(job))
        except Unusable as why:
            left_out.append((job, str(why)))
    return Versions(jobs, usable, left_out)


def read_version(job: Job) -> Version:
    if job.status == GONE:
        raise Unusable("its run is gone for good")
    if job.status != "FINISHED":
        raise Unusable(f"its run is {job.status.lower()}, not finished")
    if lacking := [name for name in TAGS if name not in job.tags]:
        raise Unusable(f"its run lacks the tag {lacking[0]}")
    with reading(job, "config.yaml") as path:
        config = stored_config(yaml.load(path.read_bytes(), yaml.CSafeLoader))
    with reading(job, "data/split.json") as path:
        saved = json.loads(path.read_bytes())
        split = {part: list(saved[part]) for part in PARTS}
    records = logged_records(job, "val")
    with reading(job, "records/test.npz") as path, ZipFile(path) as archive:
        if archive.testzip() or "risk.npy" not in archive.namelist():
            raise ValueError("it fails its checksum")
    with reading(job, PREDICTOR) as folder:
        saved = _intact_predictor(folder)
        threshold, point = float(saved["alarm"]["threshold"]), saved["about"]["operating_point"]
        rule, how = _stored_rule(point) or rule_of(config), point["rule"]
        clock = repr([saved["clocking"][name] for name in ("tick", "gate")])
    if threshold != job.metrics.get("threshold"):
        rule, how = EDITED, str(EDITED)
    return Version(job, config, split, records, threshold, rule, how, clock, point.get("actions"))


def logged_records(job: Job, name: str) -> Records:
    with reading(job, f"records/{name}.npz") as path:
        return Records.load(path)


def logged_predictor(job: Job, name: str = PREDICTOR) -> Predictor:
    with reading(job, name) as folder:
        return load_predictor(folder)


@contextmanager
def reading(job: Job, name: str) -> Iterator[Path]:
    """An artifact's path. A damaged file can make its parser raise anything."""
    try:
        with job.artifact(name) as path:
            yield path
    except MemoryError:
        raise
    except Exception as error:
        raise Unusable(f"its {name} is missing or damaged") from error


def holder_of(jobs: Sequence[Job], alias: str) -> Job | None:
    return next((job for job in jobs if alias in job.aliases), None)


def label(job: Job) -> str:
    return f"v{job.version} ({job.params.get('model', 'unknown')})"


def _intact_predictor(folder: Path) -> dict[str, Any]:
    """Its description. Loading it would also start its network, which is slow for a forest."""

    def refuse(constant: str) -> None:
        raise ValueError(f"it holds {constant}")

    saved = json.loads((folder / "predictor.json").read_bytes(), parse_constant=refuse)
    network = hashlib.sha256((folder / "network.onnx").read_bytes()).hexdigest()
    if network != saved["network_sha256"]:
        raise ValueError("its network is another")
    return saved


def _stored_rule(point: dict[str, Any]) -> Rule | None:
    """That of a threshold which promotion set."""
    asked = point.get("asked")
    return asked and Rule(**asked | {"costs": asked["costs"] and tuple(asked["costs"])})
