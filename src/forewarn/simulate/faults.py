"""The ways in which one magnet or its supply degrades before it trips."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from forewarn.arrays import Floats
from forewarn.simulate.magnets import RATINGS, Magnets
from forewarn.simulate.wander import wander


class Failure(Enum):
    BLOCKED_COOLING = auto()
    LOOSE_CONTACT = auto()
    SHORTED_TURNS = auto()
    DRIFTING_TRANSDUCER = auto()
    UNSTABLE_REGULATOR = auto()


@dataclass(frozen=True)
class Fault:
    """Each effect is a relative change, one a second, and is 0 up to the onset."""

    magnet: int
    onset: int  # s into the run
    current: Floats | float = 0.0  # what really flows
    readback: Floats | float = 0.0  # what the supply says of it
    field: Floats | float = 0.0  # per ampere
    resistance: Floats | float = 0.0
    warming: Floats | float = 0.0  # per watt


def draw_fault(magnets: Magnets, seconds: int, rng: np.random.Generator) -> Fault:
    """Any kind of magnet may fail in any way, but within a kind the hotter ones fail more."""
    load = magnets.lattices.mean(axis=0) ** 2 * (magnets.kind == rng.choice(list(RATINGS)))
    magnet = int(rng.choice(len(load), p=load / load.sum()))
    onset = int(seconds * rng.uniform(0.15, 0.7))
    progress = np.maximum(np.arange(seconds) - onset, 0) / (seconds - 1 - onset)
    severity = rng.lognormal(0, 0.7) * progress ** rng.uniform(0.7, 2.5)

    match list(Failure)[rng.integers(len(Failure))]:
        case Failure.BLOCKED_COOLING:
            return Fault(magnet, onset, warming=0.6 * severity)
        case Failure.LOOSE_CONTACT:
            extra = 0.04 * severity * np.exp(0.4 * wander((seconds,), 20, rng))
            # The joint is a hot spot, so it warms the sensor more than its watts would.
            return Fault(magnet, onset, resistance=extra, warming=4 * extra)
        case Failure.SHORTED_TURNS:
            step = severity[-1] / rng.integers(3, 7)
            lost = 0.02 * step * np.ceil(severity / step)
            return Fault(magnet, onset, field=-lost, resistance=-lost, warming=8 * lost)
        case Failure.DRIFTING_TRANSDUCER:
            # The regulator trusts the transducer, so the logged current stays where it was set.
            error = np.exp(rng.choice([-0.03, 0.03]) * severity)
            return Fault(magnet, onset, current=error - 1, readback=1 / error - 1)
        case Failure.UNSTABLE_REGULATOR:
            hunting = np.sin(2 * np.pi * np.arange(seconds) / rng.uniform(5, 60))
            error = 0.004 * severity * (hunting + wander((seconds,), 2, rng) - 1)
            return Fault(magnet, onset, current=error)
