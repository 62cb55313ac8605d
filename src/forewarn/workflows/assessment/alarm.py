"""A predictor's operating point: set on validation shots, then measured on test shots."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from forewarn.config import Alarm
from forewarn.durations import duration_name, duration_text, parse_duration
from forewarn.scoring import operating
from forewarn.scoring.records import Records


def choose_threshold(alarm: Alarm, validation: Records, required: float) -> tuple[float, str]:
    """The threshold, and in words how it was set."""
    if alarm.cost_ratio is not None and alarm.disruption_rate is not None:
        costs = (alarm.cost_ratio, alarm.disruption_rate)
        return operating.threshold_for_cost(validation, required, *costs), (
            f"least expected cost on validation shots at {duration_text(required)} of warning, for "
            f"a cost ratio of {costs[0]:g} and a disruption rate of {costs[1]:g}"
        )
    peaks = validation.peak_risks()[~validation.disruptive]
    threshold, enough = operating.threshold_for_rate(peaks, alarm.false_positive_rate)
    target = f"a false-positive rate of {100 * alarm.false_positive_rate:g}%"
    if enough:
        return threshold, f"{target} on {len(peaks)} stable validation shots"
    return (
        threshold,
        f"the highest peak of {len(peaks)} stable validation shots, too few for {target}",
    )


def operating_point(
    test: Records, threshold: float, warning_times: Sequence[float], alarm: Alarm
) -> dict[str, Any]:
    point: dict[str, Any] = {
        "fpr": asdict(operating.false_positive_rate(test, threshold)),
        "tpr": {},
    }
    if test.disruptive.any():
        required = parse_duration(alarm.required_warning)
        rates = {
            time: operating.true_positive_rate(test, threshold, time)
            for time in sorted({*warning_times, required})
        }
        point["tpr"] = {duration_name(time): asdict(rate) for time, rate in rates.items()}
        point["requirement"] = f"TPR ≥ {100 * alarm.required_tpr:g}% at {duration_text(required)}"
        point["verdict"] = operating.verdict(rates[required], alarm.required_tpr)
    return point


def operating_metrics(point: dict[str, Any]) -> dict[str, float]:
    rates = {"fpr": point["fpr"]} | {f"tpr_{time}": rate for time, rate in point["tpr"].items()}
    parts = {"": "value", "/low": "low", "/high": "high"}
    return {name + end: rate[key] for name, rate in rates.items() for end, key in parts.items()}


def mistakes(test: Records, threshold: float, point: dict[str, Any]) -> dict[str, Any]:
    return {
        "false_alarms": operating.false_alarm_shots(test, threshold),
        "missed": {
            time: operating.missed_shots(test, threshold, parse_duration(time))
            for time in point["tpr"]
        },
    }
