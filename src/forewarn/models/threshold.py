"""What control rooms do today: a threshold on one signal. It is every job's baseline."""

import numpy as np

from forewarn.arrays import Floats
from forewarn.models.export import dense_graph
from forewarn.models.model import Model
from forewarn.models.sampling import some_of_each_class
from forewarn.models.task import Fit, Task
from forewarn.predictor.features import Multiscale
from forewarn.predictor.level import Level
from forewarn.scoring.peaks import early_catches, partial_aurocs
from forewarn.scoring.records import record_highs

SHORTLIST = 6  # candidates that get the job's own score, which is slow


class Threshold(Model):
    """The signal, its sign and its smoothing are those that score best on the training shots."""

    gives_survival = False
    feature_kinds = ("multiscale",)

    def fit(self, task: Task) -> Fit:
        features, signals, objective = task.inputs.features, len(task.signals), task.objective
        assert isinstance(features, Multiscale)
        slices, sums = some_of_each_class(task.train.slices), features.levels
        blocks = (it.reshape(len(it), -1, signals) for it in task.inputs.vectors(slices))
        levels = np.concatenate([(sums @ it).reshape(len(it), -1).T for it in blocks], axis=1)

        def rough(risks: Floats) -> Floats:
            if objective.kind == "auwtc":
                return early_catches(slices, risks, task.scoring.warning_times)
            return partial_aurocs(
                slices, risks, objective.warning_time or task.scoring.middle_time, 1
            )

        def risk_of(candidate: int) -> Floats:
            return levels[candidate % len(levels)] * (1 if candidate < len(levels) else -1)

        merits = np.concatenate([rough(levels), rough(-levels)])
        merits[np.tile(np.ptp(levels, axis=1) == 0, 2)] = -1
        best, *others = np.argsort(-merits, kind="stable")[:SHORTLIST].tolist()
        if objective.kind == "auwtc":
            best = max(
                [best, *others],
                key=lambda it: objective.rank(record_highs(slices, risk_of(it)), task.scoring),
            )
        negative, smoothing, signal = np.unravel_index(best, (2, len(sums), signals))
        sign = -1 if negative else 1
        layer = sign * np.outer(sums[smoothing], np.arange(signals) == signal).reshape(1, -1)
        seconds = (0, *features.time_constants)[smoothing] * task.tick
        readout = Level(task.signals[signal], sign, seconds)
        return Fit(lambda x: x @ layer.T, lambda: dense_graph([(layer, np.zeros(1))]), readout)
