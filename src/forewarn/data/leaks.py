"""Does something other than the physics give the label away?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from forewarn.arrays import Bools, Floats
from forewarn.data.clock import Clocking
from forewarn.data.shots import Shots

# The AUROC from which one number a shot counts as giving the label away. A real precursor can
# separate the classes well, so a column is held to more.
SUSPECT = {"cadence": 0.9, "missing": 0.9, "column": 0.98}


def finest_steps(raw: Shots) -> Floats:
    """Each shot's shortest time step, to two digits so that jitter tells nothing."""
    steps = (np.diff(raw.time[span]) for span in raw.spans())
    return np.array([float(f"{step.min():.2g}") if len(step) else np.nan for step in steps])


def leak_check(
    slices: Shots, clocking: Clocking, finest: Floats, coverage: Floats
) -> dict[str, dict[str, Any]]:
    """For each kind of leak: the most telling column, its AUROC over shots, and a verdict."""
    if len(set(slices.disruptive.tolist())) < 2:
        return {}
    extremes = [bound.reduceat(slices.values, slices.offsets[:-1]) for bound in (np.fmin, np.fmax)]
    candidates = {
        "cadence": (["time"], finest[:, None]),
        "missing": (clocking.inputs, coverage),
        "column": (slices.signals * 2, np.concatenate(extremes, axis=1)),
    }
    return {
        kind: _most_telling(names, values, slices.disruptive, SUSPECT[kind])
        for kind, (names, values) in candidates.items()
    }


def _most_telling(
    names: Sequence[str], values: Floats, disruptive: Bools, suspect: float
) -> dict[str, Any]:
    separations = [abs(_auroc(column, disruptive) - 0.5) for column in values.T]
    best = int(np.argmax(separations))
    # What the best of so many columns reaches by chance, once in twenty times.
    m, n = disruptive.sum(), (~disruptive).sum()
    by_chance = -ndtri(0.025 / len(names)) * np.sqrt((m + n + 1) / (12 * m * n))
    verdict = "no"
    if separations[best] + 0.5 >= suspect:
        verdict = "yes" if separations[best] > by_chance else "too few shots to tell"
    return {"column": names[best], "auroc": round(separations[best] + 0.5, 3), "leaks": verdict}


def _auroc(values: Floats, disruptive: Bools) -> float:
    """A shot without a value ties with every other."""
    seen = ~np.isnan(values)
    positive, negative = values[seen & disruptive], np.sort(values[seen & ~disruptive])
    below, not_above = negative.searchsorted(positive), negative.searchsorted(positive, "right")
    lead = (below + not_above - len(negative)).sum()
    return float(0.5 + lead / (2 * disruptive.sum() * (~disruptive).sum()))
