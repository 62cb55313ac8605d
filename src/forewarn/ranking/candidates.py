"""Putting a dataset's registered versions side by side, on the same validation shots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from forewarn.arrays import Bools, Ints, Texts
from forewarn.errors import ForewarnError
from forewarn.jobs.provenance import TRAINING, VALIDATION
from forewarn.learning.evaluate import scoring_of
from forewarn.protocol import PROTOCOLS, Protocol
from forewarn.ranking.rescoring import NotComparable, ValidationSet, rescored, validation_set_of
from forewarn.scoring.objective import Objective
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring
from forewarn.settings.config import Config
from forewarn.tracking.registry import Job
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

    validation: ValidationSet
    candidates: list[Candidate]  # oldest first
    left_out: list[tuple[Job, str]]
    ids: Texts  # a fault's stands twice, if the time before its onset is scored too
    disruptive: Bools
    set_aside: list[str]

    @property
    def config(self) -> Config:
        return self.validation.config

    @property
    def simulated(self) -> bool:
        return self.validation.tags["simulated"] == "True"

    def is_own(self, job: Job) -> bool:
        """Whether these are the job's own validation shots."""
        return job.tags[VALIDATION] == self.validation.key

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


def protocols_of(jobs: Sequence[Job]) -> list[Protocol]:
    """Those with a finished version, the default first."""
    used = {job.params["protocol"] for job in jobs if why_ineligible(job) is None}
    return [protocol for name, protocol in PROTOCOLS.items() if name in used]


def why_ineligible(job: Job, protocol: Protocol | None = None) -> str | None:
    if job.status != "FINISHED":
        return f"its run is {job.status.lower()}, not finished"
    if job.version is None:
        return "it has no registered version"
    if protocol and job.params["protocol"] != protocol.name:
        return f"it uses protocol={job.params['protocol']}"
    return None


def assemble(jobs: Sequence[Job], protocol: Protocol, overrides: Sequence[str] = ()) -> Field:
    """On the validation shots of the newest finished run, or of its settings with `overrides`."""
    registered = [job for job in jobs if job.version is not None]
    left_out = [(job, why) for job in registered if (why := why_ineligible(job, protocol))]
    eligible = [job for job in registered if not why_ineligible(job, protocol)]
    if not eligible:
        raise ForewarnError(
            f"{jobs[0].dataset} has no finished {protocol.name} version. Train first."
        )
    validation = validation_set_of(eligible[0], overrides)

    seen: dict[str, set[str]] = {"": set()}
    for job in eligible:
        if job.tags[TRAINING] not in seen:
            trained_on = job.read_json("data/split.json")["train"]
            seen[job.tags[TRAINING]] = set(trained_on) & set(validation.ids)
    set_aside: set[str] = set()
    found: dict[int | None, tuple[Job, Records]] = {}
    eligible.sort(key=lambda job: len(seen[job.tags[TRAINING]]))
    for job in tqdm(eligible, "Scoring versions", delay=2, leave=False):
        own = seen[job.tags[TRAINING]]
        try:
            if len(set_aside | own) > MOST_SET_ASIDE * len(validation.ids):
                raise NotComparable(
                    f"it trained on {len(own)} of the {len(validation.ids)} validation shots"
                )
            found[job.version] = (job, _records(job, validation))
            set_aside |= own
        except NotComparable as reason:
            left_out.append((job, str(reason)))

    names, ids, disruptive = _shared_shots([it for _, it in found.values()], set_aside)
    place = {name: index for index, name in enumerate(names.tolist())}
    candidates = [
        Candidate(job, records, np.array([place.get(name, -1) for name in records.names.tolist()]))
        for job, records in sorted(found.values(), key=lambda entry: entry[0].version or 0)
    ]
    if len(set(disruptive.tolist())) < 2:
        left_out += [(it.job, "the validation shots are all of one class") for it in candidates]
        candidates = []
    return Field(validation, candidates, left_out, ids, disruptive, sorted(set_aside))


def held_out_records(job: Job) -> Records:
    with job.artifact("records/test.npz") as path:
        return Records.load(path)


def _records(job: Job, validation: ValidationSet) -> Records:
    if job.tags[VALIDATION] == validation.key:
        with job.artifact("records/val.npz") as path:
            return Records.load(path)
    kept = own_folder("records") / f"{job.run_id}-{validation.key}.npz"
    if not kept.exists():
        records = rescored(job, validation)
        with whole_or_nothing(kept) as partial:
            records.save(partial)
    return Records.load(kept)


def _shared_shots(all_records: list[Records], set_aside: set[str]) -> tuple[Texts, Texts, Bools]:
    """Their names, ids and classes."""
    if not all_records:
        return np.array([], dtype=str), np.array([], dtype=str), np.array([], dtype=bool)
    first = all_records[0]
    shared = set.intersection(*(set(records.names.tolist()) for records in all_records))
    kept = np.isin(first.names, list(shared)) & ~np.isin(first.ids, list(set_aside))
    return first.names[kept], first.ids[kept], first.disruptive[kept]
