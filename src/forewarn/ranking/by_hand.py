"""A person's decisions: an alias for a named version, or for its previous holder."""

from collections.abc import Sequence
from dataclasses import replace

from forewarn.errors import ForewarnError, listed
from forewarn.protocol import CAUSAL, PROTOCOLS
from forewarn.ranking.contest import Contest, assemble
from forewarn.ranking.goals import Request, known_alias
from forewarn.ranking.promote import Decision
from forewarn.ranking.standings import Ranking
from forewarn.ranking.versions import (
    Unusable,
    Version,
    holder_of,
    label,
    logged_predictor,
    read_version,
    read_versions,
)
from forewarn.tracking.aliases import read_aliases
from forewarn.tracking.registry import Job


def by_hand(
    jobs: Sequence[Job], request: Request, number: int | None, overrides: Sequence[str]
) -> tuple[Contest | None, list[Decision]]:
    """To that version, or without one, back to the previous holder."""
    if not (goals := request.goals(None)):
        raise ForewarnError("Say which alias, with --alias best-50ms or --warning-time 50ms.")
    used = {job.params.get("protocol") for job in jobs if job.version}
    protocol = request.protocol or next(
        (it for it in PROTOCOLS.values() if it.name in used), CAUSAL
    )
    aliases = [goal.alias(protocol) for goal in goals]
    if number is None:
        return None, [_rollback(jobs, alias) for alias in aliases]
    decisions = [_by_name(jobs, alias, number) for alias in aliases]
    if not any(map(_has_another_rule, decisions)):
        return None, decisions
    contest = assemble(read_versions(jobs), protocol, overrides)
    return contest, [_at_its_rate(it, contest) if _has_another_rule(it) else it for it in decisions]


def _loadable(job: Job) -> Version:
    version = read_version(job)
    logged_predictor(job)
    return version


def _has_another_rule(decision: Decision) -> bool:
    """Than the one in the alias's name."""
    return bool(decision.version and decision.goal.rule not in (None, decision.version.rule))


def _by_name(jobs: Sequence[Job], alias: str, number: int) -> Decision:
    protocol, goal = known_alias(alias)
    job = next((job for job in jobs if job.version == number), None)
    if job is None:
        numbers = listed(sorted(job.version for job in jobs if job.version)) or "none"
        raise ForewarnError(f"{jobs[0].dataset} has no version {number}. It has: {numbers}.")
    try:
        version = _loadable(job)
        if version.config.protocol != protocol:
            raise Unusable(f"it uses protocol={version.config.protocol.name}")
    except Unusable as why:
        raise ForewarnError(
            f"Version {number} cannot hold {alias}: {why}. Choose another."
        ) from why
    holder = holder_of(jobs, alias)
    return Decision(alias, goal, holder, job, "chosen by name", version)


def _at_its_rate(decision: Decision, contest: Contest) -> Decision:
    """The same model, with the threshold that the alias's name promises."""
    ranking, job = Ranking(contest, decision.goal), decision.winner
    standing = next((it for it in ranking.by_score if it.candidate.job is job), None)
    why = next((why for other, why in contest.left_out if other is job), ranking.too_few)
    if standing is None or why:
        raise ForewarnError(f"Cannot set a threshold for {decision.alias}, since {why}.")
    return replace(decision, standing=standing)


def _rollback(jobs: Sequence[Job], alias: str) -> Decision:
    goal, holder = known_alias(alias)[1], holder_of(jobs, alias)
    if not any(job.version for job in jobs):
        raise ForewarnError(f"{jobs[0].dataset} has no version to roll back to. Train first.")
    aliases = read_aliases(jobs[0].client, jobs[0].dataset)
    if aliases.unfinished.get(alias):
        return Decision(alias, goal, holder, holder, "an interrupted rollback had already moved it")
    by_version, notes = {job.version: job for job in jobs}, []
    for earlier in dict.fromkeys(reversed(aliases.history(alias))):
        if earlier not in by_version:
            notes.append(f"Passed over v{earlier}, which was deleted.")
        elif (job := by_version[earlier]) is not holder:
            try:
                version = _loadable(job)
            except Unusable as why:
                notes.append(f"Passed over {label(job)}, since {why}.")
                continue
            return Decision(
                alias, goal, holder, job, "rolled back", version, None, tuple(notes), True
            )
    raise ForewarnError(
        " ".join(
            [f"{alias} has had no earlier holder that still exists.", *notes, "Use --version."]
        )
    )
