"""Whether the rates that a model was shipped with still hold."""

from collections.abc import Mapping
from typing import Any

from forewarn.durations import parse_duration
from forewarn.scoring import operating
from forewarn.scoring.operating import Rate
from forewarn.scoring.records import Records
from forewarn.scoring.significance import luck_of_excess

LEVEL = 0.01  # how often a healthy file may fail on false alarms, and again on catches
MORE_UNGUARDED = 0.1  # of the shots: campaigns differ by less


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


def _row(name: str, before: Rate, now: Rate, holds: bool) -> dict[str, Any]:
    return {"rate": name, "promised": str(before), "now": str(now), "holds": holds}
