"""The simulated ring's hardware, which is the same whatever runs are drawn on it."""

from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Bools, Floats, Ints, Texts

HARDWARE_SEED = 1104
FULL_RING = 40  # sectors
LATTICES = 3
GROUND_MODES = 12
PLANES = {"H": (36, 0.2), "V": (19, 0.27)}  # each plane's tune: whole part and fraction

# In the beam's order. Half B is the mirror image, less S4.
HALF_A = "H1 V1 Q1 Q2 S1 H2 V2 Q3 S2 H3 V3 Q4 S3 H4 V4 Q5 S4".split()  # noqa: SIM905
SECTOR = [f"A:{name}" for name in HALF_A] + [f"B:{name}" for name in HALF_A[-2::-1]]
DESIGN_CURRENTS = {"Q": (190, 340, 250, 310, 390), "S": (95, 150, 170, 120)}  # A

# By kind: resistance (Ω), and warming over the cooling water (K) at a rated current (A).
CORRECTOR = (0.12, 25, 100)
RATINGS = {"H": CORRECTOR, "V": CORRECTOR, "Q": (0.04, 16, 400), "S": (0.1, 14, 180)}


@dataclass(frozen=True)
class Magnets:
    """One value a magnet, in the beam's order, unless a shape is given."""

    names: Texts
    kind: Texts
    sector: Ints
    family: Ints  # the same place in every sector
    has_voltage: Bools  # quadrupoles and sextupoles; the others are correctors
    lattices: Floats  # lattices × magnets, A
    resistance: Floats  # Ω at 25 °C
    inductance: Floats  # H
    warming: Floats  # K/W
    thermal_time: Floats  # s
    water_offset: Floats  # K
    sensor_offset: Floats  # current, voltage, temperature × magnets, in units of the noise
    sensor_noise: Floats  # likewise, relative to the typical sensor
    feedback: Floats  # magnets × magnets: amperes asked of each corrector per ampere of error
    ground_motion: Floats  # modes × magnets: the correctors' answer as the floor sways, A


def build_magnets(sectors: int) -> Magnets:
    rng = np.random.default_rng(HARDWARE_SEED)
    count = sectors * len(SECTOR)
    sector, family = np.divmod(np.arange(count), len(SECTOR))
    kind = np.array([place[2] for place in SECTOR])[family]
    has_voltage = np.isin(kind, list(DESIGN_CURRENTS))
    resistance, rise, rated = np.array([RATINGS[letter] for letter in kind]).T

    design = np.array([DESIGN_CURRENTS.get(p[2], (0,) * 4)[int(p[3]) - 1] for p in SECTOR])
    optics = design * rng.normal(1, 0.04, (LATTICES, len(SECTOR)))
    focusing = optics[:, family] * rng.normal(1, 0.004, count)
    steering = rng.normal(0, 30, count) + rng.normal(0, 4, (LATTICES, count))
    feedback = _feedback(kind, sectors, rng)
    return Magnets(
        names=np.array([f"S{s + 1}{SECTOR[f]}" for s, f in zip(sector, family, strict=True)]),
        kind=kind,
        sector=sector,
        family=family,
        has_voltage=has_voltage,
        lattices=np.where(has_voltage, focusing, steering),
        resistance=resistance * rng.lognormal(0, 0.06, count),
        inductance=resistance * rng.uniform(0.2, 0.5, count),
        warming=rise / (resistance * rated**2) * rng.lognormal(0, 0.15, count),
        thermal_time=np.where(has_voltage, 150, 400) * rng.lognormal(0, 0.25, count),
        water_offset=rng.normal(0, 0.4, sectors)[sector],
        sensor_offset=rng.normal(0, 10, (3, count)),
        sensor_noise=rng.lognormal(0, 0.3, (3, count)),
        feedback=feedback,
        ground_motion=rng.normal(0, 0.05, (GROUND_MODES, count)) @ feedback.T,
    )


def _feedback(kind: Texts, sectors: int, rng: np.random.Generator) -> Floats:
    """Damped least-squares orbit correction, with a beam position monitor at each quadrupole.

    A kick at j moves the closed orbit at i by √(βi βj) cos(|φi − φj| − πν) / (2 sin πν).
    """
    count = len(kind)
    feedback = np.zeros((count, count))
    for plane, (whole, fraction) in PLANES.items():
        tune = round(whole * sectors / FULL_RING) + fraction
        beta = np.tile(rng.uniform(4, 28, len(SECTOR)), sectors)
        phase = 2 * np.pi * tune * np.cumsum(1 / beta) / np.sum(1 / beta)
        # A quadrupole or sextupole steers only as far as the beam passes off its centre.
        kick = (kind == plane) + rng.normal(0, 1, count) * (
            0.1 * (kind == "Q") + 0.02 * (kind == "S")
        )
        wave = np.cos(np.abs(phase[:, None] - phase) - np.pi * tune) / (2 * np.sin(np.pi * tune))
        orbit = (np.sqrt(np.outer(beta, beta)) * wave * kick)[kind == "Q"]
        own = orbit[:, kind == plane]
        damping = 10 * np.eye(own.shape[1])
        feedback[kind == plane] = -np.linalg.solve(own.T @ own + damping, own.T @ orbit)
    np.fill_diagonal(feedback, 0)  # a failing corrector cannot mend itself
    return feedback
