"""The conditional Kaplan–Meier formalism: the forest, extrapolated along its recent slope."""

from dataclasses import dataclass, replace

from forewarn.models import rf
from forewarn.models.task import Fit, Task
from forewarn.predictor.piecewise import STEPS, ClassProbability, log_spaced_knots

KNOTS = 96


@dataclass(frozen=True, kw_only=True)
class Params(rf.Params):
    fit_window: float
    horizon: float


def fit(task: Task, params: Params) -> Fit:
    knots = log_spaced_knots(task.limit / STEPS, task.limit, KNOTS)
    readout = ClassProbability(knots, params.class_time, params.fit_window, params.horizon)
    return replace(rf.fit(task, params), readout=readout)
