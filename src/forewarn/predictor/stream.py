"""One shot, one raw sample at a time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from forewarn.arrays import Floats
from forewarn.errors import ForewarnError, listed
from forewarn.predictor.chain import Chain, Hold
from forewarn.predictor.clock import Clock, Ticks
from forewarn.predictor.policy import ACTIONS, MITIGATE, NONE, Action, Policy
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.predictor.timestamps import Timestamps
from forewarn.sources.layout import plain


class Step(NamedTuple):
    """The outputs at the latest tick. While that tick is not armed, risk and RMST are NaN."""

    risk: float
    rmst: float
    alarm: bool
    stale: tuple[str, ...]
    time: float
    armed: bool
    drivers: tuple[str, ...]  # a detector's highest-scoring channels when its alarm fired
    faults: tuple[str, ...]  # the signals judged broken, and "time" for a bad timestamp
    trusted: bool
    action: Action


class Stream:
    def __init__(self, chain: Chain, network: OnnxNetwork, policy: Policy) -> None:
        if chain.clocking.interpolate:
            raise ForewarnError(
                "This predictor was trained with protocol=paper, whose interpolation reads ahead, "
                "so it cannot stream. Train with protocol=causal."
            )
        self._chain, self._policy, self._hold = chain, policy, Hold(chain.hold)
        self._clock = Clock(chain.clocking)
        self._times = Timestamps(chain.clocking.reach)
        self._doubts, self._allowed = policy.doubts(chain.clocking), policy.allowed(chain.clocking)
        self._action = NONE
        self._latest = Step(math.nan, math.nan, False, (), math.nan, False, (), (), True, "none")
        self.state: Floats  # the read-out's, at the latest armed tick: a detector's channel scores
        # The first run of a network is slow, so it happens here and not in the shot.
        average = chain.scaling.center.astype(np.float32)[None]
        memory = chain.features.start(average.shape[1], chain.clocking.tick)
        vector = chain.features.step(memory, chain.scaling(average))
        self._network = network.stepper(vector.shape[1])
        self._outputs = self._network(vector).shape[1]
        self._arm()
        self._evaluate(average)

    def step(self, time: float, values: Sequence[float] | Floats, armed: bool = True) -> Step:
        """Take one sample, in the order of the predictor's `signals`, with NaN for no reading.

        A tick is armed where the predictor's own gate and `armed` both allow it. A sample with a
        bad timestamp is set aside.
        """
        columns = self._chain.clocking.columns
        if hasattr(values, "keys"):  # a dict or a pandas row, whose order may be any
            values = _by_name(values, columns)
        row = np.array(values, dtype=np.float32, ndmin=2)
        if row.shape != (1, len(columns)):
            raise ForewarnError(
                f"step() got {row.size} values and needs {len(columns)}, in the order of `signals`."
            )
        clock, times, time = self._clock, self._times, float(time)
        if times.accepts(time, clock.time_of(0)) and (
            ticks := clock.step(time + times.shift, row, bool(armed))
        ):
            self._latest = self._advance(ticks)
        if not times.faulty:
            return self._latest
        latest = self._latest
        if latest.armed:
            self._distrust()
        self._latest = latest._replace(action=ACTIONS[self._action])
        return self._latest._replace(faults=(*latest.faults, "time"), trusted=False)

    def _advance(self, ticks: Ticks) -> Step:
        readout, plan, clock = self._chain.readout, self._policy.plan, self._clock
        risk, rmst, alarm, _, _, was_armed, drivers, _, _, _ = self._latest
        for index, armed in enumerate(ticks.armed):
            faults, trusted = ((), True) if ticks.causes is None else self._faults(ticks, index)
            if not armed:
                risk, rmst, was_armed = math.nan, math.nan, False
                continue
            if not was_armed or index in ticks.skips:
                self._arm()
                was_armed = True
            risk, rmst, state = self._evaluate(ticks.values[index : index + 1])
            if self._policy.fires(risk) and not alarm:
                alarm, drivers = True, readout.drivers(state[0])
            if plan:
                wanted = plan.wanted(readout.survival(state, plan.times)[0].tolist())
                self._action = max(self._action, wanted)
            elif alarm:
                self._action = MITIGATE
            if not trusted:
                self._distrust()
        time = clock.time_of(-1) - self._times.shift
        health = (faults, trusted, ACTIONS[self._action])
        return Step(risk, rmst, alarm, self._stale(), time, was_armed, drivers, *health)

    def _faults(self, ticks: Ticks, index: int) -> tuple[tuple[str, ...], bool]:
        """Outside flattop only the gate's own signal is needed."""
        assert ticks.causes is not None
        clocking, broken = self._chain.clocking, ticks.causes[index].nonzero()[0]
        if not (ticks.armed[index] or clocking.reads_logs):
            gate = clocking.gate and clocking.gate.column
            broken = broken[[clocking.columns[at] == gate for at in broken]]
        names = tuple([clocking.columns[at] for at in broken.tolist()])
        return names, bool(self._doubts[broken].sum() <= self._allowed)

    def _distrust(self) -> None:
        if plan := self._policy.plan:
            self._action = max(self._action, ACTIONS.index(plan.untrusted))

    def _arm(self) -> None:
        chain, tick = self._chain, self._chain.clocking.tick
        self._memories = (
            chain.scaling.start(len(chain.clocking.signals), tick),
            chain.features.start(len(chain.clocking.signals), tick),
            chain.readout.start(self._outputs, tick),
            self._hold.start(1, tick),
        )

    def _evaluate(self, values: Floats) -> tuple[float, float, Floats]:
        chain, readout = self._chain, self._chain.readout
        of_scaling, of_features, of_readout, of_hold = self._memories
        scaled = chain.scaling.step(of_scaling, values)
        raw = self._network(chain.features.step(of_features, scaled))
        state = self.state = readout.step(of_readout, raw)
        risk = chain.lifted(readout.risk(state), values)
        risk = self._hold.step(of_hold, risk) if chain.hold else risk
        return (
            risk.item(),
            readout.rmst(state).item() if readout.gives_survival else math.nan,
            state,
        )

    def _stale(self) -> tuple[str, ...]:
        clocking, ages = self._chain.clocking, self._clock.fill.ages.items()
        return tuple([clocking.columns[at] for at, age in ages if age > clocking.stale_after])


def _by_name(values: Any, columns: tuple[str, ...]) -> list[float]:
    named = {plain(name): value for name, value in values.items()}
    if missing := [name for name in columns if plain(name) not in named]:
        raise ForewarnError(f"step() got no {listed(missing)}. Give NaN for no reading.")
    return [named[plain(name)] for name in columns]
