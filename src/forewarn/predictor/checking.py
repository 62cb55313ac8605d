"""Refusing a loaded predictor whose values would give nonsense in silence.

Every field of every part is held to its declared type, and every number must be finite, so a new
field is checked unasked. A limit of its own goes in `RULES`.
"""

import math
import reprlib
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.predictor.features import Multiscale
from forewarn.predictor.level import Level
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.selection import MOST_TICKS

Rule = tuple[str, Callable[[Any], Any]]
POSITIVE: Rule = ("above 0", lambda it: np.greater(it, 0))
NOT_NEGATIVE: Rule = ("0 or more", lambda it: np.greater_equal(it, 0))
# By a field's name, or by its class and name, which comes first.
RULES: dict[str, Rule] = {
    **dict.fromkeys(("tick", "scale", "farthest", "slices", "resolution", "magnets"), POSITIVE),
    **dict.fromkeys(("time_constants", "allowances", "limit", "horizon", "steps"), POSITIVE),
    **dict.fromkeys(("class_time", "largest", "largest_log", "steepest"), POSITIVE),
    **dict.fromkeys(("knee", "largest_leap", "lifts", "usual", "levels"), POSITIVE),
    **dict.fromkeys(("hold", "fit_window", "baseline", "readings", "least"), NOT_NEGATIVE),
    **dict.fromkeys(("longest_ages", "stale_after", "shortest", "leap_growth"), NOT_NEGATIVE),
    **dict.fromkeys(("longest_jump", "largest_step", "strikes", "end", "ripple_span"), POSITIVE),
    **dict.fromkeys(("longest_gap", "longest_still", "least_size", "missing_after"), NOT_NEGATIVE),
    **dict.fromkeys(("spare", "start"), NOT_NEGATIVE),
    "Health.growth": ("1 or more", lambda it: it >= 1),
    "ClassProbability.horizon": NOT_NEGATIVE,
    "Clocking.jitter": ("from 0 to 0.5", lambda it: 0 <= it <= 0.5),
    "Clocking.inputs": ("distinct names", lambda it: 0 < len(it) == len(set(it))),
    "knots": ("rising from 0", lambda it: len(it) > 1 and it[0] == 0 and np.diff(it).min() > 0),
    "Mixture.family": ("weibull or lognormal", lambda it: it in ("weibull", "lognormal")),
    "Reconstruction.error": ("rms or squared", lambda it: it in ("rms", "squared")),
}
ARRAY_KINDS = {Floats: "fiu", Ints: "iu", Bools: "b"}


def check_predictor(predictor: Predictor) -> None:
    """Raises a ValueError that says what is wrong."""
    _check_fields(predictor)
    if fault := next(_contradictions(predictor), None):
        raise ValueError(fault)
    try:
        risk = _risk_of_an_average_slice(predictor)
    except MemoryError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no class of their own
        raise ValueError("its features, network and read-out do not fit one another") from error
    if not np.isfinite(risk).all():
        raise ValueError("its risk is not a number")


