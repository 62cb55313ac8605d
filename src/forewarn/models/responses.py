"""Readings predicted from other inputs, and how far they depart in normal running."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from forewarn.arrays import Floats, Ints
from forewarn.errors import FitError
from forewarn.models.export import Step, graph, nodes_of
from forewarn.models.task import Examples, Task
from forewarn.predictor.chain import Network
from forewarn.predictor.departures import (
    BLOCK,
    JITTER,
    OFFSET,
    SHIFT,
    SYMPTOMS,
    Found,
    departures,
    start_scales,
)

MOST_SCALES = 5
LEVELS = 32  # that make a baseline
FEWEST_LEVELS = 8  # from which a usual size is taken


@dataclass(frozen=True)
class Responses:
    """Feature readings[r] is predicted as offset[r] + Σₖ weights[r, k] · features[drives[r, k]]."""

    readings: Ints
    drives: Ints
    weights: Floats
    offset: Floats

    def residuals(self, x: Floats) -> Floats:
        found = x[:, self.readings] - self.offset
        for drive, weight in zip(self.drives.T, self.weights.T, strict=True):
            found -= x[:, drive] * weight
        return found

    def graph(self, rest: list[Step], constants: dict[str, ArrayLike], inputs: int) -> bytes:
        """`rest` leads from `difference`, the residuals, and `driven` to `own` and `doubt`."""
        steps = [
            ("Gather", ["features", "drives"], "driving"),
            ("Mul", ["driving", "weights"], "terms"),
            ("ReduceSum", ["terms", "middle_axis"], "driven"),
            ("Gather", ["features", "readings"], "reading"),
            ("Sub", ["reading", "offset"], "shifted"),
            ("Sub", ["shifted", "driven"], "difference"),
            *rest,
            ("Concat", ["own", "doubt"], "raw"),
        ]
        along = {"Gather": {"axis": 1}, "Concat": {"axis": 1}}
        nodes = nodes_of(steps, **along, ReduceSum={"keepdims": 0})
        constants = constants | {
            "weights": self.weights.T,
            "offset": self.offset,
            "middle_axis": [1],
        }
        constants |= {"drives": self.drives.T, "readings": self.readings}
        arrays = {name: np.asarray(it) for name, it in constants.items()}
        typed = {
            k: it.astype(np.int64 if it.dtype.kind == "i" else np.float32)
            for k, it in arrays.items()
        }
        return graph(nodes, typed, inputs)


def mean_of(values: Floats) -> Floats:
    """Of each column's readings; 0 without any."""
    seen = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    return (np.nansum(values, axis=0, dtype=np.float64) / seen).astype(np.float32)


def least_sizes(examples: Examples, columns: Ints) -> Floats:
    """A quarter of each column's smallest step within a run, and 0 if it has none.

    The median of a coarse reading rests for long, and then moves a whole step. That is no fault.
    """
    steps = np.abs(np.diff(examples.x[:, columns], axis=0))
    real = (steps > 0) & (np.diff(examples.shot) == 0)[:, None]
    return np.nan_to_num(steps.min(axis=0, where=real, initial=np.inf), posinf=0) / 4


def usual_sizes(network: Network, task: Task, readings: int) -> Floats:
    """Each symptom's size in the median run, as scales × symptoms × readings.

    It is NaN where too little was seen.
    """
    runs = _raw(network, task, [task.train, task.validation])
    shape = (MOST_SCALES, len(SYMPTOMS), readings)
    sums, counts = _powers(runs, shape, False, lambda _, it: it.size)
    enough = counts.sum(axis=0) >= FEWEST_LEVELS
    if not enough[:, SHIFT].any():
        raise FitError(
            f"The runs are too short to give a baseline, which takes {BLOCK**2} ticks of "
            f"{task.tick:g} s. Give longer runs, or a shorter dataset.tick."
        )
    # Runs in which a reading rests say nothing of how far it moves when it does.
    by_run = -np.sort(-sums / np.maximum(counts, 1), axis=0)
    middle = (by_run > 0).sum(axis=0, keepdims=True) // 2
    usual = np.where(enough, np.take_along_axis(by_run, middle, 0)[0] ** 0.25, np.nan)
    usual[0, [JITTER, OFFSET]] = np.nan  # four ticks are too few to measure them
    return usual


def allowances(network: Network, task: Task, usual: Floats, adapts: bool) -> Floats:
    """How far departures exceed `usual`. Without it, one jumpy channel would set the threshold.

    Validation runs count too, so that an upset in them dulls only its own channel. That also hides
    it from the threshold, so they do not count where they must show a rate of false alarms.
    """
    parts = [task.train] if task.sets_a_rate else [task.train, task.validation]
    sums, counts = _powers(
        _raw(network, task, parts), usual.shape, adapts, lambda scale, it: it.over(usual[scale])
    )
    return np.maximum(sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1), 1) ** 0.25


def _raw(network: Network, task: Task, parts: list[Examples]) -> Iterator[Iterator[Floats]]:
    return (map(network, stretch) for it in parts for stretch in task.inputs.series(it.slices))


def _powers(
    runs: Iterator[Iterator[Floats]],
    shape: tuple[int, ...],
    adapts: bool,
    measure: Callable[[int, Found], Floats],
) -> Floats:
    """For each reference run, the sums of a measure's fourth powers, and their counts.

    Rare large moves then count for more than they would in a standard deviation.
    """
    totals = []
    for stretch in runs:
        memory, total = start_scales(shape[0], LEVELS, 2 * shape[2], adapts), np.zeros((2, *shape))
        for raw in stretch:
            for scale, found in enumerate(departures(memory, raw)):
                powers = np.square(np.square(measure(scale, found), dtype=np.float64))
                total[:, scale] += np.nansum(powers, axis=0), (powers >= 0).sum(axis=0)
        totals.append(total)
    return np.stack(totals, axis=1)
