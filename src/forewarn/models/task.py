"""What a model is given, and what it gives back.

A model is a module with a `Params` dataclass and `fit(task, params) -> Fit`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from forewarn.arrays import Bools, Floats, Ints
from forewarn.predictor.chain import Network
from forewarn.predictor.readout import Readout


@dataclass(frozen=True)
class Examples:
    """Sampled slices. Each stands for `weight` slices of the whole."""

    x: Floats  # float32
    duration: Floats  # s, above 0: to the event, or to the end of a stable shot
    event: Bools
    weight: Floats
    shot: Ints

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Ints | Bools) -> "Examples":
        return Examples(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True)
class Task:
    train: Examples
    validation: Examples  # from other shots, for stopping early
    signals: tuple[str, ...]
    tick: float
    limit: float  # s: how far survival is modelled
    seed: int
    # Hears each epoch's training and validation loss, and may raise to end a hopeless fit.
    report: Callable[[float, float], None] = lambda train, validation: None


@dataclass(frozen=True)
class Fit:
    network: Network
    export: Callable[[], bytes]  # the same network as ONNX
    readout: Readout
