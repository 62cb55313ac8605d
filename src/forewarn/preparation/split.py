"""Which shots train, which validate and which test."""

import hashlib

import numpy as np

from forewarn.arrays import Bools, Ints
from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError
from forewarn.settings.config import Config, Split

PARTS = ("train", "val", "test")
TRAIN, VAL, TEST = range(3)


def assign_parts(shots: Episodes, settings: Split, faults_train: bool = True) -> Ints:
    """TRAIN, VAL or TEST for each shot, 60/20/20.

    Without `faults_train`, as for anomaly detectors, the faults go half to validation and half to
    test. A run that tests other models then tests a detector too, and never helps to choose one.
    """
    if settings.method == "chronological":
        order = _oldest_first(shots)
        groups = [order]
    else:
        order = np.argsort([_hash(settings.seed, name) for name in shots.ids.tolist()])
        groups = [order[shots.disruptive[order] == label] for label in (False, True)]
    parts = np.full(len(shots), TRAIN)
    for members in groups:
        _hold_out(parts, members)
    if not faults_train:
        _hold_out(parts, order[~shots.disruptive[order]])
        faults = order[shots.disruptive[order]]
        free = faults[parts[faults] != TEST]
        validating = max(len(faults) // 2, int((parts[faults] == VAL).sum()))
        parts[free] = TEST
        parts[free[::-1][:validating]] = VAL
    return parts


def _hold_out(parts: Ints, members: Ints) -> None:
    """The last fifth tests, unless some already do, and the fifth before those validates."""
    fifth = max(1, round(len(members) / 5))
    if not (parts[members] == TEST).any():
        parts[members[-fifth:]] = TEST
    others = members[parts[members] != TEST]
    parts[others] = TRAIN
    parts[others[-fifth:]] = VAL


def class_counts(disruptive: Bools, parts: Ints) -> dict[str, dict[str, int]]:
    return {
        name: {
            "disruptive": int((disruptive & (parts == part)).sum()),
            "stable": int((~disruptive & (parts == part)).sum()),
        }
        for part, name in enumerate(PARTS)
    }


def require_classes(
    disruptive: Bools, parts: Ints, needed: tuple[str, ...], config: Config
) -> None:
    """Refuse a split in which some part lacks one of the `needed` classes."""
    counts, unit = class_counts(disruptive, parts), config.dataset.unit
    for kind in needed:
        total = sum(count[kind] for count in counts.values())
        lacking = [name for name, count in counts.items() if not count[kind]]
        if total < len(PARTS):
            raise ForewarnError(
                f"The data has {total} usable {kind} {unit}s, and training, validation and test "
                f"need one each. Add {kind} {unit}s, or see `forewarn inspect` for dropped ones."
            )
        if lacking:
            raise ForewarnError(
                f"The {config.split.method} split leaves no {kind} {unit} for "
                f"{' or '.join(lacking)}. Use split=hash, or add {unit}s."
            )


def split_rows(rows: int, seed: int) -> Bools:
    """A random fifth of the rows, as the ring paper takes for validation."""
    return np.random.default_rng(seed).permutation(rows) < round(rows / 5)


def _hash(seed: int, name: str) -> str:
    return hashlib.sha256(f"{seed}:{name}".encode()).hexdigest()


def _oldest_first(shots: Episodes) -> Ints:
    """Runs carry their date in their times. Shots each start at zero, and are numbered in order."""
    starts, ends = shots.time[shots.offsets[:-1]], shots.time[shots.offsets[1:] - 1]
    by_time = np.argsort(starts)
    if (starts[by_time][1:] >= ends[by_time][:-1]).all():
        return by_time
    return np.arange(len(shots))  # the reader sorts them by number
