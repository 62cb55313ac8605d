"""The named scores, their bootstrap, and what chance would score."""

from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Bools, Floats, Ints
from forewarn.durations import duration_name
from forewarn.episodes import TIME_NOISE, Episodes, has_both_classes
from forewarn.protocol import CAUSAL, Protocol
from forewarn.scoring.curves import Score, as_score, auroc, auwtc_ms
from forewarn.scoring.records import Records

RESAMPLES = 50
QUARTILES = {"q25": 25, "median": 50, "q75": 75}


@dataclass(frozen=True)
class Scoring:
    """How shots are scored. Times are in seconds, and the defaults are a tokamak's."""

    protocol: Protocol = CAUSAL
    warning_times: tuple[float, ...] = (0.01, 0.05, 0.1)
    cutoff: float = 0.05  # the false-positive rate up to which AUWTC is integrated
    rmst_limit: float = 1.0
    rmst_window: float = 1.5
    required: float = 0.03  # the requirement's warning time
    rates: tuple[float, ...] = (0.05, 0.1)  # of false positives, at which catches are given
    opening: float = 0.0  # of a fault run with no onset, in which a detector's alarm earns nothing

    @property
    def middle_time(self) -> float:
        return sorted(self.warning_times)[len(self.warning_times) // 2]


def auroc_name(required: float) -> str:
    return f"auroc_{duration_name(required)}"


def once_each(records: Records) -> Ints:
    return np.ones(len(records.ids), dtype=np.int64)


def scores(records: Records, scoring: Scoring, counts: Ints | None = None) -> dict[str, Score]:
    """Every score that the shots allow: the curves need both classes, the errors an RMST."""
    counts = once_each(records) if counts is None else counts
    found = {}
    if has_both_classes(records.disruptive):
        for required in scoring.warning_times:
            found[auroc_name(required)] = auroc(records, required, scoring.protocol, counts)
        found["auwtc_ms"] = auwtc_ms(records, scoring.cutoff, scoring.protocol, counts)
    return found | mean_rmst_errors(records, counts)


def mean_rmst_errors(records: Records, counts: Ints) -> dict[str, Score]:
    found = {}
    for name, members in {"disruptive": records.disruptive, "stable": ~records.disruptive}.items():
        if (known := members & ~np.isnan(records.rmst_error)).any():
            weights = counts[..., known]
            with np.errstate(invalid="ignore"):  # a resample may draw none of them
                mean = weights @ records.rmst_error[known] / weights.sum(axis=-1)
            found[f"rmst_error_{name}"] = as_score(mean)
    return found


def resamples(disruptive: Bools, count: int = RESAMPLES, seed: int = 0) -> Ints:
    """How often each resample draws each shot. The same shots always get the same draws."""
    generator = np.random.default_rng(seed)
    counts = np.zeros((count, len(disruptive)), dtype=np.int64)
    for members in (disruptive, ~disruptive):
        if size := int(members.sum()):
            counts[:, members] = generator.multinomial(size, np.full(size, 1 / size), count)
    return counts


def can_bootstrap(disruptive: Bools) -> bool:
    """Resampling a single shot would show a spread of zero."""
    return bool(min(disruptive.sum(), (~disruptive).sum()) >= 2)


def bootstrap(records: Records, scoring: Scoring) -> dict[str, Floats]:
    """Each score's value in every resample; nothing where the shots are too few."""
    if not can_bootstrap(records.disruptive):
        return {}
    return scores(records, scoring, resamples(records.disruptive))


def quartiles(resampled: dict[str, Floats]) -> dict[str, float]:
    return {
        f"{name}/{label}": float(np.nanpercentile(values, percent))
        for name, values in resampled.items()
        for label, percent in QUARTILES.items()
    }


def chance_caught(shots: Episodes, required: float, rate: float) -> float:
    """The share that independent random risks catch, at this false-positive rate.

    That is the rate itself only where both classes have equally many ticks in time.
    """
    shots = shots.cut_at_onsets()
    in_time = ~(shots.time_to_event <= required + TIME_NOISE)
    ticks = np.bincount(shots.shot_of_row, in_time, len(shots))
    early = np.roll(ticks * shots.before_onset, 1)
    quiet = 1 - np.geomspace(1e-12, 1, 600)[:, None]  # a tick's probability, at each threshold
    fired = 1 - quiet**ticks
    caught = (quiet**early * fired)[:, shots.disruptive].mean(axis=1)
    false = fired[:, ~shots.disruptive].mean(axis=1)
    return float(np.interp(rate, false, np.maximum.accumulate(caught), left=0))


def chance_auroc(shots: Episodes, required: float) -> float:
    """The expected AUROC of independent random risks.

    The peak of m draws beats the peak of n with probability m / (m + n), so short shots lose.
    """
    in_time = shots.time_to_event > required + TIME_NOISE
    usable = np.bincount(shots.shot_of_row, in_time, len(shots))[shots.disruptive]
    m, m_shots = np.unique(usable, return_counts=True)
    n, n_shots = np.unique(shots.lengths[~shots.disruptive], return_counts=True)
    wins = m[:, None] / np.maximum(m[:, None] + n, 1)
    return float(m_shots @ wins @ n_shots / m_shots.sum() / n_shots.sum())
