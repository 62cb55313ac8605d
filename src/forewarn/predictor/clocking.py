"""What a predictor reads, and the constants by which its clock turns rows into slices."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.predictor.gate import Gate
from forewarn.predictor.health import Health

_ZERO, _NAN = np.zeros(1, np.float32), np.float32("nan")


@dataclass(frozen=True)
class Clocking:
    tick: float  # s
    inputs: tuple[str, ...]
    gate: Gate | None = None
    interpolate: bool = False
    # For logs: the ticks for which each input's reading stands in for missing ones.
    longest_ages: tuple[int, ...] | None = None
    # For logs: a tick takes each input's latest reading, whichever row since the last tick has it.
    gathers: bool = False
    # Inputs for which it takes the mean of those readings instead, and how many there usually are.
    # With under four fifths there is no value: its noise, held, would look like a lasting change.
    averages: dict[str, int] = field(default_factory=dict)
    sums: dict[str, int] = field(default_factory=dict)  # each adds up so many inputs in a row
    polarity: tuple[str, ...] = ()  # inputs that change sign where the first of them is negative
    missing_values: tuple[float, ...] = ()  # readings that stand for no reading
    shortest: float = 0.0  # s: training left out the shots that were armed for less
    jitter: float = 1e-3  # of a tick: a row this close to a tick is on it
    stale_after: int = 2  # ticks without a reading
    # For logs: inputs that keep their value. Their ages say how long one shows a live logger.
    on_change: tuple[str, ...] = ()
    zero_is_missing: tuple[str, ...] = ()  # inputs in which 0 stands for no reading
    # For shots. With `health`, a broken signal is NaN. Without, only a missing one is noticed.
    health: Health | None = None
    missing_after: int = 3  # ticks without a reading, where `health` does not say
    longest_jump: int = 1000  # ticks from one sample to the next, and so the most work in a step

    @property
    def reads_logs(self) -> bool:
        return self.longest_ages is not None

    @property
    def unit(self) -> str:
        """What messages call one episode."""
        return "run" if self.reads_logs else "shot"

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """What a raw row holds."""
        gate = (self.gate.column,) if self.gate else ()
        return tuple(dict.fromkeys(self.inputs + gate))

    @cached_property
    def signals(self) -> tuple[str, ...]:
        """What a slice holds."""
        return tuple(self.sums) or self.inputs

    @cached_property
    def signs(self) -> Floats:
        """Each input's factor where the first of `polarity` is positive, and where negative."""
        flipped = np.where(np.isin(self.inputs, self.polarity), -1, 1)
        return np.array([abs(flipped), flipped], np.float32)

    def readings(self, values: Floats) -> Floats:
        """With NaN for each of the `missing_values`, and for each zero that is one."""
        for code in self.missing_values:
            values = np.where(values == np.float32(code), _NAN, values)
        return np.where(values == self._zeros, _NAN, values) if self.zero_is_missing else values

    @cached_property
    def _zeros(self) -> Floats:
        return np.where(self.flags(self.zero_is_missing), _ZERO, _NAN)

    def flags(self, names: tuple[str, ...]) -> list[int]:
        """For each column, whether it is one of these."""
        return [int(name in names) for name in self.columns]

    @cached_property
    def fewest_readings(self) -> Ints:
        """For each column, those that a mean needs; 0 where none is taken."""
        usual = np.array([self.averages.get(name, 0) for name in self.columns])
        return np.maximum(4 * usual // 5, usual > 0)

    @property
    def row_step(self) -> float:
        """The time between the rows that it expects."""
        return self.tick / max(self.averages.values(), default=1)

    @property
    def of_gathered_rows(self) -> "Clocking":
        """For rows that each hold what a tick has gathered."""
        return replace(self, averages=dict.fromkeys(self.averages, 1))

    @property
    def never_armed(self) -> str:
        """For a message about data that gives no armed tick."""
        if self.averages:
            return f"empty, or slower than the training logs, with a row each {self.row_step:g} s"
        return self.gate.never_armed if self.gate else "empty"

    @cached_property
    def longest_gaps(self) -> tuple[int, ...]:
        """For each column, the ticks without a reading beyond which it is missing."""
        own = self.longest_ages or (self.health.longest_gap if self.health else ())
        return own + (self.missing_after,) * (len(self.columns) - len(own))

    @cached_property
    def longest_pause(self) -> int:
        """Of more ticks than this without a row, the middle ones are left out."""
        if self.longest_ages:  # further ones would change nothing
            return max(*self.longest_ages, self.stale_after) + 2
        return self.longest_jump

    @property
    def reach(self) -> float:
        """The time from one sample to the next beyond which it is in doubt. Logs do pause."""
        return math.inf if self.reads_logs else self.longest_jump * self.tick
