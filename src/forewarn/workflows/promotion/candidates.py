"""Putting a dataset's registered versions side by side, on the same validation shots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from forewarn.arrays import Bools, Ints, Texts
from forewarn.config import Config
from forewarn.data.shots import BEFORE_ONSET
from forewarn.errors import ForewarnError
from forewarn.scoring.objective import Objective
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring
from forewarn.tracking.registry import Job
from forewarn.workflows.evaluate import scoring_of
from forewarn.workflows.job.provenance import TRAINING, VALIDATION
from forewarn.workflows.promotion.rescoring import Unfit, Yardstick, rescored, yardstick_of
from forewarn.workspace import own_folder, whole_or_nothing

MOST_SET_ASIDE = 0.1  # of the validation shots, for having trained some candidate


@dataclass(frozen=True)
class Candidate:
    job: Job
    records: Records
    places: Ints  # of its shots in the field's, or -1 for one that is set aside

    def value(self, objective: Objective, scoring: Scoring, counts: Ints) -> float | None:
        return objective.value(self.records, scoring, np.append(counts, 0)[self.places])


@dataclass(frozen=True)
class Field:
    """The versions that can be compared fairly, and the shots that they are compared on."""

    yardstick: Yardstick
    candidates: list[Candidate]  # oldest first
    left_out: list[tuple[Job, str]]
    ids: Texts
    disruptive: Bools
    set_aside: list[str]

    @property
    def config(self) -> Config:
        return self.yardstick.config

    @property
    def simulated(self) -> bool:
        return self.yardstick.tags["simulated"] == "True"

    def is_own(self, job: Job) -> bool:
        """Whether these are the job's own validation shots."""
        return job.tags[VALIDATION] == self.yardstick.key

    def held_out(self, job: Job) -> Records:
        """A version's test shots, less any that have since become validation shots."""
        records = held_out_records(job)
        return records if self.is_own(job) else records.without(self.ids.tolist())

    @property
    def scoring(self) -> Scoring:
        return scoring_of(self.config)

    def ranking(self, objective: Objective) -> list[tuple[Candidate, float]]:
        """Best first; the older version first where two tie."""
        scoring, counts = self.scoring, np.ones(len(self.ids), dtype=np.int64)
        values = [(it, it.value(objective, scoring, counts)) for it in self.candidates]
        scored = [(candidate, value) for candidate, value in values if value is not None]
        return sorted(scored, key=lambda entry: -objective.sign * entry[1])


def protocols_of(jobs: Sequence[Job]) -> list[str]:
    """Those with a finished version, the default first."""
    return sorted({job.params["protocol"] for job in jobs if why_ineligible(job) is None})


def why_ineligible(job: Job, protocol: str | None = None) -> str | None:
    if job.status != "FINISHED":
        return f"its run is {job.status.lower()}, not finished"
    if job.version is None:
        return "it has no registered version"
    if protocol and job.params["protocol"] != protocol:
        return f"it uses protocol={job.params['protocol']}"
    return None


def assemble(jobs: Sequence[Job], protocol: str, overrides: Sequence[str] = ()) -> Field:
    """On the validation shots of the newest finished run, or of its settings with `overrides`."""
    registered = [job for job in jobs if job.version is not None]
    left_out = [(job, why) for job in registered if (why := why_ineligible(job, protocol))]
    eligible = [job for job in registered if not why_ineligible(job, protocol)]
    if not eligible:
        raise ForewarnError(f"{jobs[0].dataset} has no finished {protocol} version. Train first.")
    yardstick = yardstick_of(eligible[0], overrides)

    seen: dict[str, set[str]] = {"": set()}
    for job in eligible:
        if job.tags[TRAINING] not in seen:
            trained_on = job.read_json("data/split.json")["train"]
            seen[job.tags[TRAINING]] = set(trained_on) & set(yardstick.ids)
    set_aside: set[str] = set()
    found: dict[int | None, tuple[Job, Records]] = {}
    eligible.sort(key=lambda job: len(seen[job.tags[TRAINING]]))
    for job in tqdm(eligible, "Scoring versions", delay=2, leave=False):
        own = seen[job.tags[TRAINING]]
        try:
            if len(set_aside | own) > MOST_SET_ASIDE * len(yardstick.ids):
                raise Unfit(
                    f"it trained on {len(own)} of the {len(yardstick.ids)} validation shots"
                )
            found[job.version] = (job, _records(job, yardstick))
            set_aside |= own
        except Unfit as reason:
            left_out.append((job, str(reason)))

    ids, disruptive = _shared_shots([records for _, records in found.values()], set_aside)
    place = {name: index for index, name in enumerate(ids.tolist())}
    candidates = [
        Candidate(job, records, np.array([place.get(name, -1) for name in records.ids.tolist()]))
        for job, records in sorted(found.values(), key=lambda entry: entry[0].version or 0)
    ]
    if len(set(disruptive.tolist())) < 2:
        left_out += [(it.job, "the validation shots are all of one class") for it in candidates]
        candidates = []
    return Field(yardstick, candidates, left_out, ids, disruptive, sorted(set_aside))


def held_out_records(job: Job) -> Records:
    with job.artifact("records/test.npz") as path:
        return Records.load(path)


def _records(job: Job, yardstick: Yardstick) -> Records:
    if job.tags[VALIDATION] == yardstick.key:
        with job.artifact("records/val.npz") as path:
            return Records.load(path)
    kept = own_folder("records") / f"{job.run_id}-{yardstick.key}.npz"
    if not kept.exists():
        records = rescored(job, yardstick)
        with whole_or_nothing(kept) as partial:
            records.save(partial)
    return Records.load(kept)


def _shared_shots(all_records: list[Records], set_aside: set[str]) -> tuple[Texts, Bools]:
    if not all_records:
        return np.array([], dtype=str), np.array([], dtype=bool)
    shared = set.intersection(*(set(records.ids.tolist()) for records in all_records))
    shared = {name for name in shared if name.removesuffix(BEFORE_ONSET) not in set_aside}
    kept = np.isin(all_records[0].ids, list(shared))
    return all_records[0].ids[kept], all_records[0].disruptive[kept]
