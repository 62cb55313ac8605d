"""A dataset on its clock, with an account of how it got there."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from forewarn.arrays import Floats
from forewarn.data.clock import Clocking
from forewarn.data.read.runs import Run
from forewarn.data.shots import Shots


@dataclass(frozen=True)
class Prepared:
    slices: Shots
    clocking: Clocking
    account: dict[str, Any]  # what `forewarn inspect` shows
    runs: list[Run] = field(default_factory=list)  # of logs

    def save(self, path: Path) -> None:
        about = {
            "clocking": asdict(self.clocking),
            "account": self.account,
            "runs": [asdict(run) for run in self.runs],
        }
        with path.open("wb") as file:
            np.savez(file, about=json.dumps(about), **vars(self.slices))

    @staticmethod
    def load(path: Path) -> "Prepared":
        with np.load(path) as saved:
            arrays = dict(saved)
        about = json.loads(arrays.pop("about").item())
        slices = Shots(**{**arrays, "signals": tuple(arrays["signals"].tolist())})
        clocking = Clocking(**{**about["clocking"], "inputs": tuple(about["clocking"]["inputs"])})
        return Prepared(slices, clocking, about["account"], [Run(**run) for run in about["runs"]])


def describe_signals(slices: Shots, inputs: tuple[str, ...], coverage: Floats) -> dict[str, Any]:
    """`coverage` is the share of each shot's rows that hold each input."""
    lowest = np.fmin.reduce(slices.values, initial=np.inf)
    highest = np.fmax.reduce(slices.values, initial=-np.inf)
    shares = coverage.sum(axis=0) / max(len(coverage), 1)
    return {
        "coverage": dict(zip(inputs, shares.round(4).tolist(), strict=True)),
        "constant": np.array(slices.signals)[lowest == highest].tolist(),
    }
