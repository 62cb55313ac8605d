"""One shot's plasma current, measured against itself so that its size, unit and sign drop out."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forewarn.arrays import Floats

FEWEST_ROWS = 8
PLASMA = 0.2  # of the usual current: above this there is a plasma
ABOVE_NOISE = 5.0  # standard deviations that a plasma's current must reach


@dataclass(frozen=True)
class Current:
    """The rows that have a reading. Currents are in units of the flattop's, so they are near 1."""

    time: Floats
    raw: Floats
    smooth: Floats  # without glitches, and never rising once the plasma is gone
    flattop: float  # in the file's unit, with its sign
    noise: float  # of one reading
    first: int  # the plasma's first and last rows
    last: int

    @property
    def duration(self) -> float:
        return float(self.time[self.last] - self.time[self.first])

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.time[self.first : self.last + 1])))

    @property
    def rise_time(self) -> float:
        """From 20% of the flattop's current to 80%."""
        plasma = self.smooth[self.first :]
        return float(self.time[self.first + (plasma >= 0.8).argmax()] - self.time[self.first])

    def row_at(self, time: float) -> int:
        """The first row at or after this time."""
        return int(self.time.searchsorted(time))


def current_of(time: Floats, ip: Floats) -> Current | None:
    """None where the readings show no plasma."""
    time, ip = time[~np.isnan(ip)], ip[~np.isnan(ip)]
    if len(time) < FEWEST_ROWS or not (smooth := running_median(ip, 5)).any():
        return None
    # Rows may crowd before a disruption, so each counts for the time that it covers.
    weights = np.gradient(time)
    sign = np.sign(_quantile(smooth, weights * np.abs(smooth), 0.5))
    usual = sign * _quantile(np.abs(smooth), weights * np.abs(smooth), 0.75)
    first, last = _best_stretch((np.clip(smooth / usual, 0, 1) - PLASMA) * weights)
    if last - first + 1 < FEWEST_ROWS:
        return None

    # The first third is left out, since the current may overshoot there.
    late = slice(int(time.searchsorted((2 * time[first] + time[last]) / 3)), last + 1)
    flattop = sign * _quantile(sign * smooth[late], weights[late], 0.9)
    # For white noise, the median size of a second difference is 1.65 standard deviations.
    noise = float(np.median(np.abs(np.diff(ip[first : last + 1], 2)))) / 1.65
    if sign * flattop <= ABOVE_NOISE * noise:
        return None
    smooth = smooth / flattop
    smooth[last + 1 :] = np.minimum.accumulate(smooth[last + 1 :]).clip(0)
    return Current(time, ip / flattop, smooth, float(flattop), noise / abs(flattop), first, last)


def running_median(values: Floats, rows: int) -> Floats:
    """It removes glitches, and leaves a sharp fall where it is."""
    return np.median(sliding_window_view(np.pad(values, rows // 2, "edge"), rows), axis=1)


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _best_stretch(gains: Floats) -> tuple[int, int]:
    """The first and last rows of the largest sum. It spans dropouts, but not far-off glitches."""
    total = np.append(0, gains.cumsum())
    stop = int((total - np.minimum.accumulate(total)).argmax())
    return int(total[: stop + 1].argmin()), stop - 1
