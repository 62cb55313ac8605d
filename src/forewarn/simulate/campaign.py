"""The plan of a simulated campaign: what each shot aims for and what befalls it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.simulate.machines import Machine

FEWEST_DISRUPTIVE = 5
SHORTEST_FLATTOP = 0.15  # s; shorter ones are rejected in training
REJECTED_SHARE = 0.01  # of each of the four kinds
NEAR_MISSES = 3  # at most, in one shot
LONGEST_FLAKE = 0.005  # s


class Fate(IntEnum):
    STABLE = 0
    DISRUPTS = 1
    INTENTIONAL = 2
    SHORT = 3
    IN_RAMP_UP = 4
    IN_RAMP_DOWN = 5


class Route(IntEnum):
    LOCKED_MODE = 0
    DENSITY_LIMIT = 1
    RADIATIVE_COLLAPSE = 2
    VERTICAL = 3
    FLAKE = 4  # a piece of the wall falls into the plasma


@dataclass(frozen=True)
class OperatingPoints:
    """One value a shot."""

    polarity: Floats
    ip: Floats
    kappa: Floats
    li: Floats
    beta_p: Floats
    greenwald_fraction: Floats
    radiated_fraction: Floats
    error_field: Floats
    resistivity: Floats
    ip_offset: Floats  # the controller's standing error, as a share of the current
    height: Floats  # in minor radii
    heating_on: Floats  # as shares of the flattop
    heating_off: Floats
    heating: Floats


@dataclass(frozen=True)
class Precursors:
    """Shots × episodes. The first is the fatal one. Episodes that never come have size 0."""

    route: Ints
    onset: Floats
    lead: Floats  # the time from onset to a disruption, unless it turns back
    reach: Floats  # the share of the way at which it turns back
    size: Floats
    direction: Floats


@dataclass(frozen=True)
class Campaign:
    flattop_start: Floats
    flattop_end: Floats  # as programmed
    disruption_time: Floats  # NaN in stable shots
    intentional: Bools
    points: OperatingPoints
    precursors: Precursors


def plan_campaign(machine: Machine, kept: int, rng: np.random.Generator) -> Campaign:
    disruptive = max(FEWEST_DISRUPTIVE, round(kept * machine.disruptive / machine.shots))
    rejected = np.repeat(list(Fate)[Fate.INTENTIONAL :], np.ceil(kept * REJECTED_SHARE).astype(int))
    count = kept + len(rejected)
    points = _operating_points(machine, count, rng)
    proneness = _proneness(machine, points)

    # Gumbel noise turns a ranking into a weighted draw without replacement, so counts are exact.
    order = rng.permutation(count)
    spare, usable = order[: len(rejected)], order[len(rejected) :]
    draw = np.log(proneness[usable].sum(axis=1)) + rng.gumbel(size=kept)
    fate = np.full(count, Fate.STABLE)
    fate[spare] = rejected
    fate[usable[np.argsort(-draw)[:disruptive]]] = Fate.DISRUPTS

    # The margins keep each shot on its side of the flattop rules, wherever the ticks fall.
    margin = 3 * machine.cadence
    earliest = SHORTEST_FLATTOP + margin
    start = machine.ramp * rng.uniform(0.8, 1.2, count)
    length = machine.flattop * np.clip(rng.normal(1.03, 0.2, count), 0.35, 1.6)
    length[fate == Fate.SHORT] = SHORTEST_FLATTOP - margin
    when = rng.uniform(size=count)
    disruption = np.select(
        [np.isin(fate, [Fate.DISRUPTS, Fate.INTENTIONAL]), fate == Fate.IN_RAMP_UP],
        [start + earliest + when * (length - earliest - margin), start * (0.6 + 0.3 * when)],
        start + length + margin + 0.5 * when * machine.ramp,
    )
    # Off the whole milliseconds, so that no fast row shares its time with an ordinary one.
    disruption = np.round(disruption, 3) + rng.uniform(0.3e-3, 0.7e-3, count)
    disruption[np.isin(fate, [Fate.STABLE, Fate.SHORT])] = np.nan

    precursors = _precursors(machine, proneness, start, length, disruption, rng)
    return Campaign(start, start + length, disruption, fate == Fate.INTENTIONAL, points, precursors)


def _operating_points(machine: Machine, count: int, rng: np.random.Generator) -> OperatingPoints:
    day = np.arange(count) // 25
    date = np.linspace(0, 1, count)

    def scatter(width: float) -> Floats:
        """A factor near 1. Shots of one run day serve one experiment, so they are alike."""
        shared = rng.normal(size=day[-1] + 1)[day]
        return np.exp(width * np.clip(0.6 * shared + 0.8 * rng.normal(size=count), -2.5, 2.5))

    wall_dirt = (date * 6) % 1 - 0.5  # builds up until the wall is next conditioned
    return OperatingPoints(
        polarity=rng.choice([-1.0, 1.0], day[-1] + 1, p=[0.7, 0.3])[day],
        ip=machine.ip * scatter(0.18),
        kappa=machine.kappa * scatter(0.04),
        li=machine.li * scatter(0.1),
        beta_p=machine.beta_p * scatter(0.3) * (0.95 + 0.1 * date),
        greenwald_fraction=machine.greenwald_fraction * scatter(0.28),
        radiated_fraction=machine.radiated_fraction * scatter(0.25) * (1 + 0.2 * wall_dirt),
        error_field=scatter(0.35),
        resistivity=scatter(0.3),
        ip_offset=np.log(scatter(0.015)),
        height=0.08 * np.log(scatter(0.25)),
        heating_on=rng.uniform(-0.1, 0.5, count),
        heating_off=rng.uniform(0.6, 1.2, count),
        heating=rng.uniform(0.2, 1, count) * (rng.random(count) < 0.7),
    )


def _proneness(machine: Machine, points: OperatingPoints) -> Floats:
    """Shots × routes: how strongly each operating point invites each kind of precursor."""
    current = points.ip / machine.ip
    density = points.greenwald_fraction / machine.greenwald_fraction
    nearness = np.stack(
        [
            current**4 * points.error_field**1.5 / density**3,  # low q95, low density
            density**6,
            (points.radiated_fraction / machine.radiated_fraction) ** 5,
            (points.kappa / machine.kappa) ** 28 * (points.li / machine.li) ** 6,
            (1 + points.heating) ** 4,  # heat flux on the wall
        ],
        axis=1,
    )
    return nearness / nearness.mean(axis=0) * machine.route_shares


def _precursors(
    machine: Machine,
    proneness: Floats,
    start: Floats,
    length: Floats,
    disruption: Floats,
    rng: np.random.Generator,
) -> Precursors:
    """Near misses come in both classes, and grow exactly as fatal precursors do until they turn."""
    shape = (len(start), 1 + NEAR_MISSES)
    route = np.argmax(np.log(proneness[:, None]) + rng.gumbel(size=(*shape, len(Route))), axis=2)
    lead = np.take(machine.route_leads, route) * rng.lognormal(0, 0.7, shape)
    lead = np.where(route == Route.FLAKE, np.minimum(lead, LONGEST_FLAKE), lead)

    onset = start[:, None] + length[:, None] * rng.random(shape)
    reach = rng.beta(1.5, 3, shape)
    expected = machine.near_miss_rate * length * proneness.sum(axis=1)
    happens = rng.random(shape) < expected[:, None] / NEAR_MISSES

    happens[:, 0] = ~np.isnan(disruption)
    onset[:, 0] = np.nan_to_num(disruption) - lead[:, 0]
    reach[:, 0] = 1
    size = rng.lognormal(0, 0.35, shape) * happens
    return Precursors(route, onset, lead, reach, size, rng.choice([-1.0, 1.0], shape))
