"""The report's view of the ranking that `promote` and the leaderboard use."""

from collections.abc import Sequence
from typing import Any

from forewarn.durations import duration_text
from forewarn.jobs.registration import stored_caveats
from forewarn.ranking.contest import Contest
from forewarn.ranking.goals import Goal
from forewarn.ranking.leaderboard import LEGEND, SHOWN, leaderboard, main_goal, shown
from forewarn.ranking.versions import label
from forewarn.report.page import Table
from forewarn.report.wording import MINUTE, UNITS
from forewarn.scoring.wording import worded
from forewarn.tracking.registry import Job

SCORES = (
    "validation",
    "baseline",
    "chance",
    "test",
    "test_q25",
    "test_q75",
    "baseline_test",
    "chance_test",
)
ON_LOGS = UNITS | {"rmst": ("rmst_min3", MINUTE**3)}


def leaders(contest: Contest, goals: Sequence[Goal]) -> Table:
    """For each alias, the head of its ranking."""
    rows = [
        {name: row[name] for name in ("alias", "score", "version", "model")}
        | {"objective": row["tuned_for"], "signals": row["signals"]}
        | {name: row[name] for name in (*SCORES, "qualifies", "why_not")}
        for row in _rows(contest, goals, 1)
        if row["rank"] == 1
    ]
    text = (
        "The version that promotion would give a vacant alias to, or where none qualifies, the "
        "best of the rest. Its validation score flatters it: expect the test score. The baseline "
        "is a threshold on one signal. Lower rmst is better."
    )
    hidden = ["objective", "signals", "test_q25", "test_q75"]
    return Table("best", "Best on validation", text, rows, hidden)


def board(contest: Contest) -> Table:
    rows = _rows(contest, [main_goal(contest)], SHOWN)
    about = (
        f"By {rows[0]['score']}, with catches at {duration_text(rows[0]['warning_time'])}. "
        if rows
        else ""
    )
    text = f"{about}A starred version may not win. {LEGEND}"
    lines = [shown(row) | {"why_not": row["why_not"]} for row in rows]
    return Table("leaderboard", "Leaderboard", text, lines, ["why_not"])


def leading_jobs(contest: Contest, table: Table) -> list[Job]:
    numbers = {row["version"] for row in table.rows}
    return [it.job for it in contest.candidates if it.job.version in numbers]


def caveats(jobs: Sequence[Job], unit: str) -> list[str]:
    """What their runs noted, such as a leak. A note that several share is given once."""
    noted: dict[str, list[str]] = {}
    for job in jobs:
        for text in stored_caveats(job.tags):
            noted.setdefault(worded(text, unit), []).append(label(job))
    return [f"About {', '.join(names)}: {text}" for text, names in noted.items()]


def _rows(contest: Contest, goals: Sequence[Goal], most: int) -> list[dict[str, Any]]:
    rows = leaderboard(contest, goals, most)
    for row in rows:
        if contest.data.config.dataset.is_logs and row["score"] in ON_LOGS:
            row["score"], unit = ON_LOGS[row["score"]]
            row |= {name: row[name] / unit for name in SCORES if row[name] is not None}
    return rows
