"""False alarms as an operator counts them: those that `watch` would raise in normal running."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
from scipy.special import gammaincinv

from forewarn.arrays import Floats
from forewarn.episodes import Episodes
from forewarn.predictor.chain import BATCH, Chain
from forewarn.predictor.channel_alarms import ChannelAlarms
from forewarn.predictor.slices import armed_stretches
from forewarn.scoring.operating import CONFIDENCE

WEEK = 168.0  # h
# An alarm that never clears counts once, so a low enough threshold would meet any rate.
MOST_IN_ALARM = 0.05  # of the time


def false_alarms(
    chain: Chain, slices: Episodes, state: Floats, threshold: float
) -> dict[str, float]:
    """Of the reference runs among the slices, under the names that a run logs."""
    tick, alarms = chain.clocking.tick, ChannelAlarms(chain.readout, threshold, chain.hold)
    above, normal = chain.readout.risk(state) > threshold, np.isnan(slices.time_to_event)
    count = in_alarm = 0
    for first, stop in pairwise(armed_stretches(slices, tick).tolist()):
        if not (normal[first] and above[first:stop].any()):
            continue
        memory, before = alarms.start(state.shape[1], tick), np.zeros((1, state.shape[1]), bool)
        # No alarm is on at any other tick, and those are nearly all.
        rows = np.arange(first, stop)
        latest = np.maximum.accumulate(np.where(above[first:stop], rows, -np.inf))
        rows = rows[rows - latest <= memory.quiet]
        for batch in np.array_split(rows, len(rows) // BATCH + 1):
            on = np.concatenate((before, alarms.step(memory, state[batch])))
            count += int((on[1:] & ~on[:-1]).sum())
            in_alarm += int(on[1:].any(axis=1).sum())
            before = on[-1:]
    hours = int(normal.sum()) * tick / 3600
    return {
        "false_alarms": count,
        "reference_hours": hours,
        "false_alarms_per_run": count / int((~slices.disruptive).sum()),
        "false_alarms_per_hour": count / hours,
        "false_alarms_a_week": count / hours * WEEK,
        "false_alarms_a_week/high": _most(count) / hours * WEEK,
        "time_in_alarm": in_alarm / int(normal.sum()),
    }


def threshold_for_weekly(
    chain: Chain, slices: Episodes, state: Floats, rate: float
) -> float | None:
    """The lowest that keeps to so many false alarms a week; None if the hours are too few.

    New runs will pass the highest score here about once in as many hours, so that counts as one.
    """
    risk = chain.risk(slices, state)[np.isnan(slices.time_to_event)]
    allowed = int(rate * len(risk) * chain.clocking.tick / 3600 / WEEK + 1e-9) - 1
    if allowed < 0:
        return None
    # From the top down, since alarms merge into fewer again as a threshold falls.
    ranks = np.unique(np.geomspace(1, max(MOST_IN_ALARM * len(risk), 1), 60).astype(int))
    threshold, *lower = np.unique(np.sort(risk)[-ranks])[::-1].tolist()
    for candidate in lower:
        found = false_alarms(chain, slices, state, candidate)
        if found["false_alarms"] > allowed or found["time_in_alarm"] > MOST_IN_ALARM:
            break
        threshold = candidate
    return float(threshold)


def fewest_a_week(found: Mapping[str, float], level: float) -> float:
    """The rate below which so many false alarms would come with a probability under `level`."""
    fewest = gammaincinv(found["false_alarms"], level) if found["false_alarms"] else 0
    return float(fewest / found["reference_hours"] * WEEK)


def weekly_text(found: Mapping[str, float], runs: str) -> str:
    """`found` is what `false_alarms` gave for those runs."""
    rate, high = found["false_alarms_a_week"], found["false_alarms_a_week/high"]
    return (
        f"False alarms: {_rounded(rate)} a week, at most {_rounded(high)} with {CONFIDENCE:.0%} "
        f"confidence ({found['false_alarms']:.0f} in {_rounded(found['reference_hours'])} h of "
        f"{runs}). In alarm for {_rounded(100 * found['time_in_alarm'])}% of that time."
    )


def false_alarms_text(metrics: Mapping[str, float], asked: float | None) -> Iterator[str]:
    """From a run's metrics; nothing if it measured none. `asked` is in false alarms a week."""
    if "test/reference_hours" not in metrics:
        return
    found = {name.removeprefix("test/"): it for name, it in metrics.items()}
    rate, high = found["false_alarms_a_week"], found["false_alarms_a_week/high"]
    yield weekly_text(found, "normal test runs")
    if found["time_in_alarm"] > MOST_IN_ALARM:
        yield "An alarm that stands counts once, so that rate flatters. Judge by the time in alarm."
    if asked and rate > asked:
        yield f"That is more than the {asked:g} a week that were asked for."
    elif asked and high > asked:
        yield (
            f"These hours cannot confirm {asked:g} a week. That takes at least "
            f"{_rounded(_most(found['false_alarms']) / asked * WEEK)} h of normal test runs."
        )
    if apart := found.get("runs_flagged_from_start"):
        yield (
            f"{apart:.0f} of {found['fault_runs']:.0f} test fault runs were flagged from their "
            "start. They have no onset, and may only look new, so they do not count as detected."
        )


def _most(count: float) -> float:
    """The one-sided upper bound on a Poisson mean."""
    return float(gammaincinv(count + 1, CONFIDENCE))


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
