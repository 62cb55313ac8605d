"""The rule by which a threshold is set, as a value that an alias can keep."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.special import bdtr

from forewarn.learning.assessment.alarm import USUAL_RATE, choose_threshold
from forewarn.scoring.operating import CONFIDENCE, Rate, threshold_for_rate
from forewarn.scoring.records import Records
from forewarn.settings.config import Alarm, Config


@dataclass(frozen=True)
class Rule:
    rate: float | None = None  # of false positives
    at_most: bool = False  # whether that rate is a bound, with 95% confidence
    costs: tuple[float, float] | None = None  # the cost ratio, and the share of shots that disrupt
    other: str = ""  # the name of a rule that cannot be applied again, such as a detector's

    def __str__(self) -> str:
        if self.rate is not None:
            return f"{'at most ' * self.at_most}{100 * self.rate:g}% FPR"
        return "least cost ({:g}, {:g})".format(*self.costs) if self.costs else self.other

    def allowed(self, shots: int) -> int:
        """How many of so many stable shots may raise an alarm; -1 if they are too few to tell."""
        assert self.rate is not None
        if self.at_most:
            return int((bdtr(np.arange(shots), shots, self.rate) <= 1 - CONFIDENCE).sum()) - 1
        threshold, enough = threshold_for_rate(np.arange(shots, dtype=float), self.rate)
        return shots - 1 - int(threshold) if enough else -1

    @property
    def fewest_shots(self) -> int:
        """The stable shots without which its rate cannot be promised."""
        assert self.rate
        exact = np.log(1 - CONFIDENCE) / np.log1p(-self.rate) if self.at_most else 1 / self.rate - 1
        return next(shots for shots in count(max(int(exact), 1)) if self.allowed(shots) >= 0)

    def verdict(self, test: Rate) -> str | None:
        """On the test shots' false alarms. A rate that is only aimed at gets one where it fails."""
        if self.rate is None or not (self.at_most or test.low > self.rate):
            return None
        said = "not met" if test.low > self.rate else "too few shots to tell"
        asked = f"FPR {'≤' if self.at_most else 'of about'} {100 * self.rate:g}%"
        return f"{asked}: {'met' if test.high <= self.rate else said}"

    def threshold(self, validation: Records, required: float) -> tuple[float, str]:
        """The threshold, and in words how it was set."""
        if not self.at_most:
            ratio, share = self.costs or (None, None)
            alarm = Alarm(false_positive_rate=self.rate, cost_ratio=ratio, disruption_rate=share)
            return choose_threshold(alarm, validation, required)
        peaks = np.sort(validation.peak_risks()[~validation.disruptive])[::-1]
        allowed, shots = self.allowed(len(peaks)), f"{len(peaks)} stable validation shots"
        if allowed < 0:
            return float(peaks[0]), f"the highest peak of {shots}, too few for {self}"
        return float(peaks[allowed]), f"{self}, with {CONFIDENCE:.0%} confidence, on {shots}"


EDITED = Rule(other="edited by hand")


def rule_of(config: Config) -> Rule:
    """The one that a job with these settings uses."""
    alarm = config.alarm
    if alarm.cost_ratio is not None and alarm.disruption_rate is not None:
        return Rule(costs=(alarm.cost_ratio, alarm.disruption_rate))
    if alarm.false_alarms_a_week:
        return Rule(other=f"{alarm.false_alarms_a_week:g} false alarms a week")
    if config.learns_from_references and not alarm.names_a_goal:
        return Rule(other=alarm.rule)
    return Rule(USUAL_RATE if alarm.false_positive_rate is None else alarm.false_positive_rate)
