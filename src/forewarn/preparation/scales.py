"""Time scales that suit a machine: the disruption paper's, shortened to fit short shots."""

import math

import numpy as np

from forewarn.episodes import Episodes
from forewarn.settings.dataset import Scales

PAPER_SHORTEST = 0.15  # s of flattop


def shortening(rows: Episodes) -> float:
    """1, or a power of ten that fits the paper's times to shots that its rules would all drop."""
    first, last = rows.take(rows.lengths > 0).first_and_last
    usual = float(np.median(last - first)) if len(first) else 0.0
    return 10.0 ** math.floor(math.log10(usual / 0.2)) if 0 < usual < PAPER_SHORTEST else 1.0


def time_scales(slices: Episodes, tick: float) -> dict[str, float]:
    """They are round, so that a few more shots do not change them, and versions stay comparable."""
    second = max(1.0, _rounded(20 * tick))  # what the paper's second is on a very slow clock
    shot = min(_rounded(max(float(np.median(slices.lengths)), 3) * tick), second)
    third = _rounded(shot / 3)
    scales = Scales(min(0.1 * second, third), min(0.4 * second, shot), third, shot, 1.5 * shot)
    found = {name: round(max(span, tick), 9) for name, span in scales._asdict().items()}
    return found | {"shortening": shortening(slices)}


def _rounded(seconds: float) -> float:
    """The nearest of … 0.1, 0.3, 1, 3, 10 …"""
    decade, half = divmod(round(2 * math.log10(seconds)), 2)
    return float(f"{3 if half else 1}e{decade}")
