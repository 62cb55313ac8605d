"""The ranking as rows, with what each version does on test shots and what trivial rivals score."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from forewarn.durations import duration_text
from forewarn.episodes import has_both_classes
from forewarn.learning.evaluate import objective_of
from forewarn.ranking.contest import Candidate, Contest, baseline_key
from forewarn.ranking.goals import Goal
from forewarn.ranking.standings import Ranking, Standing
from forewarn.scoring import operating
from forewarn.scoring.objective import Objective
from forewarn.scoring.records import Records
from forewarn.scoring.scores import QUARTILES, can_bootstrap, once_each, quartiles, resamples
from forewarn.tables import number, text_table

SHOWN = 10  # in a table of the text, besides the holders of aliases
LEGEND = (
    "Beside the validation score are a threshold on one signal, and random risks (or a constant "
    "RMST).\n"
    "False alarms and catches are on test shots, where the baseline gets as many false alarms."
)


def main_goal(contest: Contest) -> Goal:
    """What most versions were tuned for."""
    tuned_for = Counter(objective_of(it.version.config) for it in contest.candidates[::-1])
    usual = tuned_for.most_common(1)[0][0] if tuned_for else objective_of(contest.data.config)
    return Goal(usual if contest.has_events else Objective("auroc", contest.scoring.middle_time))


def leaderboard(
    contest: Contest, goals: Sequence[Goal], most: int | None = None
) -> list[dict[str, Any]]:
    """For each goal its first `most` versions, and any other that holds an alias."""
    rows = []
    for ranking in (Ranking(contest, goal) for goal in goals):
        rows += [
            row_of(standing, rank)
            for rank, standing in enumerate(ranking.in_order, start=1)
            if most is None or rank <= most or standing.candidate.job.aliases
        ]
    return rows


def row_of(standing: Standing, rank: int) -> dict[str, Any]:
    ranking, job = standing.ranking, standing.candidate.job
    contest, test = ranking.contest, ranking.contest.held_out(standing.candidate)
    # A row describes the version as it stands, unless a rate was asked for.
    setting = standing.setting if ranking.goal.rule else standing.candidate.version
    baseline = _baseline_for(standing)
    baseline_test = contest.held_out(baseline) if baseline else None
    return {
        "dataset": job.dataset,
        "simulated": contest.simulated,
        "protocol": contest.protocol.name,
        "score": ranking.score_name,
        "rank": rank,
        "version": job.version,
        "model": job.params["model"],
        "tuned_for": job.params["metric"],
        "signals": job.params["signals"],
        "validation": standing.value,
        **_test_scores(standing, test, setting.threshold),
        "holds": ranking.alias in job.aliases,
        "aliases": " ".join(job.aliases),
        "baseline": baseline
        and ranking.score(baseline.records, baseline.counted(contest.once_each)),
        "baseline_test": _score(ranking, baseline_test),
        "chance": _chance(standing, "val"),
        "chance_test": _chance(standing, "test"),
        "rule": str(setting.rule),
        "threshold": setting.threshold,
        "warning_time": ranking.warning,
        **_test_rates(test, baseline_test, setting.threshold, ranking.warning),
        "qualifies": standing.why_not is None,
        "why_not": standing.why_not,
        "run_deleted": job.deleted,
        "alias": ranking.alias,
        "versions": len(ranking.by_score),
        "data_md5": contest.data.tags["data.md5"],
    }


def leaderboard_text(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    for alias, group in groupby(rows, lambda row: row["alias"]):
        ranked = list(group)
        score, time = ranked[0]["score"], duration_text(ranked[0]["warning_time"])
        order = " (lower is better)" * (score in ("rmst", "fpr"))
        yield f"\n{alias}: by {score}{order}, with catches at {time}"
        yield text_table([shown(row) for row in ranked])
        if more := ranked[0]["versions"] - len(ranked):
            yield f"and {more} more, which --csv lists"
        for row in ranked:
            if row["why_not"]:
                yield f"* v{row['version']} may not win: {row['why_not']}"
    if rows:
        yield f"\n{LEGEND}"


def shown(row: dict[str, Any]) -> dict[str, object]:
    """A row as people read it."""
    signals = f" {row['signals']}" * (row["signals"] != "all")
    return (
        {"rank": f"{row['rank']}{'*' * (not row['qualifies'])}"}
        | {name: row[name] for name in ("version", "model")}
        | {"tuned for": row["tuned_for"] + signals}
        | {name: row[name] for name in ("validation", "baseline", "chance")}
        | {"test (quartiles)": _with_quartiles(row), "threshold rule": row["rule"]}
        | {"false alarms": _share(row["test_fpr"], row["test_stable"])}
        | {"catches": _share(row["test_tpr"], row["test_events"])}
        | {"baseline's": _share(row["baseline_test_tpr"]), "aliases": row["aliases"]}
    )


def _with_quartiles(row: dict[str, Any]) -> str:
    test, low, high = (row[f"test{end}"] for end in ("", "_q25", "_q75"))
    spread = "" if low is None or high is None else f" ({number(low)}-{number(high)})"
    return "" if test is None else number(test) + spread


def _share(value: float | None, shots: int | None = None) -> str:
    return "" if value is None else f"{value:.1%}" + f" of {shots}" * bool(shots)


def _baseline_for(standing: Standing) -> Candidate | None:
    """Its own run's, or for a run that has none, any other's."""
    baselines = standing.ranking.contest.baselines
    own = baselines.get(baseline_key(standing.candidate.version) or "")
    return own or next(iter(baselines.values()), None)


def _chance(standing: Standing, part: str) -> float | None:
    ranking, candidate = standing.ranking, standing.candidate
    if not ranking.contest.has_events:
        return None
    logged = f"chance/{'val/' * (part == 'val')}{ranking.score_name}"
    if ranking.contest.data.is_own(candidate.version) and logged in candidate.job.metrics:
        return candidate.job.metrics[logged]
    return ranking.contest.chance(candidate, part, ranking.goal.objective, ranking.rate)


def _score(ranking: Ranking, records: Records | None) -> float | None:
    if records is None or not has_both_classes(records.disruptive):
        return None
    return ranking.score(records, once_each(records))


def _test_scores(standing: Standing, test: Records | None, threshold: float) -> dict[str, Any]:
    """As logged, or else from the record highs."""
    ranking, version = standing.ranking, standing.candidate.version
    contest, metrics = ranking.contest, version.job.metrics
    found: dict[str, Any] = dict.fromkeys(["test", *(f"test_{it}" for it in QUARTILES)])
    if test is None:
        return found
    if not contest.has_events:
        false = operating.rates_at(test, threshold).false_positives
        return found | {"test": false and false.value}
    logged, same = f"test/{ranking.score_name}", version.config.fpr_cutoff == contest.scoring.cutoff
    if same and contest.data.is_own(version) and logged in metrics and not ranking.goal.rule:
        spread = {f"test_{name}": metrics.get(f"{logged}/{name}") for name in QUARTILES}
        return {"test": metrics[logged], **spread}
    found["test"] = _score(ranking, test)
    if found["test"] is not None and can_bootstrap(test.disruptive):
        drawn = np.asarray(ranking.score(test, resamples(test.disruptive)))
        found |= {k.replace("/", "_"): it for k, it in quartiles({"test": drawn}).items()}
    return found


def _test_rates(
    test: Records | None, baseline: Records | None, threshold: float, required: float
) -> dict[str, Any]:
    rates = test and operating.rates_at(test, threshold, required)
    false, caught = (rates.false_positives, rates.true_positives) if rates else (None, None)
    theirs = None
    if false and baseline and has_both_classes(baseline.disruptive):
        theirs = operating.catch_rate(baseline, required, false.value, once_each(baseline))
    return {
        "test_fpr": false and false.value,
        "test_stable": false and false.shots,
        "test_tpr": caught and caught.value,
        "test_events": caught and caught.shots,
        "baseline_test_tpr": theirs,
    }
