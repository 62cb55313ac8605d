"""The one container: tokamak shots or ring runs, as raw rows or as clocked slices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from forewarn.arrays import Bools, Floats, Ints, Texts

BEFORE_ONSET = " (before onset)"  # ends the id of the normal time that leads up to a fault


@dataclass(frozen=True)
class Shots:
    """Shot `i` owns rows `offsets[i]:offsets[i + 1]`, which are in order of time."""

    ids: Texts
    offsets: Ints
    event_time: Floats  # s, one a shot; NaN where nothing happened
    time: Floats  # s, float64, one a row
    values: Floats  # rows × signals, float32; NaN where there is no reading
    signals: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def disruptive(self) -> Bools:
        return ~np.isnan(self.event_time)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def shot_of_row(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def time_to_event(self) -> Floats:
        """For each row; NaN in stable shots."""
        return np.repeat(self.event_time, self.lengths) - self.time

    @property
    def time_to_end(self) -> Floats:
        """For each row, the time to the event or else to the shot's last row."""
        last = self.time[np.repeat(self.offsets[1:] - 1, self.lengths)]
        to_event = self.time_to_event
        return np.where(np.isnan(to_event), last - self.time, to_event)

    def spans(self) -> Iterator[slice]:
        """Each shot's rows."""
        return (slice(start, stop) for start, stop in pairwise(self.offsets.tolist()))

    def take(self, shots: Ints | Bools) -> "Shots":
        lengths = self.offsets[1:][shots] - self.offsets[:-1][shots]
        offsets = offsets_of(lengths)
        rows = np.repeat(self.offsets[:-1][shots] - offsets[:-1], lengths) + np.arange(offsets[-1])
        time, values = self.time[rows], self.values[rows]
        return Shots(self.ids[shots], offsets, self.event_time[shots], time, values, self.signals)

    def keep_rows(self, keep: Bools) -> "Shots":
        """The same shots with fewer rows. A shot may be left with none."""
        if keep.all():
            return self
        offsets = offsets_of(keep)[self.offsets]
        return replace(self, offsets=offsets, time=self.time[keep], values=self.values[keep])

    def keep_signals(self, signals: Sequence[str]) -> "Shots":
        if tuple(signals) == self.signals:
            return self
        place = {name: index for index, name in enumerate(self.signals)}
        values = self.values.take([place[name] for name in signals], axis=1)
        return replace(self, values=values, signals=tuple(signals))

    def column(self, signal: str) -> Floats:
        return self.values[:, self.signals.index(signal)]


def offsets_of(lengths: Ints | Bools | Sequence[int]) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def concatenate(parts: Sequence[Shots]) -> Shots:
    if len(parts) == 1:
        return parts[0]
    return Shots(
        ids=np.concatenate([part.ids for part in parts]),
        offsets=offsets_of(np.concatenate([part.lengths for part in parts])),
        event_time=np.concatenate([part.event_time for part in parts]),
        time=np.concatenate([part.time for part in parts]),
        values=np.concatenate([part.values for part in parts]),
        signals=parts[0].signals,
    )
