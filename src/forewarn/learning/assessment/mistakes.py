"""The shots that a threshold gets most wrong, with the signals that mattered in each."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from forewarn.arrays import Floats, Ints
from forewarn.episodes import TIME_NOISE, Episodes
from forewarn.learning.evaluate import Evaluation
from forewarn.plots.mistakes import Mistake, mistakes
from forewarn.predictor.chain import Chain
from forewarn.predictor.explain import contributions

SHOTS, SIGNALS = 3, 3  # in a figure, and in each shot's panel
MOST_VALUES = 300_000  # ticks × signals², beyond which Shapley values would slow a job down


def add_mistakes(
    chain: Chain, result: Evaluation, threshold: float, required: float, plot: Callable[..., Any]
) -> None:
    """The misses whose risk stayed lowest, and the false alarms whose risk went highest."""
    records, slices = result.records, result.slices
    own = ~records.before_onset
    peaks, caught = records.peak_risks(required)[own], records.caught(threshold, required)[own]
    wrong = {
        "worst_misses": (slices.disruptive & ~caught & (slices.lengths > 0), peaks),
        "worst_false_alarms": (~slices.disruptive & (peaks > threshold), -peaks),
    }
    for name, (members, merit) in wrong.items():
        if len(worst := np.flatnonzero(members)[np.argsort(merit[members], kind="stable")]):
            plot(name, _draw, chain, result, worst, threshold, required)


def _draw(
    chain: Chain, result: Evaluation, worst: Ints, threshold: float, required: float
) -> Figure:
    shown = [_mistake(chain, result, index, threshold, required) for index in worst[:SHOTS]]
    measure = "Channel's score" if chain.readout.scores_channels else "Scaled signal"
    return mistakes(shown, len(worst), threshold, required, measure)


def _mistake(
    chain: Chain, result: Evaluation, index: int, threshold: float, required: float
) -> Mistake:
    """It is explained at its alarm, or else at the last tick that leaves enough warning."""
    span, shot = (
        slice(*result.slices.offsets[index : index + 2]),
        result.slices.take(np.array([index])),
    )
    risk, too_late = result.risk[span], shot.time_to_event <= required + TIME_NOISE
    fired = risk > threshold
    row = int(fired.argmax()) if fired.any() else max(int((~too_late).sum()) - 1, 0)
    names, traces = shot.signals, chain.scaling(shot.values)
    if chain.readout.scores_channels:
        names, traces = chain.readout.channels, result.state[span]
    weights = _weights(chain, shot, traces, row)
    chosen = {names[place]: traces[:, place] for place in np.argsort(-weights)[:SIGNALS]}
    facts = (shot.event_time[0], shot.onset[0], row if fired.any() else None)
    return Mistake(str(shot.ids[0]), shot.time, risk, chosen, *facts)


def _weights(chain: Chain, shot: Episodes, traces: Floats, row: int) -> Floats:
    """Each signal's part in the risk, or where that costs too much, how unusual it is."""
    unusual = np.abs(np.nan_to_num(traces[row]))
    if chain.readout.scores_channels or (row + 1) * len(shot.signals) ** 2 > MOST_VALUES:
        return unusual
    parts = np.abs(list(contributions(chain, shot, row).values()))
    return parts if parts.any() else unusual
