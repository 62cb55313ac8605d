"""In words: what was compared, what was decided, and what to expect of the winner."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from forewarn.durations import duration_text
from forewarn.errors import listed
from forewarn.jobs.registration import stored_caveats
from forewarn.learning.assessment.alarm import operating_point
from forewarn.ranking.contest import Contest
from forewarn.ranking.promote import Decision
from forewarn.ranking.rules import Rule
from forewarn.ranking.versions import Unusable, Version, label, read_version
from forewarn.scoring import operating
from forewarn.scoring.costs import STABLE
from forewarn.scoring.false_alarms import false_alarms_text
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring
from forewarn.tracking.evaluations import EVALUATED
from forewarn.tracking.registry import Job

NO_FAULTS = (
    "No fault validates these detectors, so they are judged on false alarms alone. Nothing shows "
    "that they would catch a fault."
)
UNMEASURED = (
    "False alarms a week were not measured at this threshold. To set and measure them, retrain "
    "with alarm.false_alarms_a_week."
)


def contest_text(contest: Contest) -> Iterator[str]:
    dataset, tags = contest.data.config.dataset, contest.data.tags
    count = len(contest.candidates)
    yield (
        f"{dataset.name}{' (simulated data)' * contest.simulated}, {contest.protocol.name} "
        f"protocol: {count} version{'s' * (count != 1)} on {len(set(contest.ids)):,} validation "
        f"{dataset.unit}s of {tags['data.path']}"
    )
    if contest.passed_over:
        trials = listed(map(label, contest.passed_over))
        yield f"Newer, but on too little data to judge the others: {trials}"
    if contest.candidates and not contest.has_events:
        yield NO_FAULTS
    if contest.scoring.cutoff != Scoring.cutoff:
        yield f"AUWTC is taken up to fpr_cutoff={contest.scoring.cutoff:g}"
    if contest.set_aside:
        yield f"Set aside, since some version trained on them: {listed(contest.set_aside)}"
    for job in (it.job for it in contest.candidates if it.job.deleted):
        yield f"The run of {label(job)} was deleted, but it still serves {listed(job.aliases)}"
    yield from left_out_text(contest.left_out)


def left_out_text(left_out: list[tuple[Job, str]]) -> Iterator[str]:
    reasons = sorted(left_out, key=lambda entry: entry[1])
    for why, entries in groupby(reasons, lambda entry: entry[1]):
        names = (
            label(job) + f", which holds {' '.join(job.aliases)}" * bool(job.aliases)
            for job, _ in entries
        )
        yield f"Left out, since {why}: {listed(names, 100)}"


def account(decision: Decision, contest: Contest | None, moved_to: int | None) -> Iterator[str]:
    """`moved_to` is the version that the alias went to, unless it stayed or this is a dry run."""
    job = decision.winner
    if job is None:
        yield f"{decision.alias}: not set, as {decision.why}"
        yield from (f"  {note}" for note in decision.notes)
        return
    name = label(job)
    if decision.needs_copy:
        copy = f"v{moved_to} ({job.params['model']})" if moved_to else "a copy"
        name = f"{copy}, which is {name} with a new threshold"
    yield f"{decision.alias} {'goes to' if decision.moves else 'stays with'} {name}"
    lines = [decision.why, *decision.notes]
    if job.deleted:
        lines.append(
            "Its run was deleted. Restore it in the UI, since `mlflow gc` would remove it."
        )
    if decision.version:
        lines += _expectations(decision, decision.version, contest)
    yield from (f"  {line}" for line in lines)


def winners_caveats(decisions: list[Decision]) -> Iterator[str]:
    """Once for each version, however many aliases it has."""
    for job in {it.winner.version: it.winner for it in decisions if it.winner}.values():
        evaluated = job.version_tags.get(EVALUATED)
        latest = [f"Last evaluated on {evaluated}"] * bool(evaluated)
        if lines := [*stored_caveats(job.tags), *latest]:
            yield "\n  ".join([f"\nAbout {label(job)}:", *lines])


def _rates_text(test: Records, threshold: float, required: float) -> Iterator[str]:
    rates = operating.rates_at(test, threshold, required)
    if rates.false_positives:
        yield f"test FPR {rates.false_positives}"
    if caught := rates.true_positives:
        missed = listed(rates.missed, 3) or "none"
        yield f"test TPR at {duration_text(required)} {caught}; missed: {missed}"


def verdicts(version: Version, test: Records, threshold: float, rule: Rule) -> Iterator[str]:
    """On the catches that the version's run required, and on the rule's false alarms."""
    if test.disruptive.all():
        return
    point = operating_point(test, threshold, (), version.config.alarm)[0]
    if "verdict" in point:
        yield operating.requirement_text(point)
    if verdict := rule.verdict(operating.Rate(**point["fpr"])):
        yield verdict


def plan_text(plan: dict[str, Any]) -> str:
    tested = plan["test"][0]
    stopped, stable = (sum(tested[it] for it in own) for own in (STABLE[1:], STABLE))
    return (
        "Its action follows its own two triggers, and not this threshold. On its test shots they "
        f"cost {tested['cost']:.3g} a shot, and stop {stopped} of {stable} stable shots."
    )


def _expectations(decision: Decision, version: Version, contest: Contest | None) -> Iterator[str]:
    standing, goal = decision.standing, decision.goal
    setting = standing.setting if standing else version
    yield f"threshold {setting.threshold:.6g}: {setting.how}"
    if standing and standing.setting.is_new and not goal.rule:
        kept = standing.ranking.rule
        own = f"was {version.rule}" if kept != version.rule else "threshold no longer kept to it"
        yield f"The alias keeps its holder's rule, {kept}. This model's own {own}."
    elif standing and standing.overshoots(standing.setting):
        yield "On these shots its false alarms are clearly more than that. Retrain, or name a rate."
    if decision.moves and decision.holder:
        try:
            before = read_version(decision.holder)
        except Unusable as why:
            yield f"The last holder's rule and actions are unknown, since {why}."
        else:
            if not standing and before.rule != version.rule:
                yield f"This changes the alias's rule from {before.rule} to {version.rule}."
            if before.actions != version.actions:
                change = f"from {before.actions} to {version.actions}"
                yield f"This changes the alias's actions {change}."
    if version.plan:
        yield plan_text(version.plan)
    candidate = contest and next((it for it in contest.candidates if it.job is version.job), None)
    test = contest.held_out(candidate) if contest and candidate else version.test
    if not candidate:
        yield f"on its own test shots, of {version.job.tags['data.path']}:"
    if test is None or not len(test.ids):
        yield "no test rates, since it has seen all this data's test shots; retrain to get them"
    else:
        yield from _rates_text(test, setting.threshold, version.warning_for(goal))
        yield from verdicts(version, test, setting.threshold, setting.rule)
    if version.config.learns_from_references and not version.config.splits_rows:
        metrics, asked = version.job.metrics, version.config.alarm.false_alarms_a_week
        measured = setting.threshold == metrics.get("threshold")
        yield from list(false_alarms_text(metrics if measured else {}, asked)) or [UNMEASURED]
