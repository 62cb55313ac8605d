"""Handing a predictor to a control system: its folder, and a vector to check a port against."""

import csv
import hashlib
import json
from pathlib import Path

import numpy as np

from forewarn.arrays import Floats
from forewarn.errors import ForewarnError
from forewarn.predictor.chain import Chain
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import load_predictor, save_predictor
from forewarn.tables import spreadsheet_safe
from forewarn.workspace import DRAFT, draft_of

FILES = ("replay.csv", "network.onnx", "predictor.json")
TICKS = 80
OUTPUTS = ("time", "armed", "risk", "rmst", "alarm")


def export(predictor: Predictor, folder: Path) -> bool:
    """Whether a replay vector came with it: a predictor that reads ahead has none."""
    if folder.exists() and not _holds_only_a_predictor(folder):
        raise ForewarnError(
            f"{folder} holds other files than a predictor's that Forewarn wrote, so it is left as "
            "it is. Export to a new or empty folder."
        )
    streams = not predictor.chain.clocking.interpolate
    # The folder itself stays, since it may be a mount or the current one. Its files are only
    # renamed into place, once all are written and have been read back.
    with draft_of(folder / "export" if folder.exists() else folder) as draft:
        save_predictor(predictor, draft)
        saved = load_predictor(draft)
        if streams:
            _write_replay(saved, draft / "replay.csv")
        folder.mkdir(exist_ok=True)
        for name in FILES:
            if (draft / name).exists():
                (draft / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
    return streams


def _holds_only_a_predictor(folder: Path) -> bool:
    """Or nothing. A name proves no file ours, but the network's hash in predictor.json does."""
    try:
        names = {file.name for file in folder.iterdir() if not file.name.startswith(DRAFT)}
        if not names or not names <= set(FILES):
            return not names
        wanted = json.loads((folder / "predictor.json").read_bytes())["network_sha256"]
        network = folder / "network.onnx"
        return not network.exists() or hashlib.sha256(network.read_bytes()).hexdigest() == wanted
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return False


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
