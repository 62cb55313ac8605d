"""The tests that a version must pass on validation shots. Each gives the reason why it fails."""

import math

import numpy as np
from scipy.special import stdtr

from forewarn.durations import duration_text
from forewarn.protocol import Protocol
from forewarn.ranking.contest import Candidate, Contest
from forewarn.scoring.operating import false_positives
from forewarn.scoring.records import Records
from forewarn.scoring.scores import can_bootstrap
from forewarn.scoring.significance import luck_of_excess

LEVEL = 0.05  # how often versions without skill may win an alias
CLEARLY = 0.95  # the share of paired resamples in which a rival must catch more
MOST_RIVALS = 10


def level_for(candidate: Candidate, models: int) -> float:
    """The level is shared among the models, since the luckiest would win.

    Tuning has already picked the luckiest trial on these shots. Trials resemble one another, so n
    of them count as √n models.
    """
    return LEVEL / models / math.sqrt(max(candidate.version.config.tune.trials, 1))


def lacks_catches(
    records: Records, threshold: float, required: float, chance: float | None, level: float
) -> str | None:
    """Whether its false alarms explain its catches.

    Where disruptive shots are the longer ones, a random risk has more tries in them, so it must
    beat that too.
    """
    caught, events = int(records.caught(threshold, required).sum()), int(records.disruptive.sum())
    false, favoured = false_positives(records, threshold), min(max(chance or 0.5, 0.5), 0.99)
    # With `tries` times the ticks, a shot stays quiet with probability quiet ** tries.
    tries, quiet = favoured / (1 - favoured), max(1 - false.high, 0.01)
    odds = (quiet**-tries - 1) / (1 / quiet - 1)
    luck = luck_of_excess(caught, events, false.count, false.shots, odds)
    if luck <= level:
        return None
    return (
        f"it catches {caught} of {events} at {duration_text(required)} with {false.count} of "
        f"{false.shots} false alarms, which luck explains (p = {luck:.2g}, above {level:.2g})"
    )


def lacks_timing(
    records: Records, constant: Records, protocol: Protocol, level: float
) -> str | None:
    """Whether a constant RMST does as well, by Welch's test on each shot's gain."""
    _, own, theirs = np.intersect1d(records.names, constant.names, return_indices=True)
    errors, disruptive = constant.rmst_error[theirs], records.disruptive[own]
    each = errors - records.rmst_error[own]
    classes = {"disruptive": disruptive, "stable": ~disruptive}
    members = [classes[name] & ~np.isnan(each) for name in protocol.rmst_classes]
    if min(it.sum() for it in members) < 2:
        return "there are too few shots to tell its RMST from a constant"
    gains = [each[it] for it in members]
    spread = math.sqrt(sum(it.var(ddof=1) / len(it) for it in gains))
    gain, freedom = sum(it.mean() for it in gains), min(map(len, gains)) - 1
    luck = float(stdtr(freedom, -gain / max(spread, 1e-300)))
    if luck <= level:
        return None
    share = 1 - gain / max(sum(errors[it].mean() for it in members), 1e-300)
    return (
        f"it does not beat a constant RMST: its error is {share:.0%} of that one's "
        f"(p = {luck:.2g}, above {level:.2g})"
    )


def outcaught(
    contest: Contest, candidate: Candidate, rivals: list[Candidate], required: float, rate: float
) -> str | None:
    """Whether some rival clearly catches more at the same false-positive rate."""
    own = contest.caught(candidate, required, rate)
    ahead = {it: share for it in rivals if (share := contest.caught(it, required, rate)) > own}
    if not can_bootstrap(contest.disruptive):
        return None
    # The baseline, and the few that catch most: more tries would only find a lucky one.
    tried = sorted(ahead, key=lambda it: (not it.is_baseline, -ahead[it]))
    for rival in tried[: sum(it.is_baseline for it in tried) + MOST_RIVALS]:
        mine, theirs = (
            contest.caught_in_resamples(it, required, rate) for it in (candidate, rival)
        )
        if (wins := (theirs > mine + 1e-12).mean()) >= CLEARLY:
            return (
                f"{rival.name} catches {ahead[rival]:.0%} against its {own:.0%}, at "
                f"{duration_text(required)} and {100 * rate:.2g}% false alarms "
                f"(more in {wins:.0%} of paired resamples)"
            )
    return None
