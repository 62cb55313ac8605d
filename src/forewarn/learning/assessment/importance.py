"""Each signal's importance over the validation shots."""

import numpy as np

from forewarn.durations import duration_text
from forewarn.episodes import Episodes
from forewarn.learning.evaluate import Evaluation
from forewarn.models.sampling import some_of_each_class
from forewarn.predictor.chain import Chain
from forewarn.predictor.explain import without
from forewarn.protocol import CAUSAL
from forewarn.scoring.curves import roc
from forewarn.scoring.records import record_highs
from forewarn.scoring.scores import once_each

MOST_VALUES = 200_000  # slices × signals of each class; more would cost more than the other reports


def importance(
    chain: Chain, validation: Evaluation, required: float
) -> tuple[dict[str, float], str]:
    """The values, and what they measure."""
    slices = validation.slices
    if chain.readout.scores_channels:
        events = [
            span for span, event in zip(slices.spans(), slices.disruptive, strict=True) if event
        ]
        peaks = validation.state[[span.start + validation.risk[span].argmax() for span in events]]
        shares = (peaks / np.maximum(peaks.sum(axis=1, keepdims=True), 1e-300)).mean(axis=0)
        found = dict(zip(chain.readout.channels, shares.tolist(), strict=True))
        return found, "Mean share of the score at a validation event's peak"

    slices = some_of_each_class(slices, MOST_VALUES)

    def auroc(shots: Episodes) -> float:
        records = record_highs(shots, chain.risk(shots, chain.state(shots)))
        return roc(records, required, CAUSAL, once_each(records)).area()

    whole = auroc(slices)
    found = {signal: whole - auroc(without(slices, signal)) for signal in slices.signals}
    return found, (
        f"AUROC at {duration_text(required)} lost without it ({len(slices)} validation shots)"
    )
