"""What a tokamak's diagnostics add to the truth. Nothing here knows whether a shot disrupts."""

from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Floats, Ints
from forewarn.simulate.machines import Machine

GLITCH = 15  # times the usual noise
GLITCH_RATE = 0.001


@dataclass(frozen=True)
class Diagnostic:
    """Its signals drop out together."""

    noise: dict[str, float]  # as a share of the reading
    floor: dict[str, float]  # noise in the signal's own unit
    gap_rate: float
    absent_rate: float  # share of shots with no reading at all


DIAGNOSTICS = (
    Diagnostic({"v_loop": 0.08}, {"v_loop": 0.15}, 0.003, 0),
    Diagnostic({"mode": 0.08}, {"mode": 2e-5}, 0.003, 0.01),
    Diagnostic({}, {"height": 1e-3}, 0.003, 0.003),
    Diagnostic(
        noise={"beta_p": 0.03, "li": 0.008, "q95": 0.005, "q0": 0.02, "kappa": 0.003, "wmhd": 0.03},
        floor={"lower_gap": 1.5e-3, "upper_gap": 1.5e-3},
        gap_rate=0.01,
        absent_rate=0.003,
    ),
    Diagnostic({"radiated_fraction": 0.1}, {}, 0.01, 0.02),
)


def measure(
    machine: Machine, truth: dict[str, Floats], shot: Ints, rng: np.random.Generator
) -> dict[str, Floats]:
    """Readings with noise, glitches, gaps, and now and then a diagnostic out for a whole shot."""
    rows, local = len(shot), shot - shot[0]

    def noise() -> Floats:
        draws = machine.noise * rng.standard_normal(rows, dtype=np.float32)
        draws[rng.integers(rows, size=rng.binomial(rows, GLITCH_RATE))] *= GLITCH
        return draws

    def presence(gap_rate: float, absent_rate: float) -> Floats:
        lost = (rng.random(rows) < gap_rate) | (rng.random(local[-1] + 1) < absent_rate)[local]
        return np.where(lost, np.nan, 1.0)

    readings = dict(truth)
    for diagnostic in DIAGNOSTICS:
        present = presence(diagnostic.gap_rate, diagnostic.absent_rate)
        for name in diagnostic.noise | diagnostic.floor:
            spread = np.abs(truth[name]) * diagnostic.noise.get(name, 0)
            spread += diagnostic.floor.get(name, 0)
            readings[name] = (truth[name] + spread * noise()) * present

    # Signals that are computed from one reading share its error.
    current_error = 2e3 * noise() * presence(0.003, 0)
    density_gain = (1 + 0.015 * noise()) * presence(0.01, 0.015)
    for name in ("ip", "ip_error"):
        readings[name] = truth[name] + current_error
    for name in ("n_e", "greenwald_fraction"):
        readings[name] = truth[name] * density_gain
    return readings
