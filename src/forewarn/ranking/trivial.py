"""What random risks and a constant RMST score on some shots."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from forewarn.arrays import Floats
from forewarn.episodes import Episodes, has_both_classes
from forewarn.scoring.objective import Objective
from forewarn.scoring.records import Records, record_highs
from forewarn.scoring.rmst import rmst_errors
from forewarn.scoring.scores import Scoring, chance_auroc, chance_caught, once_each


@dataclass(frozen=True)
class Trivial:
    shots: Episodes  # their times are enough
    scoring: Scoring
    _scores: dict[tuple[Objective, float | None], float | None] = field(default_factory=dict)

    def score(self, objective: Objective, rate: float | None = None) -> float | None:
        """By the formula where there is one, and else from one draw.

        With a false-positive rate, it is the share caught then.
        """
        if (objective, rate) not in self._scores:
            self._scores[objective, rate] = self._score(objective, rate)
        return self._scores[objective, rate]

    @cached_property
    def records(self) -> Records:
        """Of random risks, with the errors of the best constant RMST for these very shots."""
        risk = np.random.default_rng(0).random(len(self.shots.time))
        records = record_highs(self.shots, risk)

        def errors(share: float) -> Floats:
            constant = np.full(len(risk), share * self.scoring.rmst_limit)
            return rmst_errors(self.shots, constant, self.scoring)

        def mean_error(share: float) -> float:
            guessed = replace(records, rmst_error=errors(share))
            return Objective("rmst").value(guessed, self.scoring, once_each(records)) or 0.0

        # The error is a parabola in the constant, so three values give its lowest point.
        low, middle, high = map(mean_error, (0, 0.5, 1))
        best = 0.5 + (low - high) / (4 * max(low - 2 * middle + high, 1e-300))
        return replace(records, rmst_error=errors(best))

    def _score(self, objective: Objective, rate: float | None) -> float | None:
        if not has_both_classes(self.shots.cut_at_onsets().disruptive):
            return None
        if rate is not None:
            return chance_caught(self.shots, objective.warning_time, rate)
        if objective.kind == "auroc" and np.isnan(self.shots.onset).all():
            return chance_auroc(self.shots, objective.warning_time)
        return objective.value(self.records, self.scoring, once_each(self.records))
