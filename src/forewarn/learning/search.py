"""Turning a model's search ranges into values to try."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from optuna import Trial

from forewarn.errors import ForewarnError
from forewarn.settings.config import Range

Values = dict[str, Any]
Search = Mapping[str, Range]


def suggest(trial: Trial, search: Search, values: Values) -> Values:
    """New values for the keys whose change needs a new fit."""
    values = dict(values)
    for name, span in search.items():
        if span.grid or (span.unless and span.unless.items() <= values.items()):
            continue
        if span.choices:  # by their places, since Optuna takes no lists or mappings
            values[name] = span.choices[trial.suggest_categorical(name, range(len(span.choices)))]
            continue
        low, high = _bounds(name, span)
        if not isinstance(values.get(name), float) and low % 1 == high % 1 == 0:
            values[name] = trial.suggest_int(name, int(low), int(high), log=span.log)
        else:
            values[name] = trial.suggest_float(name, low, high, log=span.log)
    return values


def first_draw(search: Search, values: Values) -> Values:
    """The draws that give the configured values, for those that lie within their ranges."""
    draws: Values = {}
    for name, span in search.items():
        value = values.get(name)
        if span.choices:
            if name in values and value in span.choices:
                draws[name] = span.choices.index(value)
        else:
            low, high = _bounds(name, span)
            if isinstance(value, int | float) and low <= value <= high:
                draws[name] = value
    return {name: draw for name, draw in draws.items() if not search[name].grid}


def readout_grid(search: Search) -> list[Values]:
    """Every combination of the keys that need no new fit."""
    axes = {
        name: span.choices
        or np.unique(np.geomspace(*_bounds(name, span), span.grid).round(9)).tolist()
        for name, span in search.items()
        if span.grid
    }
    return [dict(zip(axes, point, strict=True)) for point in product(*axes.values())]


def _bounds(name: str, span: Range) -> tuple[float, float]:
    low, high = span.low, span.high
    if not (isinstance(low, int | float) and isinstance(high, int | float) and low <= high):
        raise ForewarnError(f"model.search.{name} needs choices, or low ≤ high.")
    if low <= 0 and (span.log or span.grid):
        raise ForewarnError(f"model.search.{name} is logarithmic, so its low must be above 0.")
    return low, high
