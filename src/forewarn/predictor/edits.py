"""A threshold can be edited, and the rates that were measured at the old one then say nothing."""

from typing import Any

EDITED = "edited by hand, so no rate has been measured for it"
# How the names of the scores begin that hold at any threshold.
THRESHOLD_FREE = ("auroc_", "auwtc_", "brier_", "caught_", "rmst_", "r_squared", "timing_skill")


def true_of(about: dict[str, Any], threshold: float) -> dict[str, Any]:
    """A predictor's `about`, without whatever was measured at another threshold."""
    scores = about.get("scores", {})
    if scores.get("threshold", threshold) == threshold:
        return about
    kept = {
        name: value
        for name, value in scores.items()
        if any(part.startswith(THRESHOLD_FREE) for part in name.split("/"))
    }
    return about | {"operating_point": {"rule": EDITED}, "scores": kept}
