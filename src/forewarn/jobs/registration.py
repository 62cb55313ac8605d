"""Describing a finished run, and registering it so that its version shows its scores at once."""

from collections.abc import Mapping, Sequence
from typing import Any

from forewarn.tables import number
from forewarn.tracking import registry
from forewarn.tracking.runs import RunLog

# A run's tags.
NOTES = "forewarn.notes"  # about the model
CAVEATS = "forewarn.caveats"  # about the data
DESCRIPTION = "mlflow.note.content"
VERSION = "version"
SHOWN_SCORES = ("auroc_", "auwtc_", "fpr", "tpr_")


def register_version(
    run: RunLog, about: dict[str, Any], title: str, notes: Sequence[str], tags: Mapping[str, str]
) -> int:
    """`about` is the predictor's."""
    point = about["operating_point"]
    verdict = [f"{point['requirement']}: {point['verdict']}."] if "verdict" in point else []
    description = "\n\n".join([f"{title}.", f"Threshold: {point['rule']}.", *verdict, *notes])
    run.log(tags={DESCRIPTION: description})
    shown = {name: str(about[name]) for name in ("model", "metric", "protocol", "simulated")}
    for name, value in about["scores"].items():
        part, _, score = name.partition("/")
        if part in ("val", "test") and score.startswith(SHOWN_SCORES) and "/" not in score:
            shown[name] = number(value)
    version = registry.register(run, about["dataset"], shown | dict(tags), description)
    run.log(tags={VERSION: version})
    return version


def stored_caveats(tags: Mapping[str, str]) -> list[str]:
    """What a run noted of its model and its data. Release 0.1.0 has it only in the description."""
    if CAVEATS in tags:
        return [tags[name] for name in (NOTES, CAVEATS) if tags.get(name)]
    paragraphs = tags.get(DESCRIPTION, "").split("\n\n")[2:]
    return [it for it in paragraphs if not it.startswith("TPR ≥")]
