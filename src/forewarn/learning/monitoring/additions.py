"""What only some predictors add to a checkup: the cost of two actions, or alarms a week."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from forewarn.episodes import has_both_classes
from forewarn.learning.assessment.actions import plan_outcomes
from forewarn.learning.evaluate import Evaluation
from forewarn.learning.monitoring.outcome import Checkup
from forewarn.learning.monitoring.promises import plan_promises, weekly_promises
from forewarn.predictor.predictor import Predictor
from forewarn.scoring.costs import OUTCOMES, Costs, outcome_counts
from forewarn.scoring.false_alarms import false_alarms, weekly_text


def with_actions(
    checkup: Checkup, predictor: Predictor, result: Evaluation, tested: Mapping[str, Any]
) -> Checkup:
    """`tested` is what the plan did on the model's test shots."""
    costs, before, slices = Costs(**tested["costs"]), tested["test"][0], result.slices
    found = plan_outcomes(predictor.chain, predictor.policy, result, costs)
    cost = {}
    # At a given disruption rate, one class of shot would give only a part of the cost.
    if costs.disruption_rate is None or has_both_classes(slices.disruptive):
        cost["cost"] = float(costs.of_outcomes[found] @ costs.weights(slices))
    here, usual = cost | outcome_counts(found), (checkup.shots.note == "").to_numpy()
    return replace(
        checkup,
        scores=checkup.scores | cost,
        shots=checkup.shots.assign(action_outcome=np.array(OUTCOMES, object)[found]),
        promises=checkup.promises + plan_promises(before, outcome_counts(found[usual])),
        actions=[
            {"two actions": name, "here": here.get(name), "on its test shots": before[name]}
            for name in ("cost", *OUTCOMES)
        ],
    )


def with_weekly_alarms(checkup: Checkup, predictor: Predictor, result: Evaluation) -> Checkup:
    """The share of runs with an alarm depends on how long they are, and this does not."""
    found = false_alarms(predictor.chain, result.slices, result.state, predictor.threshold)
    return replace(
        checkup,
        scores=checkup.scores | found,
        promises=checkup.promises + weekly_promises(predictor.scores, found),
        notes=[*checkup.notes, weekly_text(found, "normal runs")],
    )
