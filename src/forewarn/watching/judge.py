"""From readings to risks and events, a tick at a time."""

import math
from dataclasses import replace
from time import time as wall_time
from typing import Any

import numpy as np

from forewarn.arrays import Floats
from forewarn.predictor.channel_alarms import ChannelAlarms
from forewarn.predictor.gathering import latest_readings, put_means, totals_of
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.stage import Memory
from forewarn.predictor.stream import Step
from forewarn.watching.events import ALARM, Board
from forewarn.watching.feed import Delivery, Limits, Rows, Trouble
from forewarn.watching.frozen import Stillness

Risk = tuple[float, float, float, float, bool]  # the run's start, time, risk, RMST, any alarm
_ALL_FROZEN = "Rows keep coming, but no reading changes."


class Judge:
    def __init__(self, predictor: Predictor, limits: Limits, board: Board) -> None:
        chain, self._signals = predictor.chain, predictor.signals
        self._clocking, self._limits, self._board = chain.clocking, limits, board
        of_ticks = replace(chain, clocking=chain.clocking.of_gathered_rows)
        self._predictor = replace(predictor, chain=of_ticks)
        self._place = {name: at for at, name in enumerate(self._signals)}
        hold = chain.hold if chain.readout.scores_channels else 0.0
        self._alarms = ChannelAlarms(chain.readout, predictor.threshold, hold)
        self._channels: Any = chain.readout.channels if chain.readout.scores_channels else (None,)
        self.risks: list[Risk] = []
        self.risk = math.nan  # the latest
        self.memory = self.fresh_memory()

    def fresh_memory(self) -> Memory:
        """All that a restart must be given back."""
        signals = len(self._signals)
        return Memory(
            stream=self._predictor.stream(),
            alarms=self._alarms.start(len(self._channels), self._limits.tick),
            stillness=Stillness(signals),
            start=math.nan,  # of the run
            ticks=0,
            last_row=-math.inf,
            unused=np.full(signals, np.nan, np.float32),  # the readings since the last tick
            totals=np.zeros((2, signals)),  # of those, for their means
            last_reading=math.nan,
            resumed=math.nan,  # when readings last began again
            troubles={},  # the first tick after each was last seen
        )

    def take(self, delivery: Delivery) -> None:
        memory = self.memory
        if delivery.restart:
            memory.last_row, memory.last_reading = -math.inf, math.nan
            memory.stillness.changed[:], memory.troubles = -math.inf, {}
        for places, _, (row,) in sorted(delivery.late, key=lambda rows: rows.time[-1]):
            memory.unused[places] = np.where(np.isfinite(row), row, memory.unused[places])
        # Where files overlap, the one that reaches further has the latest readings.
        tables = sorted(delivery.rows, key=lambda rows: rows.time[-1])
        times = np.unique(np.concatenate([[], *(rows.time for rows in tables)]))
        times = times[times > memory.last_row]
        pauses = np.flatnonzero(np.diff(times) > self._limits.pause) + 1
        for part in np.split(times, pauses) if len(times) else ():
            if part[0] - memory.last_row > self._limits.pause:
                self._begin_run(part[0])
            self._run(tables, part)
        for trouble in delivery.troubles:
            self._trouble(trouble)

    def silent(self) -> None:
        """Nothing has come for too long."""
        time = self.memory.last_reading
        detail = "No reading at all." if math.isnan(time) else "No reading since this time."
        if self._clocking.averages:
            detail += f" This model needs a row every {self._limits.row_step:g} s."
        self._board.rise("silent", wall_time() if math.isnan(time) else time, None, detail=detail)
        self.risk = math.nan

    @property
    def held(self) -> dict[str, float]:
        """What is logged only on change may not come again for weeks, so any model is given it."""
        values = zip(self._signals, self._held_values().tolist(), strict=True)
        return {name: value for name, value in values if math.isfinite(value)}

    def hold(self, values: dict[str, float]) -> None:
        self.memory.unused[:] = [values.get(name, math.nan) for name in self._signals]

    def _held_values(self) -> Floats:
        unused = self.memory.unused
        latest = np.where(np.isfinite(unused), unused, self.memory.stillness.latest)
        return np.where(self._limits.held, latest, np.float32("nan"))

    def _begin_run(self, time: float) -> None:
        memory = self.memory
        memory.stream, memory.start, memory.ticks = self._predictor.stream(), time, 0
        memory.unused, memory.totals = self._held_values(), np.zeros_like(memory.totals)
        memory.alarms.since_below[:] = 0
        memory.resumed = math.nan

    def _run(self, tables: list[Rows], times: Floats) -> None:
        """Give the stream one row for each tick that `times` complete, so that it reports each.

        The row holds what the clock would have gathered: each signal's latest or mean reading, up
        to the first row on the tick or else the last before it.
        """
        memory, tick, clocking = self.memory, self._limits.tick, self._clocking
        jitter = clocking.jitter
        phases = (times - memory.start) / tick
        numbers = np.arange(memory.ticks, int(phases[-1] + jitter) + 1)
        ends = phases.searchsorted(numbers - jitter)
        ends = np.append(ends + (phases[ends] <= numbers + jitter), len(times))
        cuts = np.append(memory.last_row, times)[ends]
        rows = np.full((len(cuts), len(self._signals)), np.nan, np.float32)
        rows[0] = memory.unused
        for places, time, values in tables:
            first, stop = time.searchsorted((memory.last_row, cuts[-1]), "right")
            if first < stop:
                last_rows = time[first:stop].searchsorted(cuts, "right") - 1
                values = clocking.readings(values[first:stop])
                if clocking.gathers or len(places) < len(self._signals):
                    readings = latest_readings(values, last_rows)
                    taken = np.isfinite(readings)
                else:  # a predictor of format 1 takes one whole row
                    readings, taken = values[last_rows], np.diff(last_rows, prepend=-1)[:, None] > 0
                rows[:, places] = np.where(taken, readings, rows[:, places])
        if clocking.averages:
            put_means(rows[:-1], self._totals(tables, cuts), clocking.fewest_readings)
        memory.unused, memory.last_row = rows[-1].copy(), float(cuts[-1])
        memory.ticks += len(numbers)
        for time, row in zip((memory.start + numbers * tick).tolist(), rows, strict=False):
            self._tick(time, row)

    def _totals(self, tables: list[Rows], cuts: Floats) -> Floats:
        """Of the readings up to each cut but the last, whose totals wait for the next tick."""
        memory, clocking = self.memory, self._clocking
        totals = np.zeros((2, len(cuts), len(self._signals)))
        totals[:, 0] = memory.totals
        counted = np.full(len(self._signals), memory.last_row)  # where files overlap, a row is one
        for places, time, values in sorted(tables, key=lambda rows: rows.time[0]):
            own = slice(*time.searchsorted((memory.last_row, cuts[-1]), "right"))
            if len(time := time[own]):
                values = np.where(time[:, None] > counted[places], values[own], np.float32("nan"))
                last_rows = time.searchsorted(cuts, "right") - 1
                totals[..., places] += totals_of(clocking.readings(values), last_rows)
                counted[places] = np.maximum(counted[places], time[-1])
        memory.totals = totals[:, -1].copy()
        return totals[:, :-1]

    def _tick(self, time: float, row: Floats) -> None:
        memory, board = self.memory, self._board
        step = memory.stream.step(time, row)
        since = memory.start if math.isnan(memory.last_reading) else memory.last_reading
        if time - since > self._limits.silence:
            self.silent()
        if (seen := np.isfinite(row)).any():
            board.clear("silent", time, None)
            memory.last_reading = time
            if math.isnan(memory.resumed):
                memory.resumed = time
            self._absent(time, step)
            self._frozen(time, memory.stillness.step(time, row, seen, 2 * self._limits.silence))
        self.risk = step.risk
        if step.armed:
            self._alarm(time, step)
            self.risks.append(
                (memory.start, time, step.risk, step.rmst, bool(board.channels(ALARM)))
            )
        else:
            memory.alarms.since_below[:], memory.resumed = 0, math.nan
        for reason in ("time", "unreadable", "late"):
            for file in board.files(reason):
                if time - memory.troubles.setdefault((reason, file), time) > self._alarms.quiet:
                    board.clear(reason, time, None, file)
                    del memory.troubles[reason, file]

    def _alarm(self, time: float, step: Step) -> None:
        board, scores = self._board, self._alarms.readout.scores_channels
        state = self.memory.stream.state if scores else np.array([[step.risk]])
        on = self._alarms.step(self.memory.alarms, state)[0].nonzero()[0]
        names, before = {self._channels[at]: at for at in on.tolist()}, set(board.channels(ALARM))
        if risen := names.keys() - before:
            levels, threshold = self._alarms.levels(state)[0], self._alarms.threshold
            for name in sorted(risen, key=lambda name: (-levels[names[name]], names[name])):
                facts = {"score": levels[names[name]], "risk": step.risk, "threshold": threshold}
                board.rise(
                    ALARM, time, name, None, **{key: _plain(it) for key, it in facts.items()}
                )
        for name in sorted(before - names.keys(), key=str):
            # A channel that has gone missing scores nothing, which is no sign of health.
            if not any(it == name or it.startswith(f"{name}:") for it in board.lost_since(name)):
                board.clear(ALARM, time, name)

    def _absent(self, time: float, step: Step) -> None:
        board, steps, waited = self._board, self._limits.steps, time - self.memory.resumed
        for name in step.faults:
            # After a silence, a slow signal needs its usual time to show up again.
            if name in self._place and waited >= steps[self._place[name]]:
                board.rise("absent", time, name, detail="It has no reading, so it is not scored.")
        if absent := board.channels("absent"):
            for name in sorted(set(absent) - set(step.faults)):
                board.clear("absent", time, name)

    def _frozen(self, time: float, all_frozen: bool) -> None:
        board = self._board
        if all_frozen:
            board.rise("frozen", time, None, detail=_ALL_FROZEN)
            return
        names = [self._signals[at] for at in self.memory.stillness.frozen.nonzero()[0]]
        for name in sorted(set(board.channels("frozen")) - set(names), key=str):
            board.clear("frozen", time, name)
        for name in names:
            board.rise("frozen", time, name, detail="It used to vary, and now repeats one value.")

    def _trouble(self, trouble: Trouble) -> None:
        """It stays on for the quiet time, so that a stream of bad lines is one fault."""
        _, reason, file, detail = trouble
        time = self.memory.last_row if math.isfinite(self.memory.last_row) else wall_time()
        self._board.rise(reason, time, None, file, detail=detail)
        self.memory.troubles.pop((reason, file), None)


def _plain(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None
