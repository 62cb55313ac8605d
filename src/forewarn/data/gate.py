"""When a tokamak is in flattop. The measured current never decides: a disruption changes it."""

import math
from collections.abc import Collection

LEAST_CURRENT = 100e3  # A
STEEPEST_SLOPE = 60e3  # A/s
FLATTOP_DOMAIN = 2  # disruption-py's code for it
GATE_COLUMNS = ("ip_prog", "time_domain", "dipprog_dt")  # in order of preference


def choose_gate(filled_columns: Collection[str]) -> str | None:
    return next((name for name in GATE_COLUMNS if name in filled_columns), None)


def never_armed(column: str | None) -> str:
    needs = {"ip_prog": "a flat 100 kA or more, in A", "time_domain": "the value 2"}
    return f"never armed by {column}, which needs {needs.get(str(column), 'under 60 kA/s, in A/s')}"


class Gate:
    """Decides at each reading of the gate's column, and holds that decision through gaps."""

    def __init__(self, column: str | None) -> None:
        self.column = column
        self.armed = column is None
        self._latest = (math.nan, math.nan)  # time and value

    def read(self, time: float, value: float) -> None:
        if self.column is None or not math.isfinite(value):
            return
        if self.column == "ip_prog":
            (before, earlier), self._latest = self._latest, (time, value)
            flat = abs(value - earlier) < STEEPEST_SLOPE * (time - before)
            self.armed = flat and abs(value) >= LEAST_CURRENT
        elif self.column == "time_domain":
            self.armed = value == FLATTOP_DOMAIN
        else:
            self.armed = abs(value) < STEEPEST_SLOPE
