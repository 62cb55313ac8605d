"""A folder of growing logs, delivered in order of time whichever file holds a reading."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from forewarn.arrays import Bools
from forewarn.errors import ForewarnError
from forewarn.predictor.gathering import latest_readings
from forewarn.sources.layout import Layout
from forewarn.sources.log_merge import Channels
from forewarn.sources.log_rows import RowReader
from forewarn.sources.timestamps import as_text
from forewarn.watching.feed import Delivery, Limits, Rows, Trouble
from forewarn.watching.parts import Part
from forewarn.watching.tail import Place, Tail, Tails

HELD_VALUES = 2_000_000  # kept from one poll's first reading; the rest are read again in their turn
DELIVERED_VALUES = 200_000  # between two chances to report and save
QUICKEST_POLL = 0.25  # s
BUSY_SHARE = 0.2  # of a core, which polling slows down to stay under


@dataclass(eq=False)
class _Pending:
    """A part of a file with rows that are not yet delivered."""

    tail: Tail
    place: Place
    part: Part
    next: float  # the time of the first of them
    rows: list[Rows] | None


class Folder:
    def __init__(
        self,
        path: Path,
        signals: Sequence[str],
        layout: Layout,
        limits: Limits,
        saved: dict[str, Any],
        now: float,
        once: bool = False,
    ) -> None:
        self._limits, self._once = limits, once  # once: nothing more is waited for
        self._place = {name: at for at, name in enumerate(signals)}
        self._tails = Tails(path, RowReader(layout, signals), saved.get("files", {}), now)
        self._pending: list[_Pending] = []
        self._late: list[Rows] = []
        self._troubles = [Trouble(*it) for it in saved.get("troubles", [])]
        self.cursor: float = saved.get("cursor", -math.inf)  # all up to this time is delivered
        # At the first start, what lies before the cursor was never read.
        self._skips = not saved.get("files", {}).get("tails")
        # For each signal: the time that its log has reached, when that last rose, and how much
        # time its logger writes in one go.
        lagging = saved.get("lagging", {})
        self._reached = np.array([lagging.get(name, self.cursor) for name in signals], float)
        self._written = self._reached.copy()  # the last time in any file, even if it is in doubt
        self._heard, self._burst = np.full(len(signals), now), np.zeros(len(signals))
        self._tops: deque[tuple[float, float]] = deque()  # when the latest time was what
        self._behind: tuple[float, float] | None = None  # since when only old rows have come

    def poll(self, now: float) -> Iterator[Delivery]:
        if self._scan(now):
            yield Delivery([], [], restart=True)
        limit = self._complete_until(now)
        while True:
            start = min((it.next for it in self._pending), default=math.inf)
            ticks = min(DELIVERED_VALUES // len(self._place) + 1, 5000)
            end = min(limit, start + ticks * self._limits.tick)
            end = min([end, *(it.time for it in self._troubles if it.time >= start)])
            rows = self._take(end, now) if start <= limit else []
            # A trouble is told in its turn, or else when there are no rows left to wait for.
            due = self.cursor if rows else math.inf
            troubles = [it for it in self._troubles if it.time <= due]
            self._troubles = [it for it in self._troubles if it.time > due]
            late, self._late = self._late, []
            if rows or troubles or late:
                yield Delivery(rows, troubles, late)
            if start > limit:
                break
        # What lies far ahead of a file's later rows had a wrong time.
        latest = {it.tail: it for it in self._pending if it.part.stop == it.tail.place.offset}
        far = self._reached.max() + self._limits.pause
        self._pending = [it for it in self._pending if it.next <= far or latest.get(it.tail) is it]
        for pending in (it for it in self._pending if it.next > far):
            pending.rows = None

    def is_silent(self, now: float) -> bool:
        return bool((now - self._heard > np.maximum(self._limits.silence, 2 * self._burst)).all())

    def rest(self, spent: float) -> float:
        return min(max(QUICKEST_POLL, spent / BUSY_SHARE - spent), self._limits.wait / 2)

    def saved(self) -> dict[str, Any]:
        unfinished = {it.tail: it.place for it in reversed(self._pending)}
        files = self._tails.saved(unfinished)
        reached = zip(self._place, self._reached.tolist(), strict=True)
        lagging = {name: time for name, time in reached if time < self.cursor}
        return {
            "cursor": self.cursor,
            "lagging": lagging,
            "troubles": self._troubles,
            "files": files,
        }

    def _scan(self, now: float) -> bool:
        """Read what is new. True if the logger's clock turns out to have been set back."""
        reached, old, room = self._reached.copy(), -math.inf, HELD_VALUES
        first = np.full(len(reached), math.inf)
        for tail, stamp in self._tails.present(now):
            for place, part, parsed, is_news in tail.follow(stamp, now):
                name, rows = str(tail.file.path), list(map(self._in_order, parsed.tables))
                if not part.stop:
                    self._pending = [it for it in self._pending if it.tail is not tail]
                troubles, at = list[Trouble](), self.cursor
                for table, (places, time, values) in zip(parsed.tables, rows, strict=True):
                    before, step = reached[places].min(), self._limits.steps[places].max()
                    written = self._written[places].max()
                    believed, amiss = tail.judge_times(table, written, step, now)
                    self._written[places] = time[0] if len(time) == 1 else max(believed, before)
                    troubles, at = troubles + amiss, max(at, believed)
                    self._reached[places] = np.maximum(self._reached[places], believed)
                    new, due = time.searchsorted((before, self.cursor), "right")
                    if new < len(time):
                        first[places] = np.minimum(first[places], time[new])
                    else:
                        old = max(old, believed)
                    if new and self._skips:  # a value logged on change holds however old it is
                        skipped = Rows(places, time[:new], values[:new])
                        self._keep_latest(skipped, self._limits.held[places])
                    if new < due:
                        self._came_late(Rows(places, time[new:due], values[new:due]), name, step)
                troubles += [Trouble(at, "unreadable", name, it) for it in parsed.refusals[:1]]
                if is_news:
                    self._troubles += troubles[:2]
                rows, start = _after(rows, self.cursor)
                room -= sum(it.values.size for it in rows)
                if rows:
                    held = rows if room >= 0 else None
                    self._pending.append(_Pending(tail, place, part, start, held))
            if refusal := tail.given_up(now, 0 if self._once else self._limits.wait):
                self._troubles.append(Trouble(math.inf, "unreadable", str(tail.file.path), refusal))
        risen, self._skips = self._reached > reached, False
        self._burst[risen] = np.clip(self._reached - first, 0, now - self._heard)[risen]
        self._heard[risen] = now
        if risen.any():
            self._behind = None
            self._tops.append((now, self._reached.max()))
        return not risen.any() and old > -math.inf and self._follow_back(old, now)

    def _came_late(self, rows: Rows, file: str, step: float) -> None:
        recent = rows.time[-1] > self.cursor - max(step, self._limits.wait)
        self._keep_latest(rows, self._limits.held[rows.places] | recent)
        if rows.time[0] < self.cursor - self._limits.tick:
            detail = (
                f"Rows from {as_text(rows.time[0])} came after other files had reached "
                f"{as_text(self.cursor)}. If this logger is always so slow, raise --wait."
            )
            self._troubles.append(Trouble(self.cursor, "late", file, detail))

    def _keep_latest(self, rows: Rows, wanted: Bools) -> None:
        if wanted.any():
            latest = latest_readings(rows.values[:, wanted], np.array([len(rows.time) - 1]))
            self._late.append(Rows(rows.places[wanted], rows.time[-1:], latest))

    def _follow_back(self, time: float, now: float) -> bool:
        """Old rows may be a copy. Only if they keep coming, at the pace of time, are they live."""
        since, start = self._behind or (now, time)
        if not 0 <= time - start <= 2 * (now - since) + self._limits.steps.min():
            since, start = now, time
        self._behind = since, start
        if time == start or now - since < self._limits.silence:
            return False
        detail = f"The clock was set back from {as_text(self.cursor)} to {as_text(time)}."
        self._troubles = [Trouble(time, "time", None, detail)]
        self.cursor = self._reached[:] = time
        self._heard[:], self._behind = now, None
        self._pending, self._late, self._tops = [], [], deque()
        return True

    def _complete_until(self, now: float) -> float:
        """The time that every logger has reached, but for those that have gone quiet."""
        limits, longest = self._limits, max(self._limits.wait, self._limits.pause)
        overdue = -math.inf  # no logger may hold up the others for longer than a pause
        while self._tops and now - self._tops[0][0] > longest:
            overdue = self._tops.popleft()[1]
        if self._once:
            return self._reached.max()
        if self._tails.being_written(now, limits.wait):
            return overdue
        awaited = now - self._heard < np.maximum(
            np.maximum(limits.wait, limits.steps * ~limits.held), 2 * self._burst
        )
        return max(overdue, self._reached[awaited].min(initial=self._reached.max()))

    def _take(self, end: float, now: float) -> list[Rows]:
        taken = []
        for pending in [it for it in self._pending if it.next <= end]:
            rows = self._read_again(pending, now) if pending.rows is None else pending.rows
            for places, time, values in rows:
                if count := time.searchsorted(end, "right"):
                    taken.append(Rows(places, time[:count], values[:count]))
            pending.rows, pending.next = _after(rows, end)
        self._pending = [it for it in self._pending if it.rows != []]
        self.cursor = max([self.cursor, *(it.time[-1] for it in taken)])
        return taken

    def _read_again(self, pending: _Pending, now: float) -> list[Rows]:
        try:
            tables = self._tails.read_again(pending.tail, pending.part, now)
        except (ForewarnError, OSError, ValueError) as error:
            detail = f"It changed before its rows had their turn: {error}"
            name = str(pending.tail.file.path)
            self._troubles.append(Trouble(self.cursor, "unreadable", name, detail))
            return []
        return _after(list(map(self._in_order, tables)), self.cursor)[0]

    def _in_order(self, table: Channels) -> Rows:
        places, time, values = np.array([self._place[it] for it in table.signals]), *table[1:]
        if not (np.diff(time, prepend=-np.inf) >= 0).all():
            order = np.argsort(time, kind="stable")[: np.count_nonzero(~np.isnan(time))]
            time, values = time[order], values[order]
        return Rows(places, time, values)


def _after(tables: list[Rows], cursor: float) -> tuple[list[Rows], float]:
    """The rows later than the cursor, and the time of the first."""
    later = [
        Rows(places, time[start:], values[start:])
        for places, time, values in tables
        if (start := time.searchsorted(cursor, "right")) < len(time)
    ]
    return later, min((it.time[0] for it in later), default=math.inf)
