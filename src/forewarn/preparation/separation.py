"""How well one number for each shot tells the disruptive shots from the stable ones."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from forewarn.arrays import Bools, Floats

BY_CHANCE = 0.002  # how often any of the columns passes, where none tells anything


class Separation(NamedTuple):
    auroc: Floats  # of each column, turned so that it is 0.5 or more
    beyond_chance: Bools


def separation(
    values: Floats, disruptive: Bools, least: float | Floats, by_chance: float = BY_CHANCE
) -> Separation:
    """Of shots × columns. A column passes if its AUROC is at `least` this, and is not luck."""
    aurocs, surprises = np.array([_compare(column, disruptive) for column in values.T]).T
    needed = -ndtri(by_chance / 2 / values.shape[1])
    return Separation(aurocs, (aurocs >= least) & (surprises > needed))


def centred_ranks(values: Floats) -> Floats:
    """Within each column, less their mean. Ties share a rank, and NaN gets 0."""
    ranks = np.zeros(values.shape)
    for column, ranked in zip(values.T, ranks.T, strict=True):
        seen = ~np.isnan(column)
        _, level, counts = np.unique(column[seen], return_inverse=True, return_counts=True)
        ranked[seen] = (counts.cumsum() - (counts - 1) / 2)[level] - (seen.sum() + 1) / 2
    return ranks


def _compare(values: Floats, disruptive: Bools) -> tuple[float, float]:
    """Mann and Whitney's test: the AUROC, and its distance from 0.5 in standard deviations.

    A shot without a value ties with every other.
    """
    seen = ~np.isnan(values)
    m, n = int((seen & disruptive).sum()), int((seen & ~disruptive).sum())
    if not (m and n):
        return 0.5, 0.0
    ranks = centred_ranks(values[:, None])[seen, 0]
    lead = abs(ranks[disruptive[seen]].sum())
    spread = np.sqrt(m * n * (ranks**2).mean() / (m + n - 1))
    return 0.5 + lead / (disruptive.sum() * (~disruptive).sum()), lead / spread if spread else 0.0
