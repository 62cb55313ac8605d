"""Putting a dataset's registered versions side by side, on the same validation shots."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from tqdm import tqdm

from forewarn.arrays import Bools, Floats, Ints, Texts
from forewarn.errors import ForewarnError, listed
from forewarn.jobs.provenance import TRAINING, VALIDATION
from forewarn.learning.evaluate import scoring_of
from forewarn.protocol import Protocol
from forewarn.ranking.rescoring import SharedData, setting_the_data, shared_data
from forewarn.ranking.versions import Unusable, Version, Versions, label
from forewarn.scoring.objective import Objective
from forewarn.scoring.operating import catch_rate
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring, resamples
from forewarn.tracking.registry import Job
from forewarn.workspace import fingerprint

MOST_SET_ASIDE = 0.1  # of the validation shots, for having trained some candidate
PAIRED_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Candidate:
    """A version, or the one-signal baseline that its run fitted, on the contest's shots."""

    version: Version
    records: Records
    places: Ints  # of its shots in the contest's, or -1 for one that the others lack
    is_baseline: bool = False

    @property
    def job(self) -> Job:
        return self.version.job

    @property
    def name(self) -> str:
        return "the one-signal baseline" if self.is_baseline else label(self.job)

    def counted(self, counts: Ints) -> Ints:
        """From the contest's order of shots to its own, for one resample or for many."""
        return counts[..., self.places] * (self.places >= 0)


@dataclass(frozen=True)
class Contest:
    """The versions that can be compared fairly, and the shots that they are compared on."""

    data: SharedData
    candidates: list[Candidate]  # oldest first
    baselines: dict[str, Candidate]  # by `baseline_key`
    left_out: list[tuple[Job, str]]
    ids: Texts  # a fault's stands twice, if the time before its onset is scored too
    disruptive: Bools
    set_aside: list[str]
    passed_over: list[Job]  # newer than the run that set the data, but too small to set it
    _catches: dict[tuple[Candidate, float, float, int], Floats] = field(default_factory=dict)

    @property
    def protocol(self) -> Protocol:
        return self.data.config.protocol

    @cached_property
    def scoring(self) -> Scoring:
        return scoring_of(self.data.config)

    @property
    def simulated(self) -> bool:
        return self.data.tags["simulated"] == "True"

    @property
    def has_events(self) -> bool:
        return bool(self.disruptive.any())

    @property
    def once_each(self) -> Ints:
        return np.ones(len(self.ids), dtype=np.int64)

    @cached_property
    def resamples(self) -> Ints:
        return resamples(self.disruptive, PAIRED_RESAMPLES)

    def caught(self, candidate: Candidate, required: float, rate: float) -> float:
        """The share of the shots that it catches at a false-positive rate."""
        return float(self._caught(candidate, required, rate, self.once_each[None])[0])

    def caught_in_resamples(self, candidate: Candidate, required: float, rate: float) -> Floats:
        return self._caught(candidate, required, rate, self.resamples)

    def held_out(self, candidate: Candidate) -> Records | None:
        """On this data's test shots, less any that the version was fitted or tuned on."""
        version = candidate.version
        try:
            records = self.data.records(version, "test", candidate.is_baseline)
        except Unusable:
            return None
        if not self.data.is_own(version):
            records = records.without([*version.split["train"], *version.split["val"]])
        return records if len(records.ids) else None

    def chance(
        self, candidate: Candidate, part: str, objective: Objective, rate: float | None = None
    ) -> float | None:
        """What random risks score, or for the RMST the best constant, if that can be known."""
        try:
            return self.data.trivial(candidate.version, part).score(objective, rate)
        except Unusable:
            return None

    def holding(self, alias: str) -> Candidate | None:
        return next((it for it in self.candidates if alias in it.job.aliases), None)

    def _caught(self, candidate: Candidate, required: float, rate: float, counts: Ints) -> Floats:
        if (key := (candidate, required, rate, len(counts))) not in self._catches:
            own = candidate.counted(counts)
            self._catches[key] = catch_rate(candidate.records, required, rate, own)
        return self._catches[key]


