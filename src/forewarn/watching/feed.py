"""What a folder of logs and EPICS channels have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from forewarn.arrays import Bools, Floats
from forewarn.predictor.clocking import Clocking
from forewarn.sources.stretches import longest_pause_at

WAIT = 30.0  # s


class Rows(NamedTuple):
    places: Any  # of its channels among the predictor's signals
    time: Floats  # rising
    values: Floats  # rows × channels


class Trouble(NamedTuple):
    """Something that went wrong once, such as a line that cannot be read."""

    time: float
    reason: str
    file: str | None
    detail: str


class Delivery(NamedTuple):
    """Readings later than all before, unless after a `restart`."""

    rows: list[Rows]
    troubles: list[Trouble]
    late: Sequence[Rows] = ()  # their ticks are gone, but the latest of them serve the next
    restart: bool = False  # the machine's clock was set back


class Feed(Protocol):
    def poll(self, now: float) -> Iterator[Delivery]:
        """What is new. `now` is in seconds on a clock that is never set."""

    def is_silent(self, now: float) -> bool: ...

    def rest(self, spent: float) -> float:
        """The seconds until the next poll, after one that took so many of the processor's."""

    def saved(self) -> dict[str, Any]:
        """How far it has delivered, as JSON."""


@dataclass(frozen=True)
class Limits:
    """In seconds."""

    tick: float
    row_step: float  # between the rows that the model expects
    steps: Floats  # for each signal, the longest time between two readings that is usual
    held: Bools  # the signals that are logged only when they change
    wait: float  # for rows that are late

    @property
    def pause(self) -> float:
        """Without a row, after which a new run begins, as in `predict`."""
        return longest_pause_at(self.tick)

    @property
    def silence(self) -> float:
        """Without a reading of any signal, which is then a fault."""
        return max(self.wait, float(self.steps.min()))


def limits_of(clocking: Clocking, wait: float) -> Limits:
    ticks = np.maximum(np.array(clocking.longest_ages, float), 3)
    held = np.isin(clocking.columns, clocking.on_change)
    return Limits(clocking.tick, clocking.row_step, ticks * clocking.tick, held, wait)
