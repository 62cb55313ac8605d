"""The conditional Kaplan–Meier formalism: the forest, extrapolated along its recent slope."""

from dataclasses import replace

from forewarn.models.model import Span
from forewarn.models.rf import Forest
from forewarn.models.task import Fit, Task
from forewarn.predictor.piecewise import STEPS, ClassProbability, log_spaced_knots

KNOTS = 96


class KaplanMeier(Forest):
    fit_window: Span
    horizon: Span

    def fit(self, task: Task) -> Fit:
        knots = log_spaced_knots(task.limit / STEPS, task.limit, KNOTS)
        readout = ClassProbability(knots, self.class_time, self.fit_window, self.horizon)
        return replace(super().fit(task), readout=readout)
