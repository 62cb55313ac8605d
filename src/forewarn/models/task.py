"""What a model is given, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from forewarn.arrays import Bools, Floats, Ints
from forewarn.errors import FitError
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
    # A sample is no time series. This gives the features of every tick: for each unbroken stretch,
    # its consecutive batches.
    series: Callable[[], Iterable[Iterable[Floats]]] = tuple

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Ints | Bools) -> "Examples":
        columns = (self.x, self.duration, self.event, self.weight, self.shot)
        return Examples(*(column[rows] for column in columns))  # type: ignore[arg-type]

    def within(self, time: float) -> Bools:
        """Whether a disruption comes within `time`."""
        return self.event & (self.duration <= time * (1 + 1e-9))

    def labels(self, class_time: float) -> Bools:
        """The same for a classifier, which needs both classes."""
        positive = self.within(class_time)
        if positive.all() or not positive.any():
            raise FitError(
                f"With a class time of {class_time:g} s every training slice is in one class. "
                "Change model.class_time."
            )
        return positive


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
