"""Which episodes are left out, and why."""

import numpy as np

from forewarn.arrays import Bools
from forewarn.durations import duration_text
from forewarn.episodes import Episodes
from forewarn.preparation.choices import Choices
from forewarn.preparation.signals import INTENTIONAL
from forewarn.preparation.survey import Survey
from forewarn.settings.dataset import Dataset

FEWEST_TICKS = 10  # of a run


def dropped_episodes(
    survey: Survey, slices: Episodes, choices: Choices, dataset: Dataset, unlisted: Bools
) -> dict[str, str]:
    """Each one that is left out, with the first reason that applies."""
    reasons = {
        "in dataset.exclude": np.isin(slices.ids, dataset.exclude),
        "in none of the split's lists": unlisted,
    }
    if dataset.is_logs:
        reasons[f"under {FEWEST_TICKS} ticks with readings"] = slices.lengths < FEWEST_TICKS
    else:
        reasons |= _shot_reasons(survey, slices, choices)
    dropped, originals = {}, set()
    for index, name in enumerate(slices.ids.tolist()):
        fingerprint = survey.fingerprint[index]
        if why := next((why for why, applies in reasons.items() if applies[index]), None):
            dropped[name] = why
        elif fingerprint in originals:  # or one copy could train a model that the other tests
            dropped[name] = f"a copy of an earlier {dataset.unit}"
        elif fingerprint:
            originals.add(fingerprint)
    return dropped


def _shot_reasons(survey: Survey, slices: Episodes, choices: Choices) -> dict[str, Bools]:
    clocking, reasons = choices.clocking, {}
    tick, gate, slack = clocking.tick, clocking.gate, 1 + clocking.jitter
    if INTENTIONAL in survey.columns:
        reasons["intentional disruption"] = survey.highest[:, survey.columns.index(INTENTIONAL)] > 0
    if gate:
        empty = survey.coverage[:, survey.columns.index(gate.column)] == 0
        reasons[f"{gate.column}, which tells flattop, is empty"] = empty
        reasons[gate.never_armed] = slices.lengths == 0

    last_armed, last_row = slices.first_and_last[1], survey.rows.first_and_last[1]
    to_event = slices.event_time - last_armed
    # An export's last row may come up to one of its steps before the disruption.
    step = np.fmax(choices.cadence, tick)
    disarmed = (last_row - last_armed) * slack >= tick
    ended = disarmed | (slices.event_time - last_row > step * slack)
    flattop = (slices.lengths - 1) * tick + np.nan_to_num(to_event).clip(0, step)
    short = (flattop < clocking.shortest - clocking.jitter * tick) | (slices.lengths == 0)
    return reasons | {
        f"under {duration_text(clocking.shortest)} of flattop": short,
        "disruption outside flattop": (to_event > tick * slack) & ended,
    }
