"""What every step of the chain with a memory has in common."""

from types import SimpleNamespace
from typing import Protocol

from forewarn.arrays import Floats

Memory = SimpleNamespace


class Stage(Protocol):
    """A frozen dataclass of constants, all of which are saved in the predictor.

    Whatever changes from tick to tick is in its memory. A step takes any number of ticks, so batch
    prediction and a stream run the same code.
    """

    def start(self, width: int, tick: float) -> Memory:
        """A fresh memory, for one armed stretch of rows that are `width` wide."""

    def step(self, memory: Memory, rows: Floats, /) -> Floats:
        """One row out for each row in."""
