"""Scaled slices to feature vectors. Each kind is a stage."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from typing import ClassVar

import numpy as np

from forewarn.arrays import Floats
from forewarn.predictor.filters import Despike, RunningAverages
from forewarn.predictor.stage import Memory
from forewarn.predictor.stand_ins import StandIns

# Of a step of resolution. A constant signal's average often lies exactly between two steps, where
# the last bit of a sum would decide, and a tree may split just there.
TIE_BREAK = 1e-4


@dataclass(frozen=True)
class Window:
    """The latest slices side by side, oldest first, and zeros before arming."""

    kind: ClassVar[str] = "window"
    slices: int = 10

    def start(self, width: int, tick: float) -> Memory:
        return Memory(history=np.zeros((self.slices - 1, width), dtype=np.float32))

    def step(self, memory: Memory, scaled: Floats) -> Floats:
        ticks, width = scaled.shape
        rows = zero_where_unseen(np.concatenate((memory.history, scaled)))
        memory.history = rows[ticks:]
        # Overlapping views of the same rows: nothing is copied until a batch needs it.
        return np.ndarray((ticks, self.slices * width), np.float32, rows, strides=(4 * width, 4))


@dataclass(frozen=True)
class Present:
    """The present slice alone. Missing readings stay NaN."""

    kind: ClassVar[str] = "present"

    def start(self, width: int, tick: float) -> Memory:
        return Memory()

    def step(self, memory: Memory, scaled: Floats) -> Floats:
        return scaled


@dataclass(frozen=True)
class Multiscale:
    """Each signal's level, and how it departs from the shot's own past.

    With x the signal, m its despiked value and a₁ … aₙ running averages of m, the features are a₁,
    aₙ, (x, a₁ … aₙ₋₁) − aₙ, (x, a₁ … aₙ₋₂) − (a₁ … aₙ₋₁), and the slowest average of |x − m|.
    """

    kind: ClassVar[str] = "multiscale"
    time_constants: tuple[float, ...]  # ticks, rising
    resolution: float = 2.0**-20
    stand_ins: StandIns | None = None  # without them, a missing signal's features are 0

    def start(self, width: int, tick: float) -> Memory:
        return Memory(despike=Despike(width), averages=RunningAverages(self.time_constants))

    def step(self, memory: Memory, scaled: Floats) -> Floats:
        ticks, width = scaled.shape
        steady = memory.despike(scaled)
        means = memory.averages(np.concatenate((steady, np.abs(scaled - steady)), axis=1))
        levels = np.concatenate((scaled[None], means[..., :width], means[-1:, :, width:]))
        # Rounding keeps a steady signal at exactly zero, however the ticks are batched.
        steps = self._mixing @ levels.reshape(len(levels), -1)
        steps += TIE_BREAK
        blocks = np.rint(steps, out=steps).astype(np.float32).reshape(-1, ticks, width)
        vectors, missing = blocks.swapaxes(0, 1).reshape(ticks, -1), np.isnan(scaled)
        vectors *= self.resolution
        if np.count_nonzero(missing):
            zero_where_unseen(vectors)
            if self.stand_ins:
                self.stand_ins(vectors, missing)
        return vectors

    @property
    def levels(self) -> Floats:
        """Levels × blocks: the sums of blocks that give x, and each average but the slowest."""
        count = len(self.time_constants)
        sums = np.zeros((count, 2 * count + 2), np.float32)
        sums[:, 1] = sums[range(count), range(2, 2 + count)] = 1
        return sums

    @property
    def quick_blocks(self) -> list[int]:
        """a₁ and the trends: those that do not depend on the slowest average."""
        count = len(self.time_constants)
        return [0, *range(2 + count, 1 + 2 * count)]

    @cached_property
    def _mixing(self) -> Floats:
        """From x, its averages and its noise to the features, in steps of the resolution."""
        *levels, noise = np.eye(len(self.time_constants) + 2)
        departures = [level - levels[-1] for level in levels[:-1]]
        trends = [faster - slower for faster, slower in pairwise(levels[:-1])]
        return np.array([levels[1], levels[-1], *departures, *trends, noise]) / self.resolution


@dataclass(frozen=True)
class Heating:
    """All channels, each current's ripple, then running averages of each current's square.

    The currents are the first `magnets` channels. Ripple is how far the previous value lies from
    the median of the latest three, which a step or a ramp leaves at 0. Missing readings stay NaN.
    Only predictors of release 0.1.0 have it: `supply` now takes `HeatBalance`.
    """

    kind: ClassVar[str] = "heating"
    magnets: int
    time_constants: tuple[float, ...]

    def start(self, width: int, tick: float) -> Memory:
        return Memory(despike=Despike(self.magnets), averages=RunningAverages(self.time_constants))

    def step(self, memory: Memory, scaled: Floats) -> Floats:
        currents = scaled[:, : self.magnets]
        previous = np.concatenate((memory.despike.history[1:], currents[:-1]))
        ripple = np.abs(previous - memory.despike(currents))
        heat = memory.averages(currents.astype(np.float64) ** 2)
        return np.concatenate((scaled, ripple, *heat), axis=1, dtype=np.float32)


@dataclass(frozen=True)
class HeatBalance:
    """All channels, each current's ripple, then the terms of each magnet's heat balance.

    The terms are running averages of the current's square, of the temperature, and of its change
    in a tick, all of despiked readings. The first `magnets` channels are currents, and the next
    `sensors` are temperatures. A term is NaN while its reading is missing, and until it has been
    seen for a time constant.
    """

    kind: ClassVar[str] = "heat_balance"
    magnets: int
    sensors: int
    time_constants: tuple[float, ...]  # just one
    ripple_span: int  # ticks

    def start(self, width: int, tick: float) -> Memory:
        return Memory(
            despike=Despike(self.magnets + self.sensors),
            currents=np.full((2 * self.ripple_span, self.magnets), np.nan, np.float32),
            latest=np.full((1, self.magnets + self.sensors), np.nan),
            presence=RunningAverages(self.time_constants),
            averages=RunningAverages(self.time_constants),
            ticks=0,
        )

    def step(self, memory: Memory, scaled: Floats) -> Floats:
        ripple = _ripple(memory, scaled[:, : self.magnets], self.ripple_span)
        # An average would remember one glitch for many minutes.
        readings = memory.despike(scaled[:, : self.magnets + self.sensors])
        # A gap is bridged by the last reading, so that the changes still add up to the whole.
        rows = np.concatenate((memory.latest, readings))
        last_seen = np.maximum.accumulate(~np.isnan(rows) * np.arange(len(rows))[:, None])
        rows = np.take_along_axis(rows, last_seen, axis=0)
        ages = memory.ticks + 1 + np.arange(len(scaled))[:, None]
        memory.latest, memory.ticks = rows[-1:].copy(), memory.ticks + len(scaled)
        rows[:, : self.magnets] **= 2
        # Weights rise gently after a start or a gap, or one reading's noise would count for long.
        presence = memory.presence(1.0 - np.isnan(readings))[0]
        weights = presence * -np.expm1(-ages / self.time_constants[0])
        weights = np.concatenate((weights, weights[:, self.magnets :]), axis=1)
        changes = np.diff(rows[:, self.magnets :], axis=0)
        terms = np.concatenate(((rows[1:] + rows[:-1]) / 2, changes), axis=1)
        sums, totals = np.split(
            memory.averages(np.hstack((terms * weights, weights + 0 * terms)))[0], 2, 1
        )
        known = (weights > 0.6) & ~np.isnan(np.hstack((readings, readings[:, self.magnets :])))
        means = sums / np.where(known, totals, np.nan)
        return np.concatenate((scaled, ripple, means), axis=1, dtype=np.float32)


Features = Window | Present | Multiscale | Heating | HeatBalance


def _ripple(memory: Memory, currents: Floats, span: int) -> Floats:
    """How far each has gone back and forth within `span` ticks, which a step or a ramp has not.

    It is the lesser of two spans in a row, since one glitch goes back and forth too.
    """
    rows = np.concatenate((memory.currents, currents))
    memory.currents, moves = rows[len(currents) :].copy(), np.diff(rows, axis=0)
    seen = ~np.isnan(moves)
    terms = np.stack((zero_where_unseen(moves), np.abs(moves), seen))
    net, travel, count = reduce(
        np.add, (terms[:, lag:][:, : len(rows) - span] for lag in range(span))
    )
    turned = np.where(2 * count > span, travel - np.abs(net), np.float32("nan"))
    return np.minimum(turned[span:], turned[:-span])


def zero_where_unseen(values: Floats) -> Floats:
    """In place."""
    values[np.isnan(values)] = 0
    return values
