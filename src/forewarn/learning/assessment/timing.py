"""The ring paper's open question: can the time of a fault be predicted?"""

import numpy as np

from forewarn.episodes import Episodes
from forewarn.learning.assessment.findings import Findings
from forewarn.learning.evaluate import Evaluation
from forewarn.scoring.rmst import ideal_rmst, rmst_errors, scored_rows
from forewarn.scoring.scores import Scoring, can_bootstrap, resamples


def assess_timing(train: Episodes, test: Evaluation, scoring: Scoring, findings: Findings) -> None:
    """Skill is the share of a constant guess's RMST error that the model removes.

    Both are scored on fault runs, and the guess is the best constant for the training fault runs,
    so merely sounding alarmed earns nothing.
    """
    episodes = test.slices.cut_at_onsets()
    learnt = train.cut_at_onsets()
    faulty = scored_rows(learnt, scoring) & ~np.isnan(learnt.time_to_event)
    if not faulty.any():
        return
    guess = np.full(len(test.rmst), ideal_rmst(learnt, scoring.rmst_limit)[faulty].mean())
    model, constant = (
        np.nan_to_num(rmst_errors(episodes, rmst, scoring)) * episodes.disruptive
        for rmst in (test.rmst, guess)
    )
    if not constant.any():
        return
    skill = float(1 - model.sum() / constant.sum())
    findings.add("test", {"timing_skill": skill})
    answer = "too few fault runs to tell"
    if can_bootstrap(episodes.disruptive):
        counts = resamples(episodes.disruptive, 1000)
        gains = counts @ (constant - model)
        answer = "yes" if np.percentile(gains, 2.5) > 0 else "no"
    findings.notes.append(
        f"Does it time faults better than a constant guess? {answer.capitalize()} "
        f"(skill {skill:.2f} on {episodes.disruptive.sum()} test fault runs)."
    )