def assemble(versions: Versions, protocol: Protocol, overrides: Sequence[str] = ()) -> Contest:
    """On the data of the newest run that is not a small trial, changed by any `overrides`."""
    eligible = [it for it in versions.usable if it.config.protocol == protocol]
    left_out = versions.left_out + [
        (it.job, f"it uses protocol={it.config.protocol.name}")
        for it in versions.usable
        if it.config.protocol != protocol
    ]
    if not eligible:
        reasons = listed(f"{label(job)}, since {why}" for job, why in left_out)
        raise ForewarnError(
            f"{versions.jobs[0].dataset} has no finished {protocol.name} version. Train first."
            + f" Left out: {reasons}." * bool(reasons)
        )
    setter = setting_the_data(eligible)
    data = shared_data(setter, overrides)
    found, baselines, set_aside = _score_all(eligible, data, left_out)

    names, ids, disruptive = _shared_shots(list(found.values()), set_aside)
    place = {name: index for index, name in enumerate(names.tolist())}

    def entered(version: Version, records: Records, is_baseline: bool = False) -> Candidate:
        records = records.without(set_aside) if set_aside else records
        places = np.array([place.get(name, -1) for name in records.names.tolist()], np.int64)
        return Candidate(version, records, places, is_baseline)

    candidates = [
        entered(*it) for it in sorted(found.items(), key=lambda it: it[0].job.version or 0)
    ]
    rivals = {key: entered(*it, is_baseline=True) for key, it in baselines.items()}
    if disruptive.all() or not (disruptive.any() or data.config.learns_from_references):
        left_out += [(it.job, "the validation shots are all of one class") for it in candidates]
        candidates, rivals = [], {}
    newer = eligible[: eligible.index(setter)]
    passed_over = [it.job for it in newer if not (it.is_copy or it.job.deleted or overrides)]
    return Contest(
        data, candidates, rivals, left_out, ids, disruptive, sorted(set_aside), passed_over
    )


def baseline_key(version: Version) -> str | None:
    """Equal for runs that fitted the same baseline; None for a run that has none."""
    scores = {k: v for k, v in version.job.metrics.items() if k.startswith("baseline/val/")}
    return fingerprint(version.job.tags[VALIDATION], scores) if scores else None


def _score_all(
    versions: list[Version], data: SharedData, left_out: list[tuple[Job, str]]
) -> tuple[dict[Version, Records], dict[str, tuple[Version, Records]], set[str]]:
    """Their records, their baselines', and the shots that trained some. Adds to `left_out`."""
    shots = set(data.split["val"])
    # Where runs are split by rows, each is in both parts by design.
    seen = {
        it: shots.intersection(it.split["train"]) if it.job.tags[TRAINING] else set()
        for it in versions
    }
    found: dict[Version, Records] = {}
    baselines: dict[str, tuple[Version, Records]] = {}
    set_aside: set[str] = set()
    in_order = sorted(versions, key=lambda it: len(seen[it]))
    for version in tqdm(in_order, "Scoring versions", delay=2, leave=False):
        try:
            if len(set_aside | seen[version]) > MOST_SET_ASIDE * len(shots):
                raise Unusable(
                    f"it trained on {len(seen[version])} of the {len(shots)} validation shots"
                )
            records = data.records(version, "val")
            if (key := baseline_key(version)) and key not in baselines:
                baselines[key] = version, data.records(version, "val", baseline=True)
        except Unusable as why:
            left_out.append((version.job, str(why)))
        else:
            found[version] = records
            set_aside |= seen[version]
    return found, baselines, set_aside


def _shared_shots(all_records: list[Records], set_aside: set[str]) -> tuple[Texts, Texts, Bools]:
    """Their names, ids and classes."""
    if not all_records:
        return np.array([], dtype=str), np.array([], dtype=str), np.array([], dtype=bool)
    first = all_records[0]
    shared = set.intersection(*(set(records.names.tolist()) for records in all_records))
    kept = np.isin(first.names, list(shared)) & ~np.isin(first.ids, list(set_aside))
    return first.names[kept], first.ids[kept], first.disruptive[kept]
