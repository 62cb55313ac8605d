"""A model's keys: checking them, and turning their ranges into values to try."""

import math
from dataclasses import fields
from importlib import import_module
from itertools import product
from types import ModuleType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
from optuna import Trial

from forewarn.config import Model, Range
from forewarn.errors import ForewarnError, listed

AT_LEAST_A_TICK = ("horizon", "class_time", "fit_window")
MAY_BE_ZERO = ("penalty", "weight_decay", "sparsity", "tree_share", "patterns")
AT_MOST_ONE = ("split_features", "discount", "tree_share")

Values = dict[str, Any]


def model_module(model: Model) -> ModuleType:
    try:
        return import_module(f"forewarn.models.{model.name}")
    except ModuleNotFoundError as error:
        if error.name != f"forewarn.models.{model.name}":
            raise
        raise ForewarnError(f"There is no model '{model.name}'. Choose one with model=.") from error


def configured_values(model: Model, tick: float) -> Values:
    """The model's own keys, checked against its `Params`."""
    params = model_module(model).Params
    types = {field.name: get_type_hints(params)[field.name] for field in fields(params)}
    if odd := sorted((set(model.params) ^ set(types)) | (set(model.search) - set(types))):
        raise ForewarnError(
            f"model.{odd[0]} is {'not set' if odd[0] in types else 'not a key'} for model="
            f"{model.name}, whose keys are: {listed(types, 20)}."
        )
    values = {name: _checked(name, model.params[name], kind) for name, kind in types.items()}
    return values | {name: max(values[name], tick) for name in AT_LEAST_A_TICK if name in values}


def suggest(trial: Trial, model: Model, values: Values, tick: float) -> Values:
    """New values for the keys whose change needs a new fit."""
    values = dict(values)
    for name, span in model.search.items():
        if span.grid or (span.unless and span.unless.items() <= values.items()):
            continue
        if span.choices:
            values[name] = trial.suggest_categorical(name, span.choices)
        elif isinstance(values[name], int):
            low, high = map(int, _bounds(name, span, tick))
            values[name] = trial.suggest_int(name, low, high, log=span.log)
        else:
            values[name] = trial.suggest_float(name, *_bounds(name, span, tick), log=span.log)
    return values


def within_ranges(model: Model, values: Values, tick: float) -> Values:
    """The configured values that the search could have drawn: its first trial."""
    inside = {}
    for name, span in model.search.items():
        if span.choices:
            allowed = values[name] in span.choices
        else:
            low, high = _bounds(name, span, tick)
            allowed = low <= values[name] <= high
        if allowed and not span.grid:
            inside[name] = values[name]
    return inside


def readout_grid(model: Model, tick: float) -> list[Values]:
    """Every combination of the keys that need no new fit."""
    axes = {
        name: span.choices
        or np.unique(np.geomspace(*_bounds(name, span, tick), span.grid).round(9)).tolist()
        for name, span in model.search.items()
        if span.grid
    }
    return [dict(zip(axes, point, strict=True)) for point in product(*axes.values())]


def _bounds(name: str, span: Range, tick: float) -> tuple[float, float]:
    try:
        low = tick if span.low == "tick" else float(str(span.low))
        high = max(float(str(span.high)), tick if span.low == "tick" else -math.inf)
    except ValueError:
        low, high = math.nan, math.nan
    if not 0 < low <= high:
        raise ForewarnError(f"model.search.{name} needs choices, or 0 < low ≤ high.")
    return low, high


def _checked(name: str, value: Any, kind: Any) -> Any:
    if get_origin(kind) is Literal or kind is bool:
        choices = get_args(kind) or (True, False)
        if value not in choices:
            raise ForewarnError(f"model.{name} is '{value}'. Choose one of: {listed(choices)}.")
        return value
    most = 1 if name in AT_MOST_ONE else math.inf
    least = "0 or more" if name in MAY_BE_ZERO else "above 0"
    numeric = type(value) in (int, kind) and math.isfinite(value)
    if not (numeric and (0 < value <= most or (value == 0 and name in MAY_BE_ZERO))):
        what = "a whole number" if kind is int else "a number"
        limit = " and at most 1" if most == 1 else ""
        raise ForewarnError(f"model.{name} is '{value}', and must be {what}, {least}{limit}.")
    return kind(value)
