"""All that one fit gives. A job logs it, and a notebook shows it."""

from dataclasses import dataclass
from typing import Any

from forewarn.learning.study import Finished
from forewarn.plots.notebook import figures_html
from forewarn.plots.style import Figures
from forewarn.predictor.predictor import Predictor
from forewarn.scoring.records import Records
from forewarn.tables import html_text

SHOWN_FIGURES = ("roc", "wtc", "importance")


@dataclass(frozen=True, repr=False, eq=False)
class Result(Predictor):
    """A predictor, with the evidence behind its scores."""

    records: dict[str, Records]  # of the validation and the test shots, and the baseline's
    figures: Figures
    documents: dict[str, str]  # CSV, JSON and text, under the names that a run logs
    notes: list[str]  # what anyone who reads the scores should know
    report: dict[str, Any]  # what `inspect` gives
    split: dict[str, list[str]]  # the ids in each part
    trial: Finished  # the one that was kept
    baseline: Predictor | None  # the best single signal; a detector on logs has none

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])

    def _repr_html_(self) -> str:
        images = figures_html(self.figures, [it for it in SHOWN_FIGURES if it in self.figures])
        return super()._repr_html_() + html_text(*self.notes, repr(self.figures)) + images
