"""The account of a preparation, which `forewarn inspect` shows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from forewarn.episodes import Episodes
from forewarn.errors import listed
from forewarn.preparation import signals, texture
from forewarn.preparation.cadence import finest_steps
from forewarn.preparation.choices import Choices
from forewarn.preparation.flattop import GATE_COLUMNS
from forewarn.preparation.leaks import leak_check
from forewarn.preparation.spikes import spikes
from forewarn.preparation.survey import Survey
from forewarn.settings.dataset import Dataset
from forewarn.sources.source import Source


def ignored_columns(
    by_name: dict[str, str], candidates: Sequence[str], choices: Choices
) -> dict[str, str]:
    clocking, used = choices.clocking, set(choices.clocking.inputs)
    ignored = by_name | {
        name: choices.left_out.get(name, "not used by this model")
        for name in candidates
        if name not in used
    }
    if clocking.gate and clocking.gate.column in ignored:
        ignored[clocking.gate.column] = "tells flattop"
    return ignored


def notes(source: Source, slices: Episodes, choices: Choices, dataset: Dataset) -> Iterator[str]:
    yield from source.notes
    if not (dataset.is_logs or choices.clocking.gate):
        yield f"No column tells flattop ({listed(GATE_COLUMNS)}), so whole shots are armed."
    if not (dataset.is_logs or signals.INTENTIONAL in source.columns):
        yield (
            f"There is no {signals.INTENTIONAL} column to filter on. Name any deliberate "
            "disruptions in dataset.exclude."
        )
    if codes := choices.clocking.missing_values:
        yield f"Placeholders read as missing: {listed(f'{it:g}' for it in codes)}."
    if held := choices.clocking.on_change:
        yield f"Logged only on change, so each keeps its value until its next: {listed(held, 12)}."
    if any(texture.MARK in why for why in choices.left_out.values()):
        yield texture.REMEDY
    names = [*source.columns, *source.ignored]
    for key, patterns in {"ignore": dataset.ignore, "on_change": dataset.on_change or []}.items():
        if idle := [it for it in patterns if not any(signals.matches(name, it) for name in names)]:
            yield f"Names in dataset.{key} that match no column: {listed(idle)}."
    if unknown := sorted(set(dataset.exclude) - set(slices.ids)):
        yield f"{dataset.unit.title()}s in dataset.exclude that the data lacks: {listed(unknown)}."


def describe(
    slices: Episodes, survey: Survey, choices: Choices, dataset: Dataset
) -> dict[str, Any]:
    clocking = choices.clocking
    coverage = survey.coverage[:, survey.places(clocking.inputs)]
    coverage[:, np.isin(clocking.inputs, clocking.on_change)] = 1  # each stands for the rows after
    shares = coverage.sum(axis=0) / max(len(coverage), 1)
    lowest = np.fmin.reduce(slices.values, initial=np.inf)
    highest = np.fmax.reduce(slices.values, initial=-np.inf)
    units = {name: entry.unit for name, entry in dataset.catalogue.items() if entry.unit}
    return {
        "units": units | dict.fromkeys(clocking.sums, "A"),
        "coverage": dict(zip(clocking.inputs, shares.round(4).tolist(), strict=True)),
        "constant": np.array(slices.signals)[lowest == highest].tolist(),
        "spikes": spikes(slices),
        "leaks": leak_check(slices, clocking, finest_steps(survey.rows), coverage),
    }
