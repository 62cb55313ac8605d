"""A made-up shot with a predictor's outputs, to check a port against. It has no user's data."""

import numpy as np

from forewarn.arrays import Floats
from forewarn.predictor.chain import Chain
from forewarn.predictor.gate import Gate
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.stream import Step

Replay = list[tuple[float, Floats, Step]]
TICKS = 120
HEALTHY = 80  # the ticks before signals begin to break


def replay_of(predictor: Predictor) -> Replay:
    stream, (times, rows) = predictor.stream(), _made_up_shot(predictor.chain)
    samples = zip(times.tolist(), rows, strict=True)
    return [(time, values, stream.step(time, values)) for time, values in samples]


def _made_up_shot(chain: Chain) -> tuple[Floats, Floats]:
    """A widening random walk with gaps, odd timing and two armed stretches. Then each fault."""
    clocking, generator = chain.clocking, np.random.default_rng(0)
    phase = np.sort(np.append(np.delete(np.arange(TICKS), [20, 21]), [10.5, 19.4, 50.25]))

    def during(first: int, stop: int) -> np.ndarray:
        return (phase >= first) & (phase < stop)

    center, scale = chain.scaling.center, chain.scaling.scale * ~chain.scaling.muted
    if clocking.sums:
        sizes = np.array(list(clocking.sums.values()))
        center, scale = np.repeat(center / sizes, sizes), np.repeat(scale / sizes, sizes)
    width = len(center)
    strides = 0.02 + np.minimum(phase[:, None] / HEALTHY, 1) ** 4
    values = np.zeros((len(phase), len(clocking.columns)), dtype=np.float32)
    walk = (generator.normal(size=(len(phase), width)) * strides).cumsum(axis=0)
    values[:, :width] = (center + scale * walk) * clocking.signs[1]
    values[during(82, 96), 0] = values[phase == 81, 0]  # stuck
    if clocking.health:
        values[during(90, 96), 1 % width] = -min(
            1e4 * abs(clocking.health.highest[1 % width]), 1e38
        )
    if gate := clocking.gate:
        flat, ramp = _gate_readings(gate)
        column = values[:, clocking.columns.index(gate.column)]
        column[:] = np.where(during(0, 3) | during(30, 33), ramp * (1 + phase % 3 / 20), flat)
        if gate.largest_step is not None:
            column[during(108, 111)] = 0  # lost
    values[generator.random(values.shape) < 0.05] = np.nan
    values[during(0, 8) | during(98, 106), width - 1] = np.nan
    # Two stray timestamps: one runs backwards, and one leaps ahead.
    phase[phase == 113] = 60.5
    phase[phase == 116] += 0.5 + (0 if clocking.reads_logs else clocking.longest_jump)
    # A mean needs several rows, so copies come just before each one that is on a tick.
    most = max(clocking.fewest_readings.max(), 1)
    copies = np.where((phase > 0) & (phase % 1 == 0), most, 1)
    early = np.repeat(copies.cumsum(), copies) - 1 - np.arange(copies.sum())
    phase = np.repeat(phase, copies) - early / (5 * most)
    return (phase * clocking.tick).round(9), np.repeat(values, copies, axis=0)


def _gate_readings(gate: Gate) -> tuple[float, float]:
    """One in flattop, and one that ends it without counting as lost."""
    if gate.most is not None:
        return gate.least, 1.5 * gate.most
    flat = -10 * gate.least
    return flat, 0.0 if gate.largest_step is None else flat * (1 - gate.largest_step / 2)
