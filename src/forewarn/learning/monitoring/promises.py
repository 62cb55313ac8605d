"""Whether the rates that a model was shipped with still hold."""

from collections.abc import Mapping
from typing import Any

from forewarn.durations import parse_duration
from forewarn.scoring import operating
from forewarn.scoring.costs import DISRUPTIVE, STABLE
from forewarn.scoring.false_alarms import MOST_IN_ALARM, fewest_a_week
from forewarn.scoring.operating import Rate
from forewarn.scoring.records import Records
from forewarn.scoring.significance import luck_of_excess
from forewarn.tables import number

LEVEL = 0.01  # how often a healthy file may fail on false alarms, on catches, and on actions
MORE_UNGUARDED = 0.1  # of the shots: campaigns differ by less
# The outcomes that are harmful, and those that they are a share of.
HARMS = {
    "the share of stable shots that it stops": (STABLE[1:], STABLE),
    "the share of stable shots that it mitigates": (STABLE[2:], STABLE),
    "the share of disruptions that go unmitigated": (DISRUPTIVE[2:], DISRUPTIVE),
}


def promises(
    point: Mapping[str, Any], reference: Mapping[str, Any], records: Records, threshold: float
) -> list[dict[str, Any]]:
    """A row for each rate of the operating point that these shots can measure.

    The promise was itself measured on few shots, so the two counts are compared as samples.
    """
    rows = []
    if "fpr" in point and (now := operating.rates_at(records, threshold).false_positives):
        before = Rate(**point["fpr"])
        # The validation shots set the threshold, so they say what it gives too.
        count, shots = reference.get("validation_false_alarms", (0, 0))
        luck = luck_of_excess(now.count, now.shots, before.count + count, before.shots + shots)
        within = now.low <= (reference.get("asked_rate") or 0)
        rows.append(_row("fpr", before, now, holds=luck > LEVEL or within))
    for time, promised in point.get("tpr", {}).items():
        if now := operating.rates_at(records, threshold, parse_duration(time)).true_positives:
            before = Rate(**promised)
            luck = luck_of_excess(before.count, before.shots, now.count, now.shots)
            rows.append(_row(f"tpr_{time}", before, now, holds=luck > LEVEL / len(point["tpr"])))
    return rows


def arming(reference: Mapping[str, Any], unguarded: Mapping[str, bool]) -> list[dict[str, Any]]:
    """A broken promise, if far more new shots than in training are unarmed, or disarmed too soon.

    The other rates leave such shots out, so a broken flattop signal would pass them.
    """
    dropped = set(reference.get("dropped", ()))
    new = [flag for name, flag in unguarded.items() if name not in dropped]
    if not (new and "kept" in reference):
        return []
    before = operating.rate(len(dropped), len(dropped) + reference["kept"])
    now = operating.rate(sum(new), len(new))
    luck = luck_of_excess(now.count, now.shots, before.count, before.shots)
    broken = luck <= LEVEL and now.value > before.value + MORE_UNGUARDED
    return [_row("the share that it does not guard", before, now, holds=False)] * broken


def plan_promises(before: Mapping[str, int], now: Mapping[str, int]) -> list[dict[str, Any]]:
    """From the number of shots with each outcome. The machine follows the plan, not the alarm."""
    rows = []
    for name, groups in HARMS.items():
        promised, found = (
            [sum(counts[it] for it in group) for group in groups] for counts in (before, now)
        )
        if promised[1] and found[1]:
            luck = luck_of_excess(found[0], found[1], promised[0], promised[1])
            holds = luck > LEVEL / len(HARMS)
            rows.append(_row(name, operating.rate(*promised), operating.rate(*found), holds))
    return rows


def weekly_promises(scores: Mapping[str, float], now: Mapping[str, float]) -> list[dict[str, Any]]:
    """A detector's, from its `scores`. A few runs could never show that more have an alarm."""
    if "test/reference_hours" not in scores:
        return []
    most, share = scores["test/false_alarms_a_week/high"], scores["test/time_in_alarm"]
    return [
        _row(
            "the number of false alarms a week",
            f"at most {number(most)}",
            number(now["false_alarms_a_week"]),
            holds=fewest_a_week(now, LEVEL) <= most,
        ),
        # An alarm that never clears counts once.
        _row(
            "the time in alarm",
            f"{share:.1%}",
            f"{now['time_in_alarm']:.1%}",
            holds=now["time_in_alarm"] <= max(2 * share, MOST_IN_ALARM),
        ),
    ]


def _row(name: str, before: Rate | str, now: Rate | str, holds: bool) -> dict[str, Any]:
    return {"rate": name, "promised": str(before), "now": str(now), "holds": holds}
