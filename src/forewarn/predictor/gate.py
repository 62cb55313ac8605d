"""When a tokamak is in flattop. The measured current never decides: a disruption changes it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from forewarn.arrays import Bools, Floats
from forewarn.predictor.stage import Memory


@dataclass(frozen=True)
class Gate:
    """Armed while the size of a column lies within limits, and perhaps its slope too."""

    column: str
    least: float = 0.0
    most: float | None = None
    steepest: float | None = None  # a second
    # While armed, a reading that changes by more than this share of the one before is no end of
    # flattop: the signal is lost. The gate stays armed until it comes back.
    largest_step: float | None = None

    def start(self) -> Memory:
        return Memory(armed=False, lost=False, time=math.nan, value=math.nan)

    def read(self, memory: Memory, time: float, value: float) -> None:
        """Decide at each reading, and hold that decision through gaps."""
        if not math.isfinite(value):
            return
        memory.lost = memory.armed and self._leaps(value, memory.value)
        if not memory.lost:
            memory.armed = self._is_flat(value, memory.value, time - memory.time)
            memory.time, memory.value = time, value

    def verdicts(self, time: Floats, values: Floats) -> tuple[Bools, Bools]:
        """Each reading's verdict if it follows the one before, and whether that changes nothing."""
        before = np.append(np.nan, values[:-1])
        with np.errstate(invalid="ignore"):
            armed = self._is_flat(values, before, np.diff(time, prepend=np.nan))
            lost = armed & self._leaps(values, before)
        return armed, np.isfinite(values) & ~lost & (armed == np.roll(armed, 1))

    def _is_flat(self, value: Any, before: Any, seconds: Any) -> Any:
        return (
            (abs(value) >= self.least)
            & (self.most is None or abs(value) <= self.most)
            & (self.steepest is None or abs(value - before) < self.steepest * seconds)
        )

    def _leaps(self, value: Any, before: Any) -> Any:
        most = self.largest_step
        return most is not None and abs(value - before) > most * abs(before)

    @property
    def never_armed(self) -> str:
        """For a message about a shot that has readings of the column, and no armed tick."""
        needs = [f"a size of {self.least:g} or more"] if self.least else []
        needs += [] if self.most is None else [f"a size under {self.most:g}"]
        needs += [] if self.steepest is None else [f"a slope under {self.steepest:g} a second"]
        wanted = f"the value {self.most:g}" if self.least == self.most else " and ".join(needs)
        return f"never armed by {self.column}, which needs {wanted}"
