"""Small generated tables of shots, whose truth the tests know."""

import numpy as np
import pandas as pd

CADENCES = {"cmod": (0.02, 0.001, 0.02), "d3d": (0.025, 0.002, 0.1)}  # step, fast step, fast span


def noise_shots(machine="cmod", shots=600, ticks=30, gaps=0.1, seed=0):
    """White noise, sampled faster before a disruption. Both classes are equally long."""
    generator = np.random.default_rng(seed)
    step, fast, span = CADENCES[machine]
    frames = []
    for shot in range(shots):
        end = ticks * step + generator.uniform(0.1, 0.9) * step
        time, disruptive = np.arange(ticks + 1) * step, shot % 2
        if disruptive:
            time = np.union1d(time, end - np.arange(round(span / fast) + 1) * fast)
        label = end - time if disruptive else np.full(len(time), np.nan)
        frames.append(np.column_stack([np.full(len(time), shot), time, label]))
    table = pd.DataFrame(np.concatenate(frames), columns=["shot", "time", "time_until_disrupt"])
    values = generator.normal(size=(len(table), 4))
    table[list("abcd")] = np.where(generator.random(values.shape) < gaps, np.nan, values)
    return table.astype({"shot": int})


def precursor_shots(shots=300, seed=0):
    """Signal `c` rises in the last 200 ms before a disruption. The others are noise."""
    table = noise_shots(shots=shots, gaps=0.02, seed=seed)
    table["c"] += 12 * (1 - table.time_until_disrupt / 0.2).clip(0, 1).fillna(0)
    return table


def known_hazard_shots(shots=3000, seed=0):
    """Each shot has one constant hazard, e^a in 10 s, and is watched for at most 15 s."""
    generator = np.random.default_rng(seed)
    level = generator.uniform(-1.5, 1.5, shots)
    life = generator.exponential(10 * np.exp(-level))
    rows = (np.minimum(life, 15) / 0.2).astype(int) + 1
    shot = np.repeat(np.arange(shots), rows)
    time = np.concatenate([np.arange(count) for count in rows]) * 0.2
    label = np.where(life < 15, life, np.nan)[shot] - time
    columns = {"a": level[shot], "b": generator.normal(size=len(time))}
    return pd.DataFrame({"shot": shot, "time": time, "time_until_disrupt": label, **columns})
