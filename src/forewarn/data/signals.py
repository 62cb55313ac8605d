"""Which columns become signals, and why the others do not."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from forewarn.arrays import Floats
from forewarn.data.gate import GATE_COLUMNS
from forewarn.data.read.layout import plain
from forewarn.data.settings import Dataset
from forewarn.data.shots import Shots
from forewarn.errors import ForewarnError, listed

INTENTIONAL = "intentional_disruption"
BOOKKEEPING = re.compile(
    r"idx|index|level_\d+|unnamed: \d+|dbkey|label|class|time_domain|\w+_quench_time|" + INTENTIONAL
)
# disruption-py takes these as centred differences.
READS_AHEAD = re.compile(r"d\w+_dt(_rt)?|v_z|z_times_v_z")


def requested_signals(dataset: Dataset, diagnostics: Sequence[str]) -> list[str] | None:
    """The signals to look for; None for every numeric column."""
    named = [plain(name) for name in dataset.signals]
    if refused := [name for name in named if BOOKKEEPING.fullmatch(name)]:
        raise ForewarnError(f"{listed(refused)} is bookkeeping. Remove it from dataset.signals.")
    if not diagnostics:
        return named or list(dataset.catalogue) or None
    if not dataset.catalogue:
        raise ForewarnError(
            f"dataset={dataset.name} does not say which diagnostic gives each signal. "
            "Use signals=all, and choose columns with dataset.signals=[a,b]."
        )
    known = [name for name, entry in dataset.catalogue.items() if entry.diagnostic in diagnostics]
    return [name for name in named or known if name in known]


def is_ignored(name: str, dataset: Dataset) -> bool:
    return any(fnmatchcase(plain(name), plain(pattern)) for pattern in dataset.ignore)


def why_unusable(name: str, dataset: Dataset, requested: Sequence[str] | None) -> str | None:
    """Why a column is no signal, judging by its name."""
    if is_ignored(name, dataset):
        return "in dataset.ignore"
    if BOOKKEEPING.fullmatch(plain(name)):
        return "bookkeeping"
    if requested is not None:
        return None if plain(name) in requested else "not asked for"
    if name in GATE_COLUMNS:
        return "tells flattop"
    if dataset.kind == "shots" and READS_AHEAD.fullmatch(name):
        return "a derivative that reads ahead; name it in dataset.signals to use it"
    return None


def readings_by_shot(raw: Shots) -> Floats:
    """The share of each shot's rows that hold each signal."""
    seen = [np.isfinite(raw.values[span]).sum(axis=0) for span in raw.spans()]
    return np.reshape(seen, (len(raw), -1)) / np.maximum(raw.lengths, 1)[:, None]


def label_markers(raw: Shots) -> list[str]:
    """Columns with one value in all stable shots and another in nearly every disruptive one."""
    raw = raw if raw.lengths.all() else raw.take(raw.lengths > 0)
    if min(raw.disruptive.sum(), (~raw.disruptive).sum()) < 5:
        return []
    lowest, highest = (it.reduceat(raw.values, raw.offsets[:-1]) for it in (np.fmin, np.fmax))
    usual = np.fmin.reduce(lowest[~raw.disruptive])
    departs = (lowest < usual) | (highest > usual)
    marks = ~departs[~raw.disruptive].any(axis=0) & (departs[raw.disruptive].mean(axis=0) >= 0.9)
    return np.array(raw.signals)[marks].tolist()


def unfilled(signals: Sequence[str], coverage: Floats, disruptive: np.ndarray) -> dict[str, str]:
    """Signals that are empty, or whose mere presence would tell the class."""
    classes = [members for members in (disruptive, ~disruptive) if members.any()]
    filled = np.array([coverage[members].any(axis=0) for members in classes])
    return {
        name: "filled for one class only" if column.any() else "empty"
        for name, column in zip(signals, filled.T, strict=True)
        if not column.all()
    }
