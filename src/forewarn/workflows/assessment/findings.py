"""What a job has to log, gathered before anything is written to the store."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from forewarn.plots.style import save_figure
from forewarn.tables import Row, csv_table


@dataclass
class Findings:
    folder: Path  # becomes the run's artifacts
    caption: str
    metrics: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was left out, and why

    def add(self, prefix: str, values: Mapping[str, float]) -> None:
        self.metrics |= {f"{prefix}/{name}": value for name, value in values.items()}

    def plot(self, name: str, draw: Callable[..., Figure], *arguments: Any) -> None:
        save_figure(self.path(f"plots/{name}.png"), self.caption, draw, *arguments)

    def json(self, name: str, content: object) -> None:
        self.path(name).write_text(json.dumps(content, indent=1))

    def table(self, name: str, rows: list[Row]) -> None:
        self.path(name).write_text(csv_table(rows), encoding="utf-8")

    def path(self, name: str) -> Path:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name
