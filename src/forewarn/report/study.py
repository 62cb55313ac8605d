"""Which jobs a report puts side by side. Test scores have no say in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from forewarn.durations import parse_duration
from forewarn.jobs.provenance import VALIDATION
from forewarn.learning.evaluate import scoring_of
from forewarn.protocol import PROTOCOLS
from forewarn.ranking.rescoring import setting_the_data
from forewarn.ranking.versions import Version
from forewarn.scoring.objective import Objective, rmst_objective
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring
from forewarn.settings.config import Config
from forewarn.tracking.registry import Job
from forewarn.workspace import fingerprint

# What experiment=paper and experiment=diagnostics sweep.
MACHINES = ("cmod_sim", "d3d_sim")
MODELS = ("rf", "km", "cph", "dcph", "dsm")
AUROCS = ("auroc_10ms", "auroc_50ms", "auroc_100ms")
METRICS = (*AUROCS, "auwtc", "rmst")
SIGNALS = ("magnetics", "efit", "efit_bolo", "efit_intf", "all")
STUDIES = {
    "paper": [(model, metric, "all") for model in MODELS for metric in METRICS],
    "diagnostics": [("dsm", metric, signals) for signals in SIGNALS for metric in AUROCS],
}


@dataclass(frozen=True)
class Comparison:
    """Finished jobs of one protocol, on the same data, split and scoring: one for each cell."""

    setter: Version  # the one whose data, split and scoring they share
    family: str  # on logs, detectors and supervised models split the runs differently
    versions: list[Version]  # newest first
    not_shown: list[tuple[Job, str]]

    @property
    def config(self) -> Config:
        return self.setter.config

    @property
    def jobs(self) -> list[Job]:
        return [version.job for version in self.versions]

    def test_records(self, job: Job) -> Records:
        return next(it.test for it in self.versions if it.job is job)

    @property
    def simulated(self) -> bool:
        return is_simulated(self.jobs[0])

    @property
    def caption(self) -> str:
        data = self.config.dataset.name + " (simulated data)" * self.simulated
        return ", ".join(filter(None, [data, f"{self.config.protocol.name} protocol", self.family]))

    @property
    def scoring(self) -> Scoring:
        return scoring_of(self.config)

    @property
    def objectives(self) -> list[Objective]:
        """The dataset's own, and any other that a job was tuned for."""
        times = {*self.scoring.warning_times, *(tuned_for(job).warning_time for job in self.jobs)}
        aurocs = [Objective("auroc", time) for time in sorted(times - {0})]
        return [*aurocs, Objective("auwtc"), Objective("rmst")]

    @property
    def signals(self) -> str:
        """The set that models are compared on."""
        found = [job.params["signals"] for job in self.jobs]
        return "all" if "all" in found else found[0]

    @property
    def by_model(self) -> dict[str, list[Job]]:
        jobs = [job for job in self.jobs if job.params["signals"] == self.signals]
        names = in_order(map(model_of, jobs), MODELS)
        return {name: [job for job in jobs if model_of(job) == name] for name in names}

    def representatives(self, objective: Objective) -> list[Job]:
        """For each model, its job for this objective, or else its best on validation shots."""
        picks = (
            next((job for job in jobs if tuned_for(job) == objective), best(jobs, objective))
            for jobs in self.by_model.values()
        )
        return [job for job in picks if job]


def comparisons(versions: Sequence[Version]) -> list[Comparison]:
    """Of one dataset's versions, given newest first. A copy with another threshold is no job."""
    groups: dict[tuple[str, str], list[Version]] = {}
    originals = {version.origin for version in versions if not version.is_copy}
    for version in versions:
        if not (version.is_copy and version.origin in originals):
            config, family = version.config, ""
            if config.dataset.is_logs:
                family = "detectors" if config.learns_from_references else "supervised"
            groups.setdefault((config.protocol.name, family), []).append(version)
    return [_comparison(family, groups[protocol, family]) for protocol, family in sorted(groups)]


def best(jobs: Sequence[Job], objective: Objective) -> Job | None:
    """On validation shots; the oldest where several tie, as in promotion."""
    scored = [(job, value) for job in jobs if (value := score(job, "val", objective)) is not None]
    return max(scored[::-1], key=lambda entry: objective.sign * entry[1])[0] if scored else None


def score(job: Job, part: str, objective: Objective) -> float | None:
    found = {name.removeprefix(f"{part}/"): value for name, value in job.metrics.items()}
    if objective.kind == "rmst":
        return rmst_objective(found, PROTOCOLS[job.params["protocol"]])
    return found.get(objective.score)


def tuned_for(job: Job) -> Objective:
    kind, _, time = job.params["metric"].partition("_")
    return Objective(kind, parse_duration(time or 0))


def model_of(job: Job) -> str:
    backend = job.params["backend"]
    return job.params["model"] + f" {backend}" * (backend != "native")


def cell_of(job: Job) -> tuple[str, str, str]:
    return model_of(job), job.params["metric"], job.params["signals"]


def is_simulated(job: Job) -> bool:
    return job.tags.get("simulated") == "True"


def in_order(names: Iterable[str], usual: Sequence[str]) -> list[str]:
    """The usual ones as the paper orders them, and then any others."""
    found = set(names)
    return [*(name for name in usual if name in found), *sorted(found - set(usual))]


def _basis(version: Version) -> dict[str, str]:
    """What must be equal for its scores to stand beside another job's."""
    tags = version.job.tags
    return {
        "data version": fingerprint(tags["data.md5"], tags.get("data.runs_md5")),
        "split": fingerprint(version.split),
        "way of reading or scoring": fingerprint(tags[VALIDATION], version.config.fpr_cutoff),
    }


def _comparison(family: str, members: list[Version]) -> Comparison:
    setter = setting_the_data(members)
    standard, not_shown = _basis(setter), []
    cells: dict[tuple[str, str, str], list[Job]] = {}
    for version in members:
        if differs := [name for name, it in _basis(version).items() if it != standard[name]]:
            not_shown.append(
                (version.job, f"another {differs[0]} than version {setter.job.version}'s")
            )
        else:
            cells.setdefault(cell_of(version.job), []).append(version.job)
    shown = set()
    for jobs in cells.values():
        kept = best(jobs, tuned_for(jobs[0])) or jobs[-1]
        shown.add(kept.version)
        why = f"version {kept.version} is at least as good on validation"
        not_shown += [(job, why) for job in jobs if job is not kept]
    return Comparison(setter, family, [it for it in members if it.job.version in shown], not_shown)
