"""Which shots train, which validate and which test."""

import hashlib
from collections.abc import Mapping

import numpy as np

from forewarn.arrays import Bools, Ints, Texts
from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError
from forewarn.preparation.grouping import groups_of, listed_parts
from forewarn.scoring.wording import worded
from forewarn.settings.config import Config, Split

PARTS = ("train", "val", "test")
TRAIN, VAL, TEST = range(3)


def assign_parts(
    shots: Episodes,
    settings: Split,
    faults_train: bool = True,
    stretches: Mapping[str, float] | None = None,
) -> Ints:
    """TRAIN, VAL or TEST for each shot.

    Without `faults_train`, as for anomaly detectors, the faults go half to validation and half to
    test. A run that tests other models then tests a detector too, and never helps to choose one.
    Groups stay whole even so, and the faults of those that train go unused.
    `stretches` has the length of each stretch of time that stands in for a run, oldest first.
    """
    by_time = settings.method == "chronological"
    names = groups_of(shots, settings) if settings.method == "grouped" else shots.ids
    order = _by_age(shots) if by_time else _by_hash(names, settings.seed)
    _, unit = np.unique(names, return_inverse=True)
    # Each class is split by itself, unless that would break up time or leave too few groups.
    has_event = np.bincount(unit, shots.disruptive) > 0
    apart = not by_time and (
        settings.method != "grouped" or min(np.bincount(has_event, minlength=2)) >= 5
    )
    strata = (
        [order[has_event[unit[order]] == label] for label in (False, True)] if apart else [order]
    )

    parts = listed_parts(shots, settings).clip(TRAIN)
    train, val, test = settings.shares
    for members in strata:
        if settings.method != "listed":
            _hold_out(parts, members, unit, test, val)
        elif not settings.val:
            free = members[parts[members] == TRAIN]
            parts[_last(free, unit, len(free) * val / (train + val))] = VAL
    if not faults_train and settings.method != "grouped":
        if by_time:
            _hold_out(parts, order[~shots.disruptive[order]], unit, test, val)
        faults = order[shots.disruptive[order]]
        free = faults[parts[faults] == TRAIN][::-1]
        wanted = max(len(faults) // 2 - int((parts[faults] == VAL).sum()), 0)
        parts[free] = VAL if settings.method == "listed" else TEST
        parts[free[:wanted]] = VAL
    if stretches and settings.method == "hash":
        dealt = _dealt(stretches, settings)
        parts[:] = [dealt.get(name, part) for name, part in zip(shots.ids, parts, strict=True)]
    return parts


def _dealt(stretches: Mapping[str, float], settings: Split) -> dict[str, int]:
    """Each in turn goes to the part that is furthest behind its share of the time.

    So later stretches never move an earlier one. The seed breaks near ties.
    """
    held, longest, parts = np.zeros(len(PARTS)), 0.0, {}
    for name, length in stretches.items():
        luck = np.frombuffer(_hash(name, settings.seed)[: len(PARTS)], np.uint8) / 256
        behind = (held + luck * longest) / settings.shares if held.all() else held
        part = parts[name] = int(behind.argmin())
        held[part] += length
        longest = max(longest, length)
    return parts


def _hold_out(parts: Ints, members: Ints, unit: Ints, test: float, val: float) -> None:
    """The last of them test, unless some already do, and those before them validate."""
    if not (parts[members] == TEST).any():
        parts[_last(members, unit, len(members) * test)] = TEST
    others = members[parts[members] != TEST]
    parts[others] = TRAIN
    parts[_last(others, unit, len(members) * val)] = VAL


def _last(members: Ints, unit: Ints, count: float) -> Ints:
    """About so many of the last members, in whole units, and at least one unit."""
    starts = np.flatnonzero(np.diff(unit[members], prepend=-1))
    return (
        members[starts[np.abs(len(members) - starts - count).argmin()] :]
        if len(members)
        else members
    )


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
        what = worded(f"{kind} shot", unit)
        if total < len(PARTS):
            remedy = f"Add {what}s, or see `forewarn inspect` for dropped ones."
            if config.dataset.is_logs and kind == "disruptive":
                remedy = "Give them in dataset.runs, or choose a detector, such as model=departure."
            raise ForewarnError(
                f"The data has {total} usable {what}s, and training, validation and test "
                f"need one each. {remedy}"
            )
        if lacking:
            remedy = "Add" if config.split.method == "hash" else "Use split=hash, or add"
            raise ForewarnError(
                f"The {config.split.method} split leaves no {what} for "
                f"{' or '.join(lacking)}. {remedy} {unit}s."
            )


def split_rows(rows: int, seed: int) -> Bools:
    """A random fifth of the rows, as the ring paper takes for validation."""
    return np.random.default_rng(seed).permutation(rows) < round(rows / 5)


def _by_hash(names: Texts, seed: int) -> Ints:
    return np.argsort([_hash(name, seed).hex() for name in names.tolist()], kind="stable")


def _hash(name: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}:{name}".encode()).digest()


def _by_age(shots: Episodes) -> Ints:
    """Shots of two machines have no order, so each machine's are spread evenly over the whole."""
    order = oldest_first(shots)
    machines = np.where(np.char.startswith(shots.ids, shots.group + ":"), shots.group, "")[order]
    age = np.zeros(len(order))
    for own in (machines == it for it in np.unique(machines)):
        age[own] = (np.arange(own.sum()) + 0.5) / own.sum()
    return order[np.argsort(age, kind="stable")]


def oldest_first(shots: Episodes) -> Ints:
    """Runs carry their date in their times. Shots each start at zero, and are numbered in order."""
    starts, ends = shots.first_and_last
    by_time = np.argsort(starts)
    if (starts[by_time][1:] >= ends[by_time][:-1]).all():
        return by_time
    return np.arange(len(shots))  # the reader sorts them by number
