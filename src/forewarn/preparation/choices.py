"""Choosing the signals, the flattop gate and the clock from a survey of episodes."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from forewarn import magnets
from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError, listed
from forewarn.predictor.clocking import Clocking
from forewarn.preparation import signals, texture
from forewarn.preparation.cadence import cadence, covering_gaps
from forewarn.preparation.flattop import choose_gate
from forewarn.preparation.rhythm import STALE_STEPS
from forewarn.preparation.scales import PAPER_SHORTEST, shortening
from forewarn.preparation.survey import Survey
from forewarn.settings.config import Config
from forewarn.sources.stretches import longest_pause_at

PAPER_TICK = 0.005  # s; by default no tick is faster, unless shots are too short for it
MOST_SILENT_TICKS = 1000  # that are filled after a row, which bounds the work of one step


@dataclass(frozen=True)
class Choices:
    clocking: Clocking
    cadence: float  # s between rows; NaN if no episode has two
    left_out: dict[str, str]  # columns, with what the data shows to be wrong with them


def choose(
    survey: Survey, candidates: Sequence[str], left_out: dict[str, str], config: Config
) -> Choices:
    """With no inputs, if none of the `candidates` is left."""
    inputs = model_inputs([name for name in candidates if name not in left_out], config)
    step = cadence(survey.rows)
    clock = _log_clocking if config.dataset.is_logs else _shot_clocking
    found = survey.placeholders if config.protocol.safeguards else ()
    codes = tuple(dict.fromkeys([*config.dataset.missing_values, *found]))
    return Choices(
        replace(clock(survey, inputs, step, config), missing_values=codes), step, left_out
    )


def model_inputs(channels: Sequence[str], config: Config) -> tuple[str, ...]:
    if config.model.reads_magnets:
        return tuple(magnets.supply_channels(channels))
    return tuple(magnets.sector_currents(channels) if config.dataset.half_sectors else channels)


def while_armed(rows: Episodes, slices: Episodes, tick: float) -> Episodes:
    """The rows from about the first armed tick to the last. Other rows reach no model."""
    first, last = (np.repeat(it, rows.lengths) for it in slices.first_and_last)
    return rows.keep_rows(~((rows.time < first - tick) | (rows.time > last + 2 * tick)))


def _shot_clocking(
    survey: Survey, inputs: tuple[str, ...], step: float, config: Config
) -> Clocking:
    dataset, empty = config.dataset, signals.unfilled(survey)
    filled = [
        it for it in survey.columns if it not in empty and not signals.is_ignored(it, dataset)
    ]
    scale = shortening(survey.rows)
    tick = round(PAPER_TICK * scale, 9)
    if not config.protocol.interpolates:
        tick = covering_gaps(survey.rows, float(np.fmax(step, tick)))
    guarded = dataset if config.protocol.safeguards else replace(dataset, flattop_step=None)
    zeros = dataset.archive.zero_is_missing if dataset.archive else []
    polarity = tuple(name for name in dataset.polarity if name in inputs)
    return Clocking(
        dataset.tick or tick,
        inputs,
        choose_gate(filled, guarded),
        config.protocol.interpolates,
        polarity=polarity if polarity[:1] == tuple(dataset.polarity[:1]) else (),
        zero_is_missing=tuple(it for it in inputs if any(signals.matches(it, z) for z in zeros)),
        shortest=round(PAPER_SHORTEST * scale, 9) if dataset.shortest is None else dataset.shortest,
    )


def _log_clocking(survey: Survey, inputs: tuple[str, ...], step: float, config: Config) -> Clocking:
    dataset, step = config.dataset, 1.0 if math.isnan(step) else step
    tick = dataset.tick or covering_gaps(survey.rows, max(step, dataset.fastest_tick))
    slowdown = max(1, int(config.model.slowdown / max(tick, 1.0)))  # a slow log keeps its tick
    # An outage beyond this ends the history, which a slow model takes long to make again.
    tick, longest_fill = tick * slowdown, dataset.longest_fill * slowdown
    held = np.isin(inputs, survey.on_change)
    steps = survey.usual_steps[survey.places(inputs)]
    ages = np.where(held, 0, STALE_STEPS * steps)
    each = np.rint(tick / np.where(held | (steps <= 0) | (slowdown == 1), tick, steps)).astype(int)
    if held.all():  # only a pause can tell that such a logger has stopped
        ages[:] = min(longest_pause_at(tick), MOST_SILENT_TICKS * tick)
    ticks = np.ceil(np.maximum(ages, longest_fill) / tick - 1e-6).astype(int)
    clocking = Clocking(
        tick,
        inputs,
        longest_ages=tuple(ticks.tolist()),
        gathers=True,
        averages={name: n for name, n in zip(inputs, each.tolist(), strict=True) if n > 1},
        on_change=tuple(compress(inputs, held)),
    )
    if dataset.half_sectors and not config.model.reads_magnets:
        return replace(clocking, sums=dict(Counter(map(magnets.half_sector_of, inputs))))
    return clocking


def check_tick(choices: Choices, config: Config, source: str) -> None:
    dataset, step = config.dataset, choices.cadence
    if dataset.is_logs:
        return
    if math.isnan(step):
        raise ForewarnError(f"The shots of {source} have one row each. Export whole shots.")
    if config.protocol.safeguards and (dataset.tick or step) < step * (1 - Clocking.jitter):
        raise ForewarnError(
            f"dataset.tick={dataset.tick:g} is faster than the slowest rows ({step:g} s), so a "
            "model could see how the sampling changes before a disruption. Use a slower tick."
        )


def no_signal(ignored: dict[str, str], config: Config, source: str) -> ForewarnError:
    needs = f"no usable signal for dataset={config.dataset.name}"
    remedy = "Use dataset=custom, or map a name with +dataset.columns.OURS=THEIRS."
    if config.model.reads_magnets:
        needs = f"no channels named MAGNET:{magnets.CURRENT} and MAGNET:{magnets.TEMPERATURE}"
        remedy = "Choose another model, such as model=departure."
    elif config.dataset.half_sectors:
        needs = f"no channels named like S1A:Q1:{magnets.CURRENT}"
        remedy = "dataset=custom_logs takes any."
    elif any(texture.MARK in why for why in ignored.values()):
        remedy = texture.REMEDY
    elif not config.dataset.catalogue:
        remedy = "dataset.signals=[a,b] names columns to use."
    columns = listed(f"{name} ({why})" for name, why in ignored.items())
    return ForewarnError(f"{source} has {needs}. Its columns: {columns}. {remedy}")
