"""A predictor's operating point: set on validation shots, then measured on test shots."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from forewarn.arrays import Ints
from forewarn.durations import duration_name, duration_text, parse_duration
from forewarn.errors import ForewarnError
from forewarn.scoring import operating
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring, once_each
from forewarn.settings.config import Alarm

USUAL_RATE = 0.05  # of false positives


def choose_threshold(alarm: Alarm, validation: Records, required: float) -> tuple[float, str]:
    """The threshold, and in words how it was set."""
    if alarm.cost_ratio is not None and alarm.disruption_rate is not None:
        if not validation.disruptive.any():
            raise ForewarnError(
                "The least-cost threshold needs a fault among the validation runs. Add fault "
                "runs, or set alarm.false_positive_rate instead."
            )
        costs = (alarm.cost_ratio, alarm.disruption_rate)
        return operating.threshold_for_cost(validation, required, *costs), (
            f"least expected cost on validation shots at {duration_text(required)} of warning, for "
            f"a cost ratio of {costs[0]:g} and a disruption rate of {costs[1]:g}"
        )
    peaks = validation.peak_risks()[~validation.disruptive]
    rate = USUAL_RATE if alarm.false_positive_rate is None else alarm.false_positive_rate
    threshold, enough = operating.threshold_for_rate(peaks, rate)
    target = f"a false-positive rate of {100 * rate:g}%"
    if enough:
        return threshold, f"{target} on {len(peaks)} stable validation shots"
    return (
        threshold,
        f"the highest peak of {len(peaks)} stable validation shots, too few for {target}",
    )


def operating_point(
    test: Records, threshold: float, warning_times: Sequence[float], alarm: Alarm
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The rates with their bounds, the verdict, and the shots that it gets wrong."""
    required = parse_duration(alarm.required_warning)
    at = {
        time: operating.rates_at(test, threshold, time)
        for time in sorted({*warning_times, required})
    }
    false = at[required].false_positives
    assert false is not None
    point: dict[str, Any] = {
        "fpr": asdict(false),
        "tpr": {
            duration_name(time): asdict(it.true_positives)
            for time, it in at.items()
            if it.true_positives
        },
    }
    if caught := at[required].true_positives:
        point["requirement"] = f"TPR ≥ {100 * alarm.required_tpr:g}% at {duration_text(required)}"
        point["verdict"] = operating.verdict(caught, alarm.required_tpr)
    missed = {duration_name(time): it.missed for time, it in at.items() if it.true_positives}
    return point, {"false_alarms": at[required].false_alarms, "missed": missed}


def operating_metrics(point: dict[str, Any]) -> dict[str, float]:
    rates = {"fpr": point["fpr"]} | {f"tpr_{time}": rate for time, rate in point["tpr"].items()}
    parts = {"": "value", "/low": "low", "/high": "high"}
    return {name + end: rate[key] for name, rate in rates.items() for end, key in parts.items()}


def scores_at(
    records: Records, threshold: float, scoring: Scoring, counts: Ints | None = None
) -> dict[str, float]:
    """The rates, F1 and F2 at a threshold, for each warning time."""
    counts = once_each(records) if counts is None else counts
    times = sorted({*scoring.warning_times, scoring.required})
    found = (operating.threshold_scores(records, threshold, time, counts) for time in times)
    return {name: value for at_time in found for name, value in at_time.items()}
