"""Signals that were produced differently for the two classes.

An export may interpolate a column in stable shots alone, or leave more gaps in disruptive ones. A
model then reads the label from the signal's texture, anywhere in the shot. Physics shows near a
disruption, so the texture is measured far from any.
"""

import numpy as np

from forewarn.arrays import Bools, Floats
from forewarn.episodes import Episodes, has_both_classes
from forewarn.preparation.separation import centred_ranks, separation
from forewarn.preparation.signals import UNLESS_NAMED
from forewarn.preparation.spikes import quantile_range

MOST_VALUES = 2_000_000  # that are looked at
MOST_SHOTS = 1000  # of each class
FEWEST_TICKS = 5
FAR = 0.5  # the share of a shot, from its start, that counts as far from its end
# The AUROC over shots from which a measure counts as giving the label away. On MAST, diagnostics
# that some campaigns lacked reach 0.59 by their gaps. Physics alone reaches 0.70 in the roughness
# of a smooth signal, so roughness and noise are held to more there.
SUSPECT = {"gaps": 0.65, "repeats": 0.6, "roughness": 0.6, "noise": 0.6}
SUSPECT_IF_SMOOTH = 0.8
NOISY = 0.2  # noise over the signal's whole range, above which it is mostly noise; white has 0.6
REMEDY = (
    "Export such columns from one source and on one time base for all shots, with no "
    'interpolation. In disruption-py, set efit_nickname_setting="analysis".'
)
MARK = "gives the label away far from any event, by its"


def telling_textures(slices: Episodes) -> dict[str, str]:
    """The signals whose texture tells the class, each with the reason."""
    if not has_both_classes(slices.disruptive):
        return {}
    values, disruptive = _far_ticks(slices)
    if not has_both_classes(disruptive):
        return {}
    measures = _measures(values)
    noise = np.nan_to_num(measures["noise"])
    usual = np.max([np.median(noise[own], axis=0) for own in (disruptive, ~disruptive)], axis=0)
    noisy = usual > NOISY * quantile_range(values.reshape(-1, values.shape[2]), 0.05)
    strict = {name: noisy | (name in ("gaps", "repeats")) for name in measures}
    found: dict[int, str] = {}
    aurocs = {}
    for name, by_shot in measures.items():
        least = np.where(strict[name], SUSPECT[name], SUSPECT_IF_SMOOTH)
        aurocs[name], telling = separation(by_shot, disruptive, least)
        found = dict.fromkeys(np.flatnonzero(telling).tolist(), name) | found
    # Faint traces in several signals add up. The strongest go, until the rest tell nothing.
    for name, by_shot in measures.items():
        faint = [
            it for it in np.argsort(aurocs[name]).tolist() if strict[name][it] and it not in found
        ]
        ranks = centred_ranks(by_shot[:, faint])
        while len(faint) > 1:
            together = ranks[:, : len(faint)].sum(axis=1, keepdims=True)
            if not separation(together, disruptive, SUSPECT[name]).beyond_chance[0]:
                break
            found[faint.pop()] = name
    return {slices.signals[index]: f"{MARK} {name}{UNLESS_NAMED}" for index, name in found.items()}


def _far_ticks(slices: Episodes) -> tuple[Floats, Bools]:
    """Shots × ticks × signals, and each shot's class. Every shot gives the same first ticks.

    Else a shot's length, which differs by class, would pass for texture.
    """
    far = np.where(np.isnan(slices.onset), FAR * slices.lengths, slices.lengths).astype(np.int64)
    after_onset = slices.time >= np.repeat(slices.onset, slices.lengths)
    far -= np.bincount(slices.shot_of_row[after_onset], minlength=len(slices))
    classes = [np.flatnonzero(it) for it in (slices.disruptive, ~slices.disruptive)]
    ticks = max(min(int(np.quantile(far[members], 0.2)) for members in classes), FEWEST_TICKS)
    classes = [members[far[members] >= ticks] for members in classes]
    shots = np.concatenate([members[:: len(members) // MOST_SHOTS + 1] for members in classes])
    affordable = MOST_VALUES // (max(len(shots), 1) * len(slices.signals))
    rows = slices.offsets[shots, None] + np.arange(min(ticks, max(affordable, 20)))
    return slices.values[rows].astype(np.float64), slices.disruptive[shots]


def _measures(values: Floats) -> dict[str, Floats]:
    """Each is shots × signals."""
    steps = np.diff(values, axis=1)
    bends = np.abs(np.diff(steps, axis=1))
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "gaps": np.isnan(values).mean(axis=1),
            "repeats": (steps == 0).mean(axis=1),
            "roughness": np.nansum(bends, axis=1) / np.nansum(np.abs(steps), axis=1),
            "noise": np.nansum(bends, axis=1) / (~np.isnan(bends)).sum(axis=1),
        }
