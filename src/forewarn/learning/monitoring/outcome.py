"""What `evaluate` gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from forewarn.durations import duration_text
from forewarn.errors import listed
from forewarn.plots.style import Figures
from forewarn.scoring.operating import rate
from forewarn.tables import Row, text_table

MOST_DRIFTED = 15  # in the text
HERE = "here (95% bounds)"


@dataclass(frozen=True, repr=False, eq=False)
class Checkup:
    """A frozen model on labelled shots. It shows itself as the command's text."""

    scores: dict[str, float]  # under a run's test names, without `test/`, and `shots`
    shots: pd.DataFrame  # each one's outcome
    broken: list[str]  # in words, the signals that were broken, and in which shots
    promises: list[dict[str, Any]]  # each rate that was promised, and whether it holds
    drift: list[dict[str, Any]] | None  # the signals that have drifted; None if that is unknown
    threshold: str  # its value, and how it was set
    required: float  # the warning time, in s, that decides an outcome
    unit: str
    notes: list[str]
    figures: Figures
    actions: Sequence[Row] = ()  # the cost and the outcomes, for a predictor with two actions

    @property
    def holds(self) -> bool:
        """False where a promised rate clearly does not."""
        return all(row["holds"] for row in self.promises)

    @property
    def verdict(self) -> str:
        if broken := [row for row in self.promises if not row["holds"]]:
            rates = (f"{it['rate']} is {it['now']}, against {it['promised']}" for it in broken)
            return f"The promised rates clearly do not hold: {'; '.join(rates)}."
        if self.promises:
            return f"The promised rates hold, as far as these {self.unit}s can tell."
        return "There is no promised rate to check."

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def _lines(self) -> Iterator[str]:
        events = int(self.shots["disruptive"].sum())
        yield f"{self.figures.caption}: {len(self.shots):,} {self.unit}s, {events:,} with an event"
        yield from self.notes
        if scores := self._score_rows():
            yield f"\n{text_table(scores)}"
        yield f"\nAt its threshold, {self.threshold}\n{text_table(self._rate_rows())}"
        yield f"\nOutcomes, for {duration_text(self.required)} of warning"
        for outcome, shots in self.shots.groupby("outcome")["shot"]:
            names = f" ({listed(shots)})" * (outcome not in ("caught", "quiet"))
            yield f"  {outcome}: {len(shots):,}{names}"
        if self.actions:
            yield f"\n{text_table(self.actions)}"
        if self.broken:
            yield "\n  ".join(["\nBroken signals:", *self.broken])
        if self.drift is None:
            why = f"it is measured in {self.unit}s without an event"
            older = "this predictor is too old to hold its training statistics"
            yield f"\nDrift is unknown, since {older if events < len(self.shots) else why}."
        elif self.drift:
            yield f"\nSignals that have drifted since training: {len(self.drift):,}"
            yield text_table(self.drift[:MOST_DRIFTED])
        else:
            yield "\nNo signal has drifted since training."
        yield f"\n{self.verdict}"

    def _score_rows(self) -> list[Row]:
        scores = self.scores
        return [
            {"score": name, "value": value}
            | {it: scores.get(f"{name}/{it}") for it in ("q25", "q75")}
            | {"chance": scores.get(f"chance/{name}")}
            for name, value in scores.items()
            if name.startswith(("auroc_", "auwtc_", "rmst_")) and "/" not in name
        ]

    def _rate_rows(self) -> list[Row]:
        scores, promised = self.scores, {row["rate"]: row for row in self.promises}
        rows: list[Row] = []
        for name in (it.removesuffix("/of") for it in scores if it.endswith("/of")):
            found = rate(int(scores[f"{name}/count"]), int(scores[f"{name}/of"]))
            row: dict[str, object] = {"rate": name, HERE: str(found)}
            if promise := promised.get(name):
                if any(self.shots["note"]):
                    row["less those that training would drop"] = promise["now"]
                row |= _promised(promise)
            rows.append(row)
        others = (it for name, it in promised.items() if f"{name}/of" not in scores)
        return rows + [{"rate": it["rate"], HERE: it["now"], **_promised(it)} for it in others]


def _promised(promise: dict[str, Any]) -> Row:
    return {"promised": promise["promised"], "holds": "yes" if promise["holds"] else "NO"}
