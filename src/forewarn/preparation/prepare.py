"""A source made ready for training: its signals chosen, its rows clocked, its episodes split.

Test shots must choose nothing. But which shots test depends on which are kept, and that depends on
the clock. So a first guess clocks the data, the shots that do not test choose again, and that is
repeated until the choice holds. It usually holds at once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from forewarn.arrays import Bools, Ints
from forewarn.episodes import Episodes, concatenate
from forewarn.errors import ForewarnError, listed
from forewarn.predictor.slices import clock_episodes, read_slices
from forewarn.preparation import account, signals
from forewarn.preparation.choices import (
    Choices,
    check_tick,
    choose,
    model_inputs,
    no_signal,
    while_armed,
)
from forewarn.preparation.dropping import dropped_episodes
from forewarn.preparation.flattop import GATE_COLUMNS
from forewarn.preparation.grouping import unlisted, with_group_column
from forewarn.preparation.health import ends_with_steps, with_health
from forewarn.preparation.on_change import with_held_values
from forewarn.preparation.prepared import Prepared
from forewarn.preparation.split import TEST, TRAIN, VAL, assign_parts
from forewarn.preparation.survey import Survey, joined, survey_of
from forewarn.preparation.texture import telling_textures
from forewarn.settings.config import Config
from forewarn.settings.dataset import Dataset
from forewarn.sources.layout import plain
from forewarn.sources.source import Data, Source, open_runs, open_shots

MOST_PASSES = 8
GUESS_VALUES = 2_000_000  # of a log's first runs, from which the first guess is made
SHOT_FACTS = (*GATE_COLUMNS, signals.INTENTIONAL)  # read with the signals, if the file has them


def open_dataset(
    dataset: Dataset,
    wanted: Sequence[str] | None,
    data: "Data | None" = None,
    runs: "Data | None" = None,
) -> Source:
    """With its labels, from `data` and `runs` or else from the dataset's own files."""
    data, runs = dataset.path if data is None else data, dataset.runs if runs is None else runs
    if data is None:
        raise ForewarnError(f"dataset={dataset.name} needs dataset.path=FILE.")
    if not dataset.is_logs:
        return open_shots(data, dataset, wanted and [*wanted, *SHOT_FACTS])
    return open_runs(data, dataset, runs, dataset.fault_margin, cut=True, excluded=dataset.exclude)


def open_for(config: Config, data: "Data | None" = None, runs: "Data | None" = None) -> Source:
    """With the columns that this job may use."""
    wanted = signals.requested_signals(config.dataset, config.signals.diagnostics)
    return with_group_column(config, lambda dataset: open_dataset(dataset, wanted, data, runs))


