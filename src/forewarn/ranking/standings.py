"""The one ranking, which `promote`, the leaderboard and the report all show."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.learning.assessment.alarm import USUAL_RATE
from forewarn.ranking import evidence
from forewarn.ranking.contest import Candidate, Contest
from forewarn.ranking.goals import Goal
from forewarn.ranking.rules import Rule
from forewarn.ranking.versions import Unusable
from forewarn.scoring.curves import Score, as_score
from forewarn.scoring.objective import Objective
from forewarn.scoring.operating import catch_rate, false_positives
from forewarn.scoring.records import Records


@dataclass(frozen=True)
class Setting:
    """The threshold with which a version would serve an alias."""

    rule: Rule
    threshold: float
    how: str
    is_new: bool = False


@dataclass(frozen=True, eq=False)
class Standing:
    """One version in one ranking. What is costly is worked out only if it is asked for."""

    ranking: "Ranking"
    candidate: Candidate

    @cached_property
    def value(self) -> float | None:
        return self.on(self.ranking.contest.once_each)

    def on(self, counts: Ints) -> Score | None:
        """Its score on the contest's shots, or on each resample of them."""
        candidate, ranking = self.candidate, self.ranking
        if ranking.contest.has_events:
            return ranking.score(candidate.records, candidate.counted(counts))
        if ranking.goal.objective.kind != "auroc":
            return None
        alarmed = candidate.records.alarmed(self.setting.threshold)
        own = candidate.counted(counts)
        return as_score(own @ alarmed / own.sum(axis=-1))

    @cached_property
    def resampled(self) -> Floats:
        return np.asarray(self.on(self.ranking.contest.resamples))

    @cached_property
    def setting(self) -> Setting:
        """Its own, unless the alias has another rule, or its own no longer keeps to the rule."""
        ranking, version, records = self.ranking, self.candidate.version, self.candidate.records
        own, rule = Setting(version.rule, version.threshold, version.how), ranking.rule
        holds = self.candidate is ranking.holder
        if rule is None or (holds and not ranking.goal.rule):
            return own
        if rule == version.rule:
            here = ranking.contest.data.is_own(version)
            stale = ranking.goal.rule is not None and not (here or holds)
            if not (stale or self.overshoots(own)):
                return own
        elif rule.other:  # only the rate that it gives can be carried over
            assert ranking.holder is not None
            held = ranking.holder.version
            given = false_positives(held.validation, held.threshold).value
            rule = Rule(round(min(given, 0.5), 4))
        return Setting(rule, *rule.threshold(records, ranking.warning), is_new=True)

    def overshoots(self, setting: Setting) -> bool:
        """Whether its false alarms on these shots are clearly more than its rule allows."""
        found = false_positives(self.candidate.records, setting.threshold)
        return setting.rule.rate is not None and found.low > setting.rule.rate

    @property
    def rate(self) -> float:
        """The false-positive rate at which its catches are compared with its rivals'."""
        setting = self.setting
        if setting.rule.rate is None:
            return false_positives(self.candidate.records, setting.threshold).value
        return setting.rule.rate if self.ranking.rate is None else self.ranking.rate

    @cached_property
    def why_not(self) -> str | None:
        """Why it may not win the alias, if there is a reason."""
        ranking, candidate = self.ranking, self.candidate
        contest = ranking.contest
        if candidate.job.deleted and candidate is not ranking.holder:
            return "its run was deleted"
        if (
            ranking.rule is None
            and candidate.version.is_copy
            and candidate.version.origin in ranking.originals
        ):
            return "it is another version's model, with a threshold that was set for another alias"
        held = ranking.holder and ranking.holder.version
        if held and held.plan and held.actions != candidate.version.actions:
            return (
                f"the alias serves {held.actions}, and it has {candidate.version.actions}. Train "
                "it with the holder's actions.* settings, or name it with --version"
            )
        if ranking.too_few:
            return ranking.too_few
        if not contest.has_events:
            return self._fails_on_false_alarms()
        rivals = [*contest.baselines.values(), *contest.candidates]
        return self._lacks_skill() or evidence.outcaught(
            contest, candidate, rivals, ranking.warning, self.rate
        )

    def _fails_on_false_alarms(self) -> str | None:
        """Where no fault validates, they are all that can be judged."""
        candidate, setting, holder = self.candidate, self.setting, self.ranking.holder
        if setting.is_new and holder and holder is not candidate:
            return (
                "its threshold would be set again on these runs, so its false alarms there show "
                "nothing. Train it with the holder's alarm.* settings, or name it with --version"
            )
        if candidate.version.config.alarm.false_alarms_a_week and not setting.is_new:
            return None  # long runs may all have a false alarm, and still keep to that
        false = false_positives(candidate.records, setting.threshold)
        tolerated = max(setting.rule.rate or 0, USUAL_RATE)
        return f"it raises false alarms in {false}" if false.low > tolerated else None

    def _lacks_skill(self) -> str | None:
        ranking, candidate = self.ranking, self.candidate
        contest, kind = ranking.contest, ranking.goal.objective.kind
        level = evidence.level_for(candidate, ranking.models)
        if kind == "rmst":
            try:
                constant = contest.data.trivial(candidate.version, "val").records
            except Unusable as why:
                return f"to test it against a constant RMST, {why}"
            return evidence.lacks_timing(candidate.records, constant, contest.protocol, level)
        if kind == "auwtc" and not self.value:
            return "an AUWTC of 0 wins nothing"
        # AUWTC rewards a warning of any length.
        required = ranking.warning if kind == "auroc" else min(contest.scoring.warning_times)
        chance = contest.chance(candidate, "val", Objective("auroc", required))
        threshold = self.setting.threshold
        return evidence.lacks_catches(candidate.records, threshold, required, chance, level)


