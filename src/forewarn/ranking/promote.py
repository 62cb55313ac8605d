"""Moving the aliases. Validation shots choose; test shots only say what to expect."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from forewarn.durations import duration_text, parse_duration
from forewarn.errors import ForewarnError, listed
from forewarn.protocol import CAUSAL, PROTOCOLS, Protocol
from forewarn.ranking.candidates import (
    Candidate,
    Field,
    held_out_records,
    why_ineligible,
)
from forewarn.scoring import operating
from forewarn.scoring.objective import Objective
from forewarn.scoring.scores import can_bootstrap, resamples
from forewarn.settings.config import Config
from forewarn.tables import number
from forewarn.tracking import registry
from forewarn.tracking.registry import Job

PAIRED_RESAMPLES = 200


@dataclass(frozen=True)
class Decision:
    alias: str
    objective: Objective
    holder: Job | None
    winner: Job | None  # the holder, where it stays
    why: str
    rolls_back: bool = False

    @property
    def moves(self) -> bool:
        return self.winner is not None and self.winner is not self.holder


def parse_alias(alias: str) -> tuple[Protocol, Objective] | None:
    """The protocol and objective behind one of our aliases; None for any other."""
    prefix, _, goal = alias.partition("best-")
    protocol = next((it for it in PROTOCOLS.values() if it.alias_prefix == prefix), CAUSAL)
    try:
        objective = (
            Objective(goal)
            if goal in ("auwtc", "rmst")
            else Objective("auroc", parse_duration(goal))
        )
    except ForewarnError:
        return None
    return (protocol, objective) if objective.alias(protocol) == alias else None


def objectives(config: Config, jobs: Sequence[Job], extra: Sequence[float]) -> list[Objective]:
    """The dataset's own, those asked for, and those that already have an alias."""
    held = [parse_alias(alias) for job in jobs for alias in job.aliases]
    times = {*map(parse_duration, config.dataset.warning_times), *extra}
    times |= {
        it[1].warning_time
        for it in held
        if it and it[0] == config.protocol and it[1].kind == "auroc"
    }
    return [
        *(Objective("auroc", time) for time in sorted(times)),
        Objective("auwtc"),
        Objective("rmst"),
    ]


def decide(field: Field, jobs: Sequence[Job], objective: Objective) -> Decision:
    alias, ranking = objective.alias(field.config.protocol), field.ranking(objective)
    holder = _holder(jobs, alias)

    def stays(why: str) -> Decision:
        return Decision(alias, objective, holder, holder, why)

    if not ranking:
        return stays("no version has this score")
    best, value = ranking[0]
    if objective.kind != "rmst" and value == 0:
        return stays(f"the best validation {objective.name} is 0, which wins nothing")
    if holder is None:
        why = f"best validation {objective.name} of {len(ranking)}: {number(value)}"
        return Decision(alias, objective, None, best.job, why)
    held = [(it, score) for it, score in ranking if it.job is holder]
    others = [(it, score) for it, score in ranking if it.job is not holder]
    if not held:
        reason = next((why for job, why in field.left_out if job is holder), "it lacks this score")
        return stays(
            f"the holder cannot be compared, since {reason}. Replace it with "
            f"--alias {alias} --version {best.job.version}"
        )
    if not others:
        return stays(f"no challenger; validation {objective.name} {number(value)}")
    (challenger, challenge), (defender, defence) = others[0], held[0]
    why = (
        f"validation {objective.name}: challenger {label(challenger.job)} {number(challenge)}, "
        f"holder {label(holder)} {number(defence)}{_paired(field, objective, challenger, defender)}"
    )
    beaten = objective.sign * (challenge - defence) > 1e-12
    return Decision(alias, objective, holder, challenger.job if beaten else holder, why)


def by_name(jobs: Sequence[Job], alias: str, version: int) -> Decision:
    protocol, objective = known_alias(alias)
    job = next((job for job in jobs if job.version == version), None)
    if job is None:
        versions = sorted(job.version for job in jobs if job.version)
        raise ForewarnError(
            f"{jobs[0].dataset} has no version {version}. It has: {listed(versions)}."
        )
    if why := why_ineligible(job, protocol):
        raise ForewarnError(f"Version {version} cannot hold {alias}: {why}. Choose another.")
    return Decision(alias, objective, _holder(jobs, alias), job, "chosen by name")


def rollback(jobs: Sequence[Job], alias: str) -> Decision:
    objective, holder = known_alias(alias)[1], _holder(jobs, alias)
    by_version = {job.version: job for job in jobs if job is not holder}
    history = registry.alias_history(jobs[0].client, jobs[0].dataset, alias)
    earlier = [by_version[version] for version in history if version in by_version]
    if not earlier:
        raise ForewarnError(f"{alias} has had no earlier holder that still exists. Use --version.")
    return Decision(alias, objective, holder, earlier[-1], "rolled back", rolls_back=True)


def carry_out(decision: Decision) -> None:
    job = decision.winner
    if not (decision.moves and job and job.version):
        return
    history = registry.alias_history(job.client, job.dataset, decision.alias)
    if decision.rolls_back:
        history = history[: len(history) - 1 - history[::-1].index(job.version)]
    why = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC: {decision.why}"
    registry.move_alias(job.client, job.dataset, decision.alias, [*history, job.version], why)


def account(decision: Decision, field: Field | None) -> Iterator[str]:
    """What was decided and, for a warning time, what to expect of the version that holds it."""
    job, required = decision.winner, decision.objective.warning_time
    if job is None:
        yield f"{decision.alias}: not set, as {decision.why}"
        return
    change = "stays with" if not decision.moves else "goes to"
    yield f"{decision.alias} {change} {label(job)}\n  {decision.why}"
    if notes := job.tags.get("forewarn.notes"):
        yield f"  {notes}"
    if decision.objective.kind == "auroc" and not why_ineligible(job):
        test = field.held_out(job) if field else held_out_records(job)
        yield f"  threshold {(threshold := job.metrics['threshold']):.6g}"
        rates = operating.rates_at(test, threshold, required)
        if rates.false_positives:
            yield f"  test FPR {rates.false_positives}"
        if caught := rates.true_positives:
            missed = listed(rates.missed, 3) or "none"
            yield f"  test TPR at {duration_text(required)} {caught}; missed: {missed}"
        if not len(test.ids):
            yield "  no test rates, since all its test shots now validate; retrain to get them"


def known_alias(alias: str) -> tuple[Protocol, Objective]:
    if (parsed := parse_alias(alias)) is None:
        raise ForewarnError(f"'{alias}' is not an alias like best-50ms, best-auwtc or best-rmst.")
    return parsed


def label(job: Job) -> str:
    return f"v{job.version} ({job.params['model']})"


def _holder(jobs: Sequence[Job], alias: str) -> Job | None:
    return next((job for job in jobs if alias in job.aliases), None)


def _paired(field: Field, objective: Objective, challenger: Candidate, holder: Candidate) -> str:
    if not can_bootstrap(field.disruptive):
        return "; too few shots for an interval"
    scoring = field.scoring
    values = [
        [candidate.value(objective, scoring, counts) for candidate in (challenger, holder)]
        for counts in resamples(field.disruptive, PAIRED_RESAMPLES)
    ]
    low, high = np.percentile(-np.diff(np.array(values, dtype=float)), [2.5, 97.5])
    return f"; difference {low:+.3g} to {high:+.3g} (paired bootstrap, 95%)"
