"""Versions against required warning times, ranked on validation scores."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from forewarn.errors import listed
from forewarn.ranking.candidates import Field
from forewarn.ranking.promote import label, objectives
from forewarn.scoring.objective import Objective
from forewarn.scoring.scores import QUARTILES, Scoring, can_bootstrap, once_each, resamples
from forewarn.tables import number, text_table
from forewarn.tracking.registry import Job

SHOWN = 10  # for each score in the text, besides the alias's holder


def leaderboard(field: Field, jobs: Sequence[Job], extra: Sequence[float]) -> list[dict[str, Any]]:
    protocol = field.config.protocol
    return [
        {
            "dataset": candidate.job.dataset,
            "simulated": field.simulated,
            "protocol": protocol.name,
            "score": objective.score,
            "rank": rank,
            "version": candidate.job.version,
            "model": candidate.job.params["model"],
            "tuned_for": candidate.job.params["metric"],
            "signals": candidate.job.params["signals"],
            "validation": value,
            **_on_test_shots(candidate.job, objective, field),
            "holds": objective.alias(protocol) in candidate.job.aliases,
            "aliases": " ".join(candidate.job.aliases),
        }
        for objective in objectives(field.config, jobs, extra)
        for rank, (candidate, value) in enumerate(field.ranking(objective), start=1)
    ]


def field_text(field: Field) -> Iterator[str]:
    dataset = field.config.dataset
    shots = len(set(field.ids))
    yield (
        f"{dataset.name}{' (simulated data)' * field.simulated}, {field.config.protocol.name} "
        f"protocol: {len(field.candidates)} versions on {shots:,} validation {dataset.unit}s"
    )
    if field.scoring.cutoff != Scoring.cutoff:
        yield f"AUWTC has the newest run's fpr_cutoff={field.scoring.cutoff:g}"
    if field.set_aside:
        yield f"Set aside, since some version trained on them: {listed(field.set_aside)}"
    reasons = sorted(field.left_out, key=lambda entry: entry[1])
    for why, entries in groupby(reasons, lambda entry: entry[1]):
        yield f"Left out, since {why}: {listed((label(job) for job, _ in entries), 100)}"


def leaderboard_text(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    for score, group in groupby(rows, lambda row: row["score"]):
        ranked = list(group)
        shown = [
            {name: row[name] for name in ("rank", "version", "model")}
            | {"tuned for": row["tuned_for"] + f" {row['signals']}" * (row["signals"] != "all")}
            | {name: row[name] for name in ("validation", "test")}
            | {"test quartiles": _span(row["test_q25"], row["test_q75"]), "aliases": row["aliases"]}
            for row in ranked
            if row["rank"] <= SHOWN or row["holds"]
        ]
        yield f"\n{score}{' (lower is better)' * (score == 'rmst')}\n{text_table(shown)}"
        if len(ranked) > len(shown):
            yield f"and {len(ranked) - len(shown)} more, which --csv lists"


def _span(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"{number(low)} to {number(high)}"


def _on_test_shots(job: Job, objective: Objective, field: Field) -> dict[str, float | None]:
    """On the version's own test shots: as logged, or else from its record highs."""
    logged, scoring = f"test/{objective.score}", field.scoring
    as_logged = field.is_own(job) and float(job.params["fpr_cutoff"]) == scoring.cutoff
    if as_logged and logged in job.metrics:
        spread = {f"test_{name}": job.metrics.get(f"{logged}/{name}") for name in QUARTILES}
        return {"test": job.metrics[logged], **spread}
    found: dict[str, float | None] = dict.fromkeys(["test", *(f"test_{it}" for it in QUARTILES)])
    records = field.held_out(job)
    if len(set(records.disruptive.tolist())) == 2:
        found["test"] = objective.value(records, scoring, once_each(records))
    if can_bootstrap(records.disruptive):
        drawn = [objective.value(records, scoring, it) for it in resamples(records.disruptive)]
        values = np.array(drawn, dtype=float)
        found |= {
            f"test_{name}": float(np.percentile(values, at)) for name, at in QUARTILES.items()
        }
    return found
