"""Generated plasma currents of whole shots, whose true endings the tests know."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Machine(NamedTuple):
    duration: float  # s
    current: float
    step: float  # s
    quench: tuple[float, float]  # s: the shortest and the longest
    spike: float  # s before the quench


MACHINES = {
    "tabletop": Machine(0.012, 15e3, 2e-5, (1.5e-4, 5e-4), 1e-4),
    "spherical": Machine(0.4, -750.0, 5e-3, (3e-3, 1e-2), 5e-3),  # in kA
    "medium": Machine(5.0, 1.2e6, 0.025, (4e-3, 0.02), 3e-3),
    "reactor": Machine(8.0, 15.0, 5e-3, (0.05, 0.15), 0.03),  # in MA
}


def whole_shots(machine, shots=60, noise=0.01, faults=False, seed=0, early_ramp_down=0.0):
    """The rows, and each shot's `quench`, with the times when its `spike` and its `fall` begin.

    `programme` is the current that was asked for, and `ramping` is 1 once that falls. `faults`
    adds glitches, dropouts and gaps. `early_ramp_down` is the share of disruptions that come
    just after the ramp-down has begun.
    """
    generator = np.random.default_rng(seed)
    machine, frames, truth = MACHINES[machine], [], []
    for shot in range(shots):
        length = machine.duration * generator.uniform(0.85, 1.15)
        risen, falling = length * generator.uniform([0.1, 0.72], [0.25, 0.82])
        time = np.arange(-0.1 * length, 1.4 * length, machine.step)
        programme = np.interp(time, [0, risen, falling, length], [0, 1, 1, 0])
        kind = ("flattop", "none", "flattop", "ramp-down")[shot % 4]
        fall = {
            "flattop": generator.uniform(0.35 * length, falling),
            "ramp-down": falling + generator.uniform(0.35, 0.6) * (length - falling),
            "none": np.nan,
        }[kind]
        if kind == "flattop" and generator.random() < early_ramp_down:
            fall = falling + generator.uniform(0.05, 0.15) * (length - falling)
        ip, spike = programme.copy(), fall
        if kind != "none":
            spike = fall - machine.spike * (shot % 3 > 0)
            bump = 1 + 0.12 * (spike < fall) * np.interp(time, [spike, fall], [0, 1])
            age = (time - fall).clip(0) / generator.uniform(*machine.quench)
            ip *= bump * (np.exp(-3 * age) if shot % 8 < 4 else (1 - age).clip(0))
        ip += generator.normal(generator.uniform(-0.02, 0.02), noise, len(time))
        if faults:
            # Not at the quench, where a gap would leave its time open.
            free = np.flatnonzero(~(np.abs(time - fall) < 0.08 * length))
            ip[generator.choice(free, 3)] = generator.choice([-3, 0, 4], 3)
            ip[generator.choice(free, len(time) // 30)] = np.nan
            ip[(time > 0.26 * length) & (time < 0.28 * length)] = (0, np.nan)[shot % 5 % 2]
        size = machine.current * generator.uniform(0.6, 1.1) * generator.choice([1, 1, -1])
        columns = {"ip": ip * size, "programme": programme, "ramping": 1.0 * (time > falling)}
        columns["noise"] = generator.normal(size=len(time))
        frames.append(pd.DataFrame({"shot": 100 + shot, "time": time.round(9), **columns}))
        truth.append({"shot": 100 + shot, "quench": kind, "spike": spike, "fall": fall})
    return pd.concat(frames, ignore_index=True), pd.DataFrame(truth)