def _contradictions(predictor: Predictor) -> Iterator[str]:
    chain, clocking = predictor.chain, predictor.chain.clocking
    inputs, gate, sums = clocking.inputs, clocking.gate, clocking.sums.values()
    for name in ("center", "scale", "largest_leap"):
        values = getattr(chain.scaling, name)
        if values is not None and np.shape(values) != (len(clocking.signals),):
            yield f"{name} needs one value for each signal"
    if clocking.longest_ages is not None and len(clocking.longest_ages) != len(inputs):
        yield "longest_ages needs one value for each input"
    if chain.lifts is not None and len(chain.lifts) != len(clocking.signals):
        yield "lifts needs one value for each signal"
    if health := clocking.health:
        limits = [getattr(health, it.name) for it in fields(health)]
        if any(isinstance(it, tuple) and len(it) != len(inputs) for it in limits):
            yield "each limit of health needs one value for each input"
        if np.greater(health.lowest, health.highest).any():
            yield "health has a lowest value above its highest"
    if isinstance(chain.features, Multiscale) and (stand_ins := chain.features.stand_ins):
        (blocks, signals), helpers = stand_ins.means.shape, stand_ins.helpers
        shapes = (len(helpers), stand_ins.weights.shape, len(clocking.signals))
        if shapes != (signals, (signals, blocks * helpers.shape[1], blocks), signals):
            yield "the stand-ins' shapes do not fit the signals"
        if (
            blocks != 2 * len(chain.features.time_constants) + 2
            or not np.isin(helpers, range(signals)).all()
        ):
            yield "the stand-ins name features or signals that there are not"
    if plan := predictor.policy.plan:
        if not chain.readout.gives_survival:
            yield "a plan needs a survival function, which this model lacks"
        if any(it.start >= it.end for it in (plan.ramp_down, plan.mitigate)):
            yield "a trigger must end after it starts"
    if sums and (min(sums) < 1 or sum(sums) != len(inputs)):
        yield "sums must add up every input once"
    if not set(clocking.polarity) <= set(inputs):
        yield "polarity names something that is no input"
    if not {*clocking.on_change, *clocking.zero_is_missing} <= set(inputs):
        yield "on_change or zero_is_missing names something that is no input"
    if clocking.on_change and not clocking.reads_logs:
        yield "on_change needs longest_ages"
    if clocking.averages and not (clocking.gathers and set(clocking.averages) <= set(inputs)):
        yield "averages needs gathers, and may name only inputs"
    if min(clocking.averages.values(), default=1) < 1:
        yield "averages needs at least one reading a tick"
    if gate and gate.most is not None and gate.most < gate.least:
        yield "the gate can never open"
    if chain.hold > MOST_TICKS * clocking.tick:
        yield "hold is longer than any shot"
    is_bounded = chain.readout.gives_survival or isinstance(chain.readout, Level)
    if is_bounded and predictor.threshold > 1:
        yield "threshold is above 1, which this model's risk never is"


def _check_fields(part: Any) -> None:
    types = get_type_hints(type(part))
    for field in fields(part):
        name, value = field.name, getattr(part, field.name)
        if is_dataclass(value):
            _check_fields(value)
            continue
        if not _is_a(value, types[name]):
            raise ValueError(f"{name} cannot be {_shown(value)}")
        rule = RULES.get(f"{type(part).__name__}.{name}", RULES.get(name))
        if rule and value is not None and not np.all(rule[1](value)):
            raise ValueError(f"{name} must be {rule[0]}, and is {_shown(value)}")


def _is_a(value: Any, declared: Any) -> bool:
    origin, inner = get_origin(declared), get_args(declared)
    if declared in ARRAY_KINDS:
        array = np.asarray(value)
        right_kind = not array.size or array.dtype.kind in ARRAY_KINDS[declared]
        return array.ndim > 0 and right_kind and bool(np.isfinite(array).all())
    if origin in (Union, UnionType):
        return any(_is_a(value, option) for option in inner)
    if origin is Literal:
        return value in inner
    if origin in (tuple, list):
        if not isinstance(value, tuple | list):
            return False
        each = inner[:1] * len(value) if origin is list or ... in inner else inner
        return len(each) == len(value) and all(map(_is_a, value, each))
    if origin is dict:
        return isinstance(value, dict) and all(_is_a(it, inner[1]) for it in value.values())
    if declared in (float, int):
        is_number = type(value) in (float, int) and math.isfinite(value)
        return is_number and (declared is float or value == int(value))
    return declared is Any or isinstance(value, origin or declared)


def _shown(value: Any) -> str:
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray) else value)


def _risk_of_an_average_slice(predictor: Predictor) -> Floats:
    chain = predictor.chain
    average, tick = chain.scaling.center.astype(np.float32)[None], chain.clocking.tick
    memory = chain.features.start(average.shape[1], tick)
    vector = chain.features.step(memory, chain.scaling(average))
    raw = predictor.network.stepper(vector.shape[1])(vector)
    return chain.readout.risk(chain.readout.step(chain.readout.start(raw.shape[1], tick), raw))