@dataclass(frozen=True)
class Ranking:
    """The contest's versions by one goal's validation score. Test shots have no say."""

    contest: Contest
    goal: Goal

    @property
    def alias(self) -> str:
        return self.goal.alias(self.contest.protocol)

    @property
    def score_name(self) -> str:
        return self.goal.score if self.contest.has_events else "fpr"

    @property
    def sign(self) -> int:
        return self.goal.objective.sign if self.contest.has_events else -1

    @property
    def warning(self) -> float:
        return self.goal.warning(self.contest.scoring)

    @cached_property
    def holder(self) -> Candidate | None:
        return self.contest.holding(self.alias)

    @property
    def rule(self) -> Rule | None:
        """The alias's: that in its name, or else its holder's."""
        return self.goal.rule or (self.holder.version.rule if self.holder else None)

    @cached_property
    def rate(self) -> float | None:
        """The share of stable validation shots that the goal's rule lets raise an alarm."""
        rule = self.goal.rule
        return max(rule.allowed(self._stable), 0) / self._stable if rule else None

    @cached_property
    def too_few(self) -> str | None:
        rule = self.goal.rule
        if rule is None or rule.allowed(self._stable) >= 0:
            return None
        return f"{rule} needs {rule.fewest_shots:,} stable validation shots, not {self._stable}"

    @cached_property
    def originals(self) -> set[str]:
        return {it.version.origin for it in self.contest.candidates if not it.version.is_copy}

    @cached_property
    def models(self) -> int:
        """A model that was registered again, with another threshold or none, is no new try."""
        return len({it.records.level.tobytes() for it in self.contest.candidates})

    def score(self, records: Records, counts: Ints) -> Score | None:
        if self.rate is not None:
            return catch_rate(records, self.warning, self.rate, counts)
        return self.goal.objective.value(records, self.contest.scoring, counts)

    @cached_property
    def by_score(self) -> list[Standing]:
        """Those that have the score, best first; the older version first where two tie."""
        found = (Standing(self, candidate) for candidate in self.contest.candidates)
        scored = [it for it in found if it.value is not None]
        return sorted(scored, key=lambda it: -self.sign * round(it.value or 0, 12))

    def qualified(self) -> Iterator[Standing]:
        return (it for it in self.by_score if it.why_not is None)

    @property
    def in_order(self) -> list[Standing]:
        """Those that may win, and then the others."""
        return sorted(self.by_score, key=lambda it: it.why_not is not None)

    @property
    def _stable(self) -> int:
        return int((~self.contest.disruptive).sum())
