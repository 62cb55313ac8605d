"""What is noted of each raw episode, so that signals and clock can be chosen from any of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forewarn.arrays import Bools, Floats, Ints, Texts
from forewarn.episodes import Episodes, concatenate
from forewarn.preparation.placeholders import approached, placeholders
from forewarn.preparation.rhythm import rhythm_of
from forewarn.settings.dataset import Dataset
from forewarn.sources.log_file import usual_step

LINE_POINTS = 8  # at which a column is compared with a straight line
SAMPLED_ROWS = 200  # of an episode, for its fingerprint
_FACTS = (
    "coverage",
    "lowest",
    "highest",
    "approaches",
    "step",
    "counts",
    "fingerprint",
    "start",
    "rhythm",
)


@dataclass(frozen=True)
class Survey:
    columns: tuple[str, ...]
    rows: Episodes  # with no signals: the times at which readings came
    # The next five are episodes × columns.
    coverage: Floats  # the share of rows with a reading
    lowest: Floats
    highest: Floats
    step: Floats  # s: in logs, the usual time between a channel's readings
    counts: Bools  # whether it only counts the time or the rows
    approaches: Bools  # episodes × 2 × columns: for the lowest and highest, what `approached` says
    fingerprint: Texts  # equal for copies of one episode; empty if none of its signals varies
    start: Floats  # s: the time of a run's first row
    rhythm: Floats  # runs × columns × the measures of `rhythm_of`; of no shot
    on_change: tuple[str, ...] = ()  # the columns that are logged only when they change

    @property
    def usual_steps(self) -> Floats:
        """Of each column, over the episodes; 0 where none tells."""
        return np.ma.median(np.ma.masked_invalid(self.step), axis=0).filled(0)

    @property
    def placeholders(self) -> tuple[float, ...]:
        return placeholders(np.stack((self.lowest, self.highest), axis=1), self.approaches)

    def take(self, chosen: Bools) -> "Survey":
        facts = {name: getattr(self, name)[chosen] for name in _FACTS}
        return replace(self, rows=self.rows.take(chosen), **facts)

    def places(self, names: Sequence[str]) -> list[int]:
        place = {name: index for index, name in enumerate(self.columns)}
        return [place[name] for name in names]


def survey_of(
    tables: Sequence[Episodes],
    columns: Sequence[str],
    logs: bool,
    longest_fill: float = Dataset.longest_fill,
) -> Survey:
    """Of one item that a source yields."""
    place = {name: index for index, name in enumerate(columns)}
    count = len(tables[0])
    coverage, (lowest, highest, step) = (
        np.zeros((count, len(place))),
        np.full((3, count, len(place)), np.nan),
    )
    counts = np.zeros(coverage.shape, dtype=bool)
    approaches = np.zeros((count, 2, len(place)), dtype=bool)
    contents = [b""] * count
    rows, most = tables[0], -1
    for table in tables:
        at, seen = np.array([place[name] for name in table.signals], int), np.isfinite(table.values)
        filled = np.flatnonzero(table.lengths)
        starts, cells = table.offsets[filled], np.ix_(filled, at)
        low, high = (_by_episode(it, table.values, starts) for it in (np.fmin, np.fmax))
        lowest[cells], highest[cells] = low, high
        coverage[cells] = _by_episode(np.add, seen, starts) / table.lengths[filled, None]
        for index, varies in zip(filled.tolist(), low < high, strict=True):
            values = table.values[table.offsets[index] : table.offsets[index + 1]]
            contents[index] += values[:: len(values) // SAMPLED_ROWS + 1, varies].tobytes()
        approaches[..., at] = approached(table, np.stack((lowest[:, at], highest[:, at]), axis=1))
        counts[:, at] = _counts(table)
        if not logs:
            rows = table.keep_rows(np.logical_or.reduce(seen, axis=1))
        elif len(table.time):
            step[0, at] = _usual_steps(table.time, seen, coverage[0, at])
            # A log's clock follows its most often read channel.
            if (readings := seen[:, coverage[0, at].argmax()]).sum() > most:
                rows, most = table.keep_signals([]).keep_rows(readings), int(readings.sum())
    digests = [hashlib.sha256(it).hexdigest()[:20] if it else "" for it in contents]
    return Survey(
        tuple(columns),
        rows.keep_signals([]),
        coverage,
        lowest,
        highest,
        step,
        counts,
        approaches,
        np.array(digests),
        np.full(count, min((it.time[0] for it in tables if logs and len(it.time)), default=np.nan)),
        rhythm_of(tables, place, step[0], longest_fill)[None] if logs else np.empty((count, 0)),
    )


def joined(surveys: Sequence[Survey]) -> Survey:
    facts: dict[str, Any] = {
        name: np.concatenate([getattr(it, name) for it in surveys]) for name in _FACTS
    }
    return replace(surveys[0], rows=concatenate([it.rows for it in surveys]), **facts)


def _by_episode(reduction: np.ufunc, values: Floats | Bools, starts: Ints) -> Floats:
    if len(starts) == 1:  # a log's wide run, over which `reduceat` is many times slower
        return reduction.reduce(values, keepdims=True)
    return reduction.reduceat(values, starts)


def _usual_steps(time: Floats, seen: Bools, coverage: Floats) -> Floats:
    def usual(times: Floats) -> float:
        return usual_step(times) if len(times) > 2 else np.nan

    steps = np.full(len(coverage), usual(time))
    for channel in np.flatnonzero(coverage < 0.9):
        steps[channel] = usual(time[seen[:, channel]])
    return steps


def _counts(table: Episodes) -> Bools:
    """Episodes × columns: whether a column is a straight line in time, or in the row's number."""
    found = np.zeros((len(table), len(table.signals)), dtype=bool)
    long = np.flatnonzero(table.lengths >= LINE_POINTS)
    places = np.outer(table.lengths[long] - 1, np.linspace(0, 1, LINE_POINTS)).round().astype(int)
    rows = table.offsets[long, None] + places
    values = table.values[rows].astype(np.float64)
    first, rise = values[:, :1], values[:, -1:] - values[:, :1]
    room = 0.005 * np.abs(rise) + 2e-7 * np.abs(first)  # for rounded text, and for float32
    for along in (table.time[rows], places):
        share = (along - along[:, :1]) / (along[:, -1:] - along[:, :1])
        found[long] |= (np.abs(values - first - rise * share[..., None]) <= room).all(axis=1)
    found[long] &= rise[:, 0] != 0
    return found
