"""When a tokamak is in flattop. The measured current never decides: a disruption changes it."""

import math
from collections.abc import Collection

import numpy as np

from forewarn.arrays import Bools, Floats

LEAST_CURRENT = 100e3  # A
STEEPEST_SLOPE = 60e3  # A/s
FLATTOP_DOMAIN = 2  # disruption-py's code for it
GATE_COLUMNS = ("ip_prog", "time_domain", "dipprog_dt")  # in order of preference


def choose_gate(filled_columns: Collection[str]) -> str | None:
    return next((name for name in GATE_COLUMNS if name in filled_columns), None)


class Gate:
    """Decides at each reading of the gate's column, and holds that decision through gaps."""

    def __init__(self, column: str) -> None:
        self.column = column
        self.armed = False
        self.latest = (math.nan, math.nan)  # time and value

    def __call__(self, times: Floats, readings: Floats) -> Bools:
        decisions = []
        for time, value in zip(times.tolist(), readings.tolist(), strict=True):
            if math.isfinite(value):
                self.armed = self._in_flattop(time, value)
                self.latest = (time, value)
            decisions.append(self.armed)
        return np.array(decisions)

    def _in_flattop(self, time: float, value: float) -> bool:
        if self.column == "ip_prog":
            before, earlier = self.latest
            flat = abs(value - earlier) < STEEPEST_SLOPE * (time - before)
            return flat and abs(value) >= LEAST_CURRENT
        if self.column == "time_domain":
            return value == FLATTOP_DOMAIN
        return abs(value) < STEEPEST_SLOPE
