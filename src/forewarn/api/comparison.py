"""What `forewarn.compare` returns, and how it shows itself."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from forewarn.learning import comparison
from forewarn.learning.cross_validation import BASELINE, Fold
from forewarn.learning.evaluate import objective_of
from forewarn.plots.intervals import model_intervals
from forewarn.plots.notebook import figures_html
from forewarn.plots.style import Figures
from forewarn.preparation import summary
from forewarn.preparation.prepared import Origin
from forewarn.scoring.operating import catch_name
from forewarn.settings.config import Config
from forewarn.tables import Row, csv_table, html_table, html_text, number, text_table


class Comparison:
    """Cross-validated scores, and the differences between models, with 95% intervals."""

    def __init__(self, folds: Sequence[Fold], config: Config, report: dict[str, Any]) -> None:
        estimates, scoring = comparison.estimate(folds), folds[0].scoring
        self._scores = comparison.score_rows(estimates, folds)
        self._differences = comparison.difference_rows(estimates)
        self.scores, self.differences = pd.DataFrame(self._scores), pd.DataFrame(self._differences)
        self.config, self.report, self.folds = config, report, len(folds)

        self.objective = objective = objective_of(config).score
        caught = catch_name(scoring.required, config.alarm.false_positive_rate or scoring.rates[-1])
        self.headlines = list(dict.fromkeys([objective, caught]))
        others = [name for name in estimates.drawn if name.startswith(("auroc", "auwtc"))]
        self._columns = list(dict.fromkeys([*self.headlines, *others]))
        values = estimates.drawn[objective]
        ranked = sorted(values, key=lambda model: -comparison.sign_of(objective) * values[model][0])
        self.models = list(dict.fromkeys([*ranked, BASELINE]))  # best first
        self.verdicts = {
            it: list(comparison.verdicts(self._differences, it)) for it in self.headlines
        }
        self.figures = Figures(f"{summary.caption(report)}, {len(folds)} folds")
        shown = (self._scores, self._differences, self._columns[:4], self.models)
        self.figures.add("comparison", model_intervals, *shown)

    def as_plain(self) -> dict[str, Any]:
        """What `forewarn compare --json` prints."""
        about = {
            key: self.report[key]
            for key in ("dataset", "simulated", "protocol", "shots", "disruptive")
        }
        about |= {
            "folds": self.folds,
            "trials": self.config.tune.trials,
            "objective": self.objective,
        }
        return about | {
            "scores": self._scores,
            "differences": self._differences,
            "verdicts": self.verdicts,
        }

    def log(self, origin: Origin) -> None:
        from forewarn.jobs.comparison import log_comparison

        tables = {
            "scores.csv": csv_table(self._scores),
            "differences.csv": csv_table(self._differences),
        }
        log_comparison(
            self.config,
            origin,
            self.as_plain(),
            tables,
            self.figures,
            "\n\n".join(self._sentences()),
        )

    def __repr__(self) -> str:
        return "\n".join(
            [self._title(), "", text_table(self._rows()), *self._sentences("\n", "  ")]
        )

    def _repr_html_(self) -> str:
        table = html_table(self._rows())
        return (
            html_text(self._title())
            + table
            + html_text(*self._sentences())
            + figures_html(self.figures, ["comparison"])
        )

    def _title(self) -> str:
        report, trials = self.report, self.config.tune.trials
        tuning = f"{trials} trials for {self.objective} in each" if trials else "untuned"
        return (
            f"{summary.caption(report)}: {report['shots']:,} {report['unit']}s, "
            f"{report['disruptive']:,} with an event. Means of {self.folds} folds, {tuning}, "
            "with 95% intervals."
        )

    def _rows(self) -> list[Row]:
        cells = {(row["model"], row["score"]): row for row in self._scores}

        def cell(model: str, name: str) -> str:
            if not (row := cells.get((model, name))):
                return ""
            if name not in self.headlines or row["low"] is None:
                return number(row["value"])
            return f"{number(row['value'])} ({number(row['low'])} to {number(row['high'])})"

        return [
            {"model": model} | {name: cell(model, name) for name in self._columns}
            for model in (*self.models, "chance")
        ]

    def _sentences(self, before: str = "", indent: str = "") -> Iterator[str]:
        for score, verdicts in self.verdicts.items():
            yield from [f"{before}In {score}:"] if verdicts else []
            yield from (indent + verdict for verdict in verdicts)
