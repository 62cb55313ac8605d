"""One trial: fit a network on training shots, then choose its read-out on validation shots."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from forewarn.config import Config
from forewarn.data import magnets
from forewarn.data.clock import Clocking
from forewarn.data.episodes import cut_at_onsets
from forewarn.data.features import Features, Heating, Multiscale, Present, Window
from forewarn.data.read.runs import Run
from forewarn.data.scaling import Scaling, fit_scaling
from forewarn.data.shots import Shots
from forewarn.durations import parse_duration
from forewarn.models.sampling import gather_examples, sample_rows
from forewarn.models.task import Examples, Fit, Task
from forewarn.predictor.chain import Chain
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.scoring.records import Records, record_highs
from forewarn.scoring.rmst import rmst_errors, scored_rows
from forewarn.scoring.scores import scores
from forewarn.workflows.evaluate import finite, objective_of, scoring_of
from forewarn.workflows.job.search import Values, model_module, readout_grid

THERMAL_LAGS = (40, 120, 360, 1080)  # s


@dataclass(frozen=True)
class Result:
    """What a study keeps of a trial."""

    values: Values
    rank: Sequence[float]  # better trials sort last
    scores: dict[str, float]
    fit_seconds: float
    losses: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitter:
    """Holds no test shot, so no trial can see one."""

    config: Config
    clocking: Clocking
    train: Shots
    validation: Shots
    runs: Sequence[Run] = ()

    @cached_property
    def scaling(self) -> Scaling:
        return fit_scaling(self._learnt(self.train).values, self.config.model.scaling)

    @cached_property
    def features(self) -> Features:
        kind, tick = self.config.model.features, self.clocking.tick
        if kind == "heating":
            currents = magnets.of_quantity(self.clocking.signals, magnets.CURRENT)
            return Heating(len(currents), tuple(lag / tick for lag in THERMAL_LAGS))
        if kind == "multiscale":
            # From one tick to the RMST's limit, then one long enough to be the shot's baseline.
            limit = max(self.config.dataset.rmst_limit / tick, 16)
            return Multiscale(
                tuple((limit ** np.array([0, 1 / 3, 2 / 3, 4 / 3])).round(3).tolist())
            )
        return Present() if kind == "present" else Window()

    @cached_property
    def task(self) -> Task:
        config = self.config
        train = self._examples(self.train, config.model.slices)
        validation = self._examples(self.validation, config.model.slices // 3)
        limit = config.dataset.rmst_limit
        return Task(
            train, validation, self.clocking.signals, self.clocking.tick, limit, config.seed
        )

    def fit(self, values: Values, report: Callable[[float, float], None] | None = None) -> Fit:
        module = model_module(self.config.model)
        task = replace(self.task, report=report) if report else self.task
        if self.config.model.backend == "auton":
            from forewarn.models import auton

            return auton.fit(task, module.Params(**values))
        return module.fit(task, module.Params(**values))

    def chain(self, fit: Fit) -> Chain:
        return Chain(self.clocking, self.scaling, self.features, fit.network, fit.readout)

    def trial(
        self, values: Values, prune: Callable[[int, float], None]
    ) -> tuple[Result, Callable[[], Chain]]:
        """The result, and a way to get the exported chain should it be worth keeping."""
        losses: dict[str, list[float]] = {"train": [], "val": []}

        def report(train: float, validation: float) -> None:
            losses["train"].append(train)
            losses["val"].append(validation)
            prune(len(losses["val"]), min(losses["val"]))

        _ = self.task  # shared by all trials, so it is no part of one fit's time
        started = time.perf_counter()
        fit = self.fit(values, report)
        seconds = time.perf_counter() - started
        chain, chosen, rank, found = self._best_readout(self.chain(fit))
        result = Result(values | chosen, rank, found, seconds, losses)
        return result, lambda: replace(chain, network=OnnxNetwork(fit.export()))

    def _best_readout(
        self, fitted: Chain
    ) -> tuple[Chain, Values, Sequence[float], dict[str, float]]:
        config, slices = self.config, self.validation
        tick = self.clocking.tick
        ticks = {math.ceil(parse_duration(hold) / tick - 1e-6) for hold in config.alarm.holds}
        holds = [round(count * tick, 9) for count in sorted(ticks)]
        if not slices.disruptive.any():
            return replace(fitted, hold=holds[0]), {"hold": holds[0]}, [0.0], {}
        objective, scoring = objective_of(config), scoring_of(config)
        episodes, raw = cut_at_onsets(slices, self.runs), fitted.raw(slices)
        if fitted.has_survival:  # whose read-outs would clip an infinity into a plausible risk
            finite(raw)
        grid = readout_grid(config.model, tick) if config.tune.trials else [{}]
        scored = scored_rows(episodes, scoring)

        best: tuple[Sequence[float], Chain, Values, Records] | None = None
        # The horizon changes neither the state nor the RMST.
        for _, points in groupby(grid, lambda point: point | {"horizon": None}):
            state = errors = None
            for point in points:
                chain = replace(fitted, readout=replace(fitted.readout, **point))  # type: ignore[type-var]
                if state is None:
                    state = chain.state(slices, raw)
                    if objective.kind == "rmst":
                        rmst = chain.rmst(state, scored)
                        finite(rmst[scored])
                        errors = rmst_errors(episodes, rmst, scoring)
                for hold in holds:
                    held = replace(chain, hold=hold)
                    records = record_highs(episodes, finite(held.risk(slices, state)), errors)
                    rank = objective.rank(records, scoring)
                    if best is None or rank > tuple(best[0]):
                        best = (rank, held, point | {"hold": hold}, records)
        assert best is not None
        return best[1], best[2], best[0], scores(best[3], scoring)

    def _learnt(self, slices: Shots) -> Shots:
        normal_only = self.config.model.is_detector and slices.disruptive.any()
        return slices.take(~slices.disruptive) if normal_only else slices

    def _examples(self, slices: Shots, budget: int) -> Examples:
        slices, config = self._learnt(slices), self.config
        if config.model.backend == "auton":
            budget = len(slices.time)
        rows, weight = sample_rows(slices, budget, config.dataset.longest_horizon, config.seed)
        return gather_examples(
            slices, rows, weight, self.clocking.tick, self.scaling, self.features
        )
