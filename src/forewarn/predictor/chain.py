"""From clocked slices to risk: scaling, features, network, read-out and hold time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.episodes import Episodes
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.features import Features
from forewarn.predictor.readout import Readout
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.predictor.scaling import Scaling
from forewarn.predictor.side_by_side import BySignal, side_by_side
from forewarn.predictor.slices import armed_stretches
from forewarn.predictor.stage import Memory, Stage
from forewarn.threads import in_threads

Network = Callable[[Floats], Floats]
BATCH = 1024  # slices whose working arrays fit in the processor's cache
BATCH_VALUES = 1_000_000  # about how many feature values exist at a time


@dataclass(frozen=True)
class Hold:
    """The lowest risk over the hold time, which is 0 until that time has passed."""

    time: float  # s

    def start(self, width: int, tick: float) -> Memory:
        return Memory(history=np.zeros(round(self.time / tick)))

    def step(self, memory: Memory, risk: Floats) -> Floats:
        series = np.concatenate((memory.history, risk))
        windows = np.ndarray((len(risk), len(memory.history) + 1), float, series, strides=(8, 8))
        memory.history = series[len(risk) :]
        return windows.min(axis=1)


@dataclass(frozen=True)
class Inputs:
    """The part of the chain that comes before the network."""

    clocking: Clocking
    scaling: Scaling
    features: Features

    def series(self, slices: Episodes) -> Iterator[Iterator[Floats]]:
        """For each armed stretch, the feature vectors of all its ticks, a batch at a time."""
        return (self._batches(slices.values[first:stop]) for first, stop in self._stretches(slices))

    def vectors(self, slices: Episodes, rows: Ints | None = None) -> Iterator[Floats]:
        """The feature vectors of all slices, or of the rising `rows`, a few thousand at a time."""
        tick, most = self.clocking.tick, BATCH_VALUES // (10 * len(slices.signals))
        edges = armed_stretches(slices, tick)
        wanted = np.arange(len(slices.time)) if rows is None else rows
        owners = edges.searchsorted(wanted, "right") - 1
        if isinstance(self.features, BySignal) and np.diff(edges).max(initial=0) <= most:
            cuts = np.unique(owners.searchsorted(owners[::most]))
            for some in np.split(wanted, cuts[1:]) if len(wanted) else ():
                yield side_by_side(self.scaling, self.features, tick, slices.values, edges, some)
            return
        for stretch in np.unique(owners).tolist():
            end = edges[stretch]
            for vectors in self._batches(slices.values[end : edges[stretch + 1]]):
                start, end = end, end + len(vectors)
                if len(own := wanted[slice(*wanted.searchsorted((start, end)))] - start):
                    yield vectors[own]

    def _batches(self, stretch: Floats) -> Iterator[Floats]:
        width, tick = stretch.shape[1], self.clocking.tick
        of_scaling, of_features = self.scaling.start(width, tick), self.features.start(width, tick)
        longest = max(256, BATCH_VALUES // (10 * width))
        for start in range(0, len(stretch), longest):
            scaled = self.scaling.step(of_scaling, stretch[start : start + longest])
            yield self.features.step(of_features, scaled)

    def _stretches(self, slices: Episodes) -> Iterator[tuple[int, int]]:
        return pairwise(armed_stretches(slices, self.clocking.tick).tolist())


@dataclass(frozen=True)
class Chain(Inputs):
    network: Network
    readout: Readout
    hold: float = 0.0  # s for which the risk must stay above a threshold
    # For each signal, the factor on the risk's odds while it is missing.
    lifts: tuple[float, ...] | None = None

    def raw(self, slices: Episodes, rows: Ints | None = None) -> Floats:
        """The network's outputs, which are the costly part and serve any read-out setting."""
        return np.concatenate(list(self.outputs(self.vectors(slices, rows))))

    def outputs(self, batches: Iterable[Floats]) -> Iterator[Floats]:
        """Until it is exported, a network has its own library's threads."""
        run = in_threads if isinstance(self.network, OnnxNetwork) else map
        return run(self.network, batches)

    def state(self, slices: Episodes, raw: Floats | None = None) -> Floats:
        if raw is None and self.readout.scores_channels:
            return np.concatenate(list(self.states(slices)))
        raw = self.raw(slices) if raw is None else raw
        if not self.readout.remembers:
            return self.readout.step(self.readout.start(raw.shape[1], self.clocking.tick), raw)
        return self._by_stretch(self.readout, raw, slices)

    def states(self, slices: Episodes) -> Iterator[Floats]:
        """The state a batch at a time, since a detector's raw numbers outgrow its logs."""
        for stretch in self.series(slices) if self.readout.remembers else [self.vectors(slices)]:
            memory = None
            for raw in self.outputs(stretch):
                memory = memory or self.readout.start(raw.shape[1], self.clocking.tick)
                yield self.readout.step(memory, raw)

    def risk(self, slices: Episodes, state: Floats) -> Floats:
        return self.held(slices, self.lifted(self.readout.risk(state), slices.values))

    def held(self, slices: Episodes, risk: Floats) -> Floats:
        return self._by_stretch(Hold(self.hold), risk, slices) if self.hold else risk

    def lifted(self, risk: Floats, values: Floats) -> Floats:
        """Of several missing signals, the one with the largest lift counts."""
        if self.lifts is None or not np.count_nonzero(missing := np.isnan(values)):
            return risk
        rows, risk = np.flatnonzero(missing.any(axis=1)), risk.copy()
        lift = (missing[rows] * self.lifts).max(axis=1)
        risk[rows] *= lift / (1 + risk[rows] * (lift - 1))
        return risk

    def rmst(self, state: Floats, rows: Bools | None = None) -> Floats:
        """NaN outside `rows`, and everywhere for a model with no survival function."""
        rmst = np.full(len(state), np.nan)
        wanted = np.arange(len(state)) if rows is None else np.flatnonzero(rows)
        for start in range(0, len(wanted) * self.readout.gives_survival, BATCH):
            batch = wanted[start : start + BATCH]
            rmst[batch] = self.readout.rmst(state[batch])
        return rmst

    def survival(self, state: Floats, times: Floats) -> Floats:
        batches = np.array_split(state, len(state) // BATCH + 1)
        return np.concatenate([self.readout.survival(batch, times) for batch in batches])

    def _by_stretch(self, stage: Stage, rows: Floats, slices: Episodes) -> Floats:
        parts, tick = [], self.clocking.tick
        for first, stop in self._stretches(slices):
            memory = stage.start(rows[0].size, tick)
            for start in range(first, stop, BATCH):
                parts.append(stage.step(memory, rows[start : min(start + BATCH, stop)]))
        return np.concatenate(parts)