def prepare(
    source: Source, config: Config, assign: Callable[[Episodes], Ints] | None = None
) -> Prepared:
    """`assign` gives each kept episode its part, in place of the settings' split."""
    dataset = config.dataset
    candidates, ignored, absent = _by_name(source, config)
    facts = [] if dataset.is_logs else [name for name in SHOT_FACTS if name in source.columns]
    columns = list(dict.fromkeys([*candidates, *facts]))
    surveys: list[Survey] = []

    def surveyed() -> Iterator[list[Episodes]]:
        for index, tables in enumerate(source.read(columns, None)):
            if index == len(surveys):
                surveys.append(survey_of(tables, columns, dataset.is_logs, dataset.longest_fill))
            yield tables

    for _ in surveyed():
        if sum(len(it.rows.time) for it in surveys) * len(columns) > GUESS_VALUES:
            break
    first = with_held_values(joined(surveys), source.earlier, dataset)
    guess = choose(first, candidates, signals.unsuited(first, config), config)
    if len(first.rows) == 1 or not guess.clocking.inputs:  # one run shows too little
        guess = choose(first, candidates, {}, config)

    choices, choosers, textures = guess, np.array(False), dict[str, str]()
    for remaining in reversed(range(MOST_PASSES)):
        slices = first.rows  # lets go of the last pass's, which may be large
        slices = concatenate(
            [clock_episodes(it, choices.clocking, source.earlier) for it in surveyed()]
        )
        survey = joined(surveys)
        dropped = dropped_episodes(
            survey, slices, choices, dataset, unlisted(slices, config.split, dataset.unit)
        )
        kept = ~np.isin(slices.ids, list(dropped))
        parts = np.full(len(slices), -1)
        parts[kept] = _parts(slices.keep_signals([]).take(kept), config, assign, source.stretches)
        if not remaining:  # it will not settle, so the shots that chose last do not test
            parts[choosers & (parts == TEST)] = VAL
            break
        choosers = _choosers(parts)
        armed = replace(survey, rows=while_armed(survey.rows, slices, choices.clocking.tick))
        seen = with_held_values(armed.take(choosers), source.earlier, dataset)
        if ends_with_steps(slices.keep_signals([]).take(choosers)):
            config = replace(config, dataset=replace(dataset, flattop_step=None))
        before = choices
        choices = choose(seen, candidates, signals.unsuited(seen, config) | textures, config)
        if _alike(choices, before):
            # Texture shows only on the final clock, and a column that it rules out stays out.
            if not (telling := _telling_inputs(slices.take(choosers & kept), choices, config)):
                break
            textures |= telling
            choices = choose(seen, candidates, choices.left_out | textures, config)
        if not choices.clocking.inputs:
            raise no_signal(ignored | choices.left_out, config, source.name)

    check_tick(choices, config, source.name)
    found = {
        "dropped": dropped,
        "absent": absent,
        "ignored": account.ignored_columns(ignored, candidates, choices),
        "notes": list(account.notes(source, slices, choices, dataset)),
        "cadence": choices.cadence,
    }
    clocking, slices = choices.clocking, slices.take(kept)
    found |= account.describe(slices, survey.take(kept), choices, dataset)
    if config.protocol.safeguards and not dataset.is_logs and (parts == TRAIN).any():
        clocking = with_health(clocking, slices.take(parts[kept] == TRAIN))
        slices = read_slices(source, clocking, slices.ids.tolist())
    return Prepared(slices, parts[kept], clocking, found)


def _alike(one: Choices, other: Choices) -> bool:
    return one.clocking == other.clocking and bool(
        np.isclose(one.cadence, other.cadence, equal_nan=True)
    )


def _telling_inputs(slices: Episodes, choices: Choices, config: Config) -> dict[str, str]:
    if config.dataset.signals or not config.protocol.safeguards:
        return {}
    found, clocking = telling_textures(slices), choices.clocking
    owners = np.repeat(clocking.signals, list(clocking.sums.values()) or 1).tolist()
    return {
        name: found[it] for name, it in zip(clocking.inputs, owners, strict=True) if it in found
    }


def _by_name(source: Source, config: Config) -> tuple[tuple[str, ...], dict[str, str], list[str]]:
    """The columns that may be signals, the others with the reason, and the signals not found."""
    dataset = config.dataset
    requested = signals.requested_signals(dataset, config.signals.diagnostics)
    wanted, found = None if requested is None else set(requested), set(map(plain, source.columns))
    absent = [name for name in requested or () if name not in found]
    if dataset.signals and absent:
        raise ForewarnError(f"{source.name} has no column {listed(absent)}. Mend dataset.signals.")
    reasons = {name: signals.why_unusable(name, config, wanted) for name in source.columns}
    candidates = model_inputs([name for name, why in reasons.items() if not why], config)
    used = set(candidates)
    others = {
        name: why or "not used by this model" for name, why in reasons.items() if name not in used
    }
    if not candidates:
        raise no_signal(source.ignored | others, config, source.name)
    return candidates, source.ignored | others, absent


def _parts(
    slices: Episodes,
    config: Config,
    assign: Callable[[Episodes], Ints] | None,
    stretches: dict[str, float],
) -> Ints:
    if not len(slices):
        return np.empty(0, np.int64)
    if assign:
        return assign(slices)
    return assign_parts(slices, config.split, not config.learns_from_references, stretches)


def _choosers(parts: Ints) -> Bools:
    """The kept shots that do not test. Without any, nothing can be trained, and all may choose."""
    choosers = (parts >= 0) & (parts != TEST)
    return choosers if choosers.any() else np.ones(len(parts), dtype=bool)
