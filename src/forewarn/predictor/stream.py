"""One shot, one raw sample at a time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from forewarn.arrays import Floats
from forewarn.data.clock import Clock
from forewarn.data.read.layout import plain
from forewarn.errors import ForewarnError, listed
from forewarn.predictor.chain import Chain
from forewarn.predictor.readout import AnomalyReadout, SurvivalReadout
from forewarn.predictor.runtime import OnnxNetwork

STALE_AFTER = 2  # ticks without a reading


class Step(NamedTuple):
    """The outputs at the latest tick. While that tick is not armed, risk and RMST are NaN."""

    risk: float
    rmst: float
    alarm: bool
    stale: tuple[str, ...]
    time: float
    armed: bool
    drivers: tuple[str, ...]  # a detector's highest-scoring channels when its alarm fired


class Stream:
    def __init__(self, chain: Chain, network: OnnxNetwork, threshold: float) -> None:
        if chain.clocking.interpolate:
            raise ForewarnError(
                "This predictor was trained with protocol=paper, whose interpolation reads ahead, "
                "so it cannot stream. Train with protocol=causal."
            )
        self._chain, self._threshold = chain, threshold
        self._rmst = chain.readout.rmst if isinstance(chain.readout, SurvivalReadout) else None
        self._clock = Clock(chain.clocking)
        self._time = -math.inf
        self._allowed = False  # what the caller said with the previous sample
        self._latest = Step(math.nan, math.nan, False, (), math.nan, False, ())
        # The first run of a network is slow, so it happens here and not in the shot.
        self._arm()
        average = chain.scaling.center.astype(np.float32)[None]
        self._network = network.stepper(self._features(chain.scaling(average)).shape[1])
        self._evaluate(average)

    def step(self, time: float, values: Sequence[float] | Floats, armed: bool = True) -> Step:
        """Take one sample, in the order of the predictor's `signals`, with NaN for no reading.

        A tick is armed where the predictor's own gate and `armed` both allow it.
        """
        columns = self._chain.clocking.columns
        if hasattr(values, "keys"):  # a dict or a pandas row, whose order may be any
            values = _by_name(values, columns)
        row = np.array(values, dtype=np.float32, ndmin=2)
        if row.shape != (1, len(columns)):
            raise ForewarnError(
                f"step() got {row.size} values and needs {len(columns)}, in the order of `signals`."
            )
        if not self._time <= time < math.inf:
            raise ForewarnError(
                f"Time went from {self._time:g} to {time:g} s. Samples must come in order; "
                "call stream() again for each shot."
            )
        ticks = self._clock([float(time)], row)
        allowed_before, self._allowed, self._time = self._allowed, armed, time
        if ticks is None:
            return self._latest

        risk, rmst, alarm, _, _, was_armed, drivers = self._latest
        for index, (gate, source) in enumerate(zip(ticks.armed, ticks.rows, strict=True)):
            if not (gate and (armed if source == 0 else allowed_before)):
                risk, rmst, was_armed = math.nan, math.nan, False
                continue
            if not was_armed:
                self._arm()
                was_armed = True
            risk, rmst, state = self._evaluate(ticks.values[index : index + 1])
            if risk > self._threshold and not alarm:
                alarm = True
                if isinstance(self._chain.readout, AnomalyReadout):
                    drivers = self._chain.readout.drivers(state[0])
        tick_time = self._clock.time_of(self._clock.next_tick - 1)
        self._latest = Step(risk, rmst, alarm, self._stale(), tick_time, was_armed, drivers)
        return self._latest

    def _arm(self) -> None:
        chain = self._chain
        self._features = chain.features.start(len(chain.clocking.signals))
        self._state = chain.readout.start(chain.clocking.tick)
        self._hold = chain.start_hold() if chain.hold else None

    def _evaluate(self, values: Floats) -> tuple[float, float, Floats]:
        state = self._state(self._network(self._features(self._chain.scaling(values))))
        risk = self._chain.readout.risk(state)
        if self._hold:
            risk = self._hold(risk)
        return risk.item(), self._rmst(state).item() if self._rmst else math.nan, state

    def _stale(self) -> tuple[str, ...]:
        columns = self._chain.clocking.columns
        ages = self._clock.fill.ages.items()
        return tuple([columns[signal] for signal, age in ages if age > STALE_AFTER])


def _by_name(values: Any, columns: tuple[str, ...]) -> list[float]:
    named = {plain(name): value for name, value in values.items()}
    if missing := [name for name in columns if plain(name) not in named]:
        raise ForewarnError(f"step() got no {listed(missing)}. Give NaN for no reading.")
    return [named[plain(name)] for name in columns]
