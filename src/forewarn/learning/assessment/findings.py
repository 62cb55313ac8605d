"""What is found out about a model, gathered in memory."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

from forewarn.plots.style import Figures
from forewarn.scoring.records import Records
from forewarn.tables import Row, csv_table


@dataclass
class Findings:
    figures: Figures
    metrics: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    records: dict[str, Records] = field(default_factory=dict)
    documents: dict[str, str] = field(default_factory=dict)

    def add(self, prefix: str, values: Mapping[str, float]) -> None:
        self.metrics |= {f"{prefix}/{name}": value for name, value in values.items()}

    def plot(self, name: str, draw: Callable[..., Figure], *arguments: Any) -> None:
        self.figures.add(name, draw, *arguments)

    def json(self, name: str, content: object) -> None:
        self.documents[name] = json.dumps(content, indent=1)

    def table(self, name: str, rows: list[Row]) -> None:
        self.documents[name] = csv_table(rows)
