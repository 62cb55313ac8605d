"""Which columns become signals, and why the others do not."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from forewarn.errors import ForewarnError, listed
from forewarn.preparation.flattop import GATE_COLUMNS
from forewarn.preparation.survey import Survey
from forewarn.settings.dataset import Dataset
from forewarn.sources.layout import plain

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
    if not dataset.is_logs and READS_AHEAD.fullmatch(name):
        return "a derivative that reads ahead; name it in dataset.signals to use it"
    return None


def label_markers(survey: Survey) -> list[str]:
    """Columns with one value in all stable shots and another in nearly every disruptive one."""
    disruptive = survey.rows.disruptive
    if min(disruptive.sum(), (~disruptive).sum()) < 5:
        return []
    usual = np.fmin.reduce(survey.lowest[~disruptive])
    departs = (survey.lowest < usual) | (survey.highest > usual)
    marks = ~departs[~disruptive].any(axis=0) & (departs[disruptive].mean(axis=0) >= 0.9)
    return np.array(survey.columns)[marks].tolist()


def unfilled(survey: Survey) -> dict[str, str]:
    """Columns that are empty, or whose mere presence would tell the class."""
    disruptive = survey.rows.disruptive
    classes = [members for members in (disruptive, ~disruptive) if members.any()]
    filled = np.array([survey.coverage[members].any(axis=0) for members in classes])
    return {
        name: "filled for one class only" if column.any() else "empty"
        for name, column in zip(survey.columns, filled.T, strict=True)
        if not column.all()
    }
