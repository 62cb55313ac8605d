"""Earlier predictor formats, rewritten as the present one."""

import math
from typing import Any

# What format 1 left to the names of columns.
_GATES: dict[str, dict[str, float]] = {
    "ip_prog": {"least": 100e3, "steepest": 60e3},
    "time_domain": {"least": 2, "most": 2},
    "dipprog_dt": {"most": math.nextafter(60e3, 0)},
}
_POLARITY = ("ip", "ip_error", "v_loop")


def from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    clocking = dict(saved["clocking"])
    inputs, gate, age = clocking["inputs"], clocking["gate"], clocking.pop("longest_fill")
    clocking |= {
        "gate": gate and {"column": gate, **_GATES[gate]},
        "longest_ages": None if age is None else [age] * len(inputs),
        "polarity": [name for name in _POLARITY if name in inputs and "ip" in inputs],
    }
    return saved | {"clocking": clocking}
