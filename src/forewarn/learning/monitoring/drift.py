"""Which signals no longer look as they did in training.

Whole shots are compared, since the ticks of one are not independent, and only stable ones, so that
more disruptions are not taken for drift.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from forewarn.arrays import Floats
from forewarn.learning.monitoring.summaries import KINDS

SHARES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
LEVEL = 0.01  # how often a healthy file may be said to have drifted
LEAST_SHIFT = 0.25  # of the shots; many shots would show shifts too small to matter
ROUNDING = 1e-4


def usual_values(signals: Sequence[str], found: Mapping[str, Floats]) -> dict[str, Any]:
    """What a predictor keeps: the quantiles of each summary over the stable training shots."""

    def quantiles(values: Floats) -> str:
        known = values[np.isfinite(values)]
        return " ".join(f"{it:.6g}" for it in np.quantile(known, SHARES)) if len(known) else ""

    by_signal = {
        signal: {kind: quantiles(found[kind][:, place]) for kind in KINDS}
        for place, signal in enumerate(signals)
    }
    return {"shots": len(found[KINDS[0]]), "signals": by_signal}


def drifted(
    usual: Mapping[str, Any], signals: Sequence[str], found: Mapping[str, Floats]
) -> list[dict[str, Any]]:
    """For each signal that has drifted, the summary that moved most. The worst come first.

    `shift` is the Kolmogorov–Smirnov distance at the kept quantiles: the share of the shots that
    would have to move for the two to agree.
    """
    rows, tests = [], len(signals) * len(KINDS)
    for place, signal in enumerate(signals):
        moved: list[dict[str, Any]] = []
        for kind in KINDS:
            before = np.array(usual["signals"][signal][kind].split(), float)
            now = found[kind][np.isfinite(found[kind][:, place]), place]
            if not (len(before) and len(now)):
                continue
            slack = ROUNDING * np.abs(before)
            below, up_to = (now[:, None] < before - slack, now[:, None] <= before + slack)
            shift = max(*(below.mean(axis=0) - SHARES), *(SHARES - up_to.mean(axis=0)))
            luck = math.sqrt(math.log(2 * tests / LEVEL) / 2 * (1 / len(now) + 1 / usual["shots"]))
            if shift > max(LEAST_SHIFT, luck):
                medians = {
                    "training": float(before[len(SHARES) // 2]),
                    "now": float(np.median(now)),
                }
                moved.append({"signal": signal, "what": kind, **medians, "shift": float(shift)})
        rows += sorted(moved, key=lambda row: -row["shift"])[:1]
    return sorted(rows, key=lambda row: -row["shift"])
