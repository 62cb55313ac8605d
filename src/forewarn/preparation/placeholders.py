"""Values such as -9999, which stand for no reading."""

import numpy as np

from forewarn.arrays import Bools, Floats
from forewarn.episodes import Episodes

_NINES = [
    float(f"{sign}{'9' * whole}.{rest}")
    for sign in "+-"
    for whole in range(2, 8)
    for rest in ("25", *("9" * digits for digits in range(8 - whole)))
]
_INTEGER_ENDS = [-(2.0**15), 2.0**15 - 1, 2.0**16 - 1, -(2.0**31), 2.0**31, 2.0**32]
_USUAL = np.array(_NINES + _INTEGER_ENDS, np.float32)
_ABSURD = 1e29  # above any density, in m⁻³
NEAR = 0.25  # of a code's size: a signal that comes so close may really reach it


def approached(table: Episodes, extremes: Floats) -> Bools:
    """For each extreme that looks like a code, whether its episode has other readings near it.

    `extremes` is episodes × 2 × signals.
    """
    found = np.isin(extremes, _USUAL)
    for shot, end, signal in np.argwhere(found).tolist():
        values = table.values[table.offsets[shot] : table.offsets[shot + 1], signal]
        found[shot, end, signal] = _near(values, extremes[shot, end, signal]).any()
    return found


def placeholders(extremes: Floats, approaches: Bools) -> tuple[float, ...]:
    """The codes that are the very extreme of several shots or signals, and far from all else.

    A positive one may be where a diagnostic saturates, so it must be found in two signals.
    """
    suspect = np.isin(extremes, _USUAL) | (np.abs(extremes) >= _ABSURD)
    distinct, counts = np.unique(extremes[suspect], return_counts=True)
    found = []
    for value in distinct[counts > 1].tolist():
        holds = extremes == value
        reached = ((holds & approaches) | _near(extremes, value)).any(axis=(0, 1))
        if abs(value) >= _ABSURD or (holds.any(axis=(0, 1)) & ~reached).sum() > (value > 0):
            found.append(float(str(np.float32(value))))
    return tuple(found)


def _near(values: Floats, code: float) -> Bools:
    return (values != code) & np.isclose(values, code, NEAR)
