"""Which shots train, which validate and which test."""

import hashlib
from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Bools, Ints
from forewarn.data.shots import Shots
from forewarn.errors import ForewarnError

PARTS = ("train", "val", "test")
TRAIN, VAL, TEST = range(3)


@dataclass
class SplitSettings:
    method: str = "hash"  # or chronological
    seed: int = 0


def assign_parts(shots: Shots, settings: SplitSettings, faults_train: bool = True) -> Ints:
    """TRAIN, VAL or TEST for each shot, 60/20/20.

    Without `faults_train`, as for anomaly detectors, the faults go half to validation and half to
    test. The halves then contain the same parts of the other split, so that one kind of model is
    never chosen on the other's test runs.
    """
    parts = np.empty(len(shots), dtype=np.int64)
    if settings.method == "chronological":
        order = _oldest_first(shots)
        groups = [order] if faults_train else [order[~shots.disruptive[order]]]
    else:
        order = np.argsort([_hash(settings.seed, name) for name in shots.ids.tolist()])
        classes = (False, True) if faults_train else (False,)
        groups = [order[shots.disruptive[order] == label] for label in classes]
    for members in groups:
        held_out = max(1, round(len(members) / 5))
        parts[members] = TRAIN
        parts[members[-2 * held_out :]] = VAL
        parts[members[-held_out:]] = TEST
    if not faults_train:
        faults = order[shots.disruptive[order]]
        last = len(faults) - max(1, round(len(faults) / 5))
        if settings.method == "chronological":
            last = len(faults) // 2
        parts[faults] = TEST
        parts[faults[last - len(faults) // 2 : last]] = VAL
    return parts


def class_counts(disruptive: Bools, parts: Ints) -> dict[str, dict[str, int]]:
    return {
        name: {
            "disruptive": int((disruptive & (parts == part)).sum()),
            "stable": int((~disruptive & (parts == part)).sum()),
        }
        for part, name in enumerate(PARTS)
    }


def require_classes(disruptive: Bools, parts: Ints, needed: tuple[str, ...], unit: str) -> None:
    """Refuse a split in which some part lacks one of the `needed` classes."""
    counts = class_counts(disruptive, parts)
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
                f"The chronological split leaves no {kind} {unit} for {' or '.join(lacking)}. "
                f"Use split=hash, or add {unit}s."
            )


def split_rows(rows: int, seed: int) -> Bools:
    """A random fifth of the rows, as the ring paper takes for validation."""
    return np.random.default_rng(seed).permutation(rows) < round(rows / 5)


def _hash(seed: int, name: str) -> str:
    return hashlib.sha256(f"{seed}:{name}".encode()).hexdigest()


def _oldest_first(shots: Shots) -> Ints:
    """Runs carry their date in their times. Shots each start at zero, and are numbered in order."""
    starts, ends = shots.time[shots.offsets[:-1]], shots.time[shots.offsets[1:] - 1]
    by_time = np.argsort(starts)
    if (starts[by_time][1:] >= ends[by_time][:-1]).all():
        return by_time
    return np.arange(len(shots))  # the reader sorts them by number
