"""Normal running of the simulated ring: what is asked of the supplies, and how they are cooled.

`pace` scales every duration, and is 1 for runs of full length.
"""

import numpy as np
from scipy.special import expit

from forewarn.arrays import Floats
from forewarn.simulate.magnets import LATTICES, SECTOR, Magnets
from forewarn.simulate.wander import wander

YEAR = 365.25 * 86400


def set_currents(magnets: Magnets, seconds: int, pace: float, rng: np.random.Generator) -> Floats:
    """Magnets × seconds: a lattice, the operators' trims, and the orbit feedback's answers."""
    count, main = len(magnets.names), magnets.has_voltage
    trim = rng.normal(0, 0.003, len(SECTOR))[magnets.family] + rng.normal(0, 0.0005, count)
    lattice = magnets.lattices[rng.integers(LATTICES)]
    settled = magnets.feedback @ rng.normal(0, 1, count)  # the floor has moved since the last run
    standing = lattice * (1 + trim * main) + settled

    # Each change is a pattern over magnets times a course in time.
    patterns = [standing, *magnets.ground_motion]
    courses = [np.ones(seconds), *wander((len(magnets.ground_motion), seconds), 600 * pace, rng)]
    for course in _changes(600, seconds, pace, rng):  # a user moves an undulator's gap
        beside = rng.choice(np.flatnonzero(magnets.family < 2))
        patterns.append(rng.normal(0, 1.5) * magnets.feedback[:, beside])
        courses.append(course)
    for course in _changes(3600, seconds, pace, rng):  # an operator trims tune or chromaticity
        family = magnets.family == rng.choice(magnets.family[main])
        change = rng.normal(0, 0.002) * standing * family
        patterns.append(change + magnets.feedback @ change)
        courses.append(course)
    for course in _changes(3600, seconds, pace, rng):  # or steers one beamline
        local = ~main & (magnets.sector == rng.choice(magnets.sector))
        patterns.append(rng.normal(0, 1.5, count) * local)
        courses.append(course)
    return np.array(patterns, np.float32).T @ np.array(courses, np.float32)


def water_temperature(
    magnets: Magnets, start: float, seconds: int, pace: float, rng: np.random.Generator
) -> Floats:
    """Magnets × seconds, °C: the season, the central plant, and each sector's mixing valve."""
    sectors = magnets.sector[-1] + 1
    plant = 25.5 + 0.4 * np.sin(2 * np.pi * start / YEAR)
    plant += 0.25 * wander((seconds,), 2400 * pace, rng)
    water = plant + 0.08 * wander((sectors, seconds), 900 * pace, rng)
    for course in _changes(3600, seconds, pace, rng):  # a valve sticks, or a pump is switched
        water[rng.integers(sectors)] += rng.normal(0, 0.5) * course
    return water.astype(np.float32)[magnets.sector] + magnets.water_offset[:, None].astype("f4")


def _changes(every: float, seconds: int, pace: float, rng: np.random.Generator) -> list[Floats]:
    """Smooth steps from 0 to 1 that come at random, on average once in `every` seconds."""
    moments = rng.uniform(0, seconds, rng.poisson(seconds / (every * pace)))
    return [expit((np.arange(seconds) - at) / (rng.uniform(1, 8) * pace)) for at in moments]
