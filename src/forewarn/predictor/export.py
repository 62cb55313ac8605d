"""Handing a predictor to a control system: its folder, and a vector to check a port against."""

import csv
from pathlib import Path

import numpy as np

from forewarn.arrays import Floats
from forewarn.errors import ForewarnError
from forewarn.predictor.chain import Chain
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import save_predictor
from forewarn.tables import spreadsheet_safe
from forewarn.workspace import whole_or_nothing

FILES = {"predictor.json", "network.onnx", "replay.csv"}
TICKS = 80
OUTPUTS = ("time", "armed", "risk", "rmst", "alarm")


def export(predictor: Predictor, folder: Path) -> bool:
    """Whether a replay vector came with it: a predictor that reads ahead has none."""
    if folder.exists() and not {file.name for file in folder.iterdir()} <= FILES:
        raise ForewarnError(f"{folder} holds other files. Export to a new or empty folder.")
    streams = not predictor.chain.clocking.interpolate
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "replay.csv").unlink(missing_ok=True)
    save_predictor(predictor, folder)
    if streams:
        with whole_or_nothing(folder / "replay.csv") as partial:
            _write_replay(predictor, partial)
    return streams


def _write_replay(predictor: Predictor, path: Path) -> None:
    stream = predictor.stream()
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(
            [
                "time",
                *map(spreadsheet_safe, predictor.signals),
                *(f"out_{name}" for name in OUTPUTS),
            ]
        )
        for time, values in zip(*_made_up_shot(predictor.chain), strict=True):
            step = stream.step(time, values)
            writer.writerow([time, *values, *(float(getattr(step, name)) for name in OUTPUTS)])


def _made_up_shot(chain: Chain) -> tuple[Floats, Floats]:
    """No user's data: a widening random walk, with gaps, odd timing and two armed stretches."""
    clocking, generator = chain.clocking, np.random.default_rng(0)
    phase = np.sort(np.append(np.delete(np.arange(TICKS), [20, 21]), [10.5, 19.4, 50.25]))
    center, scale = chain.scaling.center, chain.scaling.scale * ~chain.scaling.muted
    if clocking.sums:
        sizes = np.array(list(clocking.sums.values()))
        center, scale = np.repeat(center / sizes, sizes), np.repeat(scale / sizes, sizes)
    steps = generator.normal(size=(len(phase), len(center))) * (
        0.02 + (phase[:, None] / TICKS) ** 4
    )
    values = np.zeros((len(phase), len(clocking.columns)), dtype=np.float32)
    values[:, : len(center)] = center + scale * steps.cumsum(axis=0)
    if clocking.polarity:
        values[:, : len(center)] *= clocking.signs[1]
    if gate := clocking.gate:
        flat, ramp = (-10 * gate.least, 0.0) if gate.most is None else (gate.least, 2 * gate.most)
        ramping = (phase < 3) | ((phase >= 30) & (phase < 33))
        values[:, clocking.columns.index(gate.column)] = np.where(ramping, ramp, flat)
    values[generator.random(values.shape) < 0.05] = np.nan
    values[:8, len(center) - 1] = np.nan
    return (phase * clocking.tick).round(9), values
