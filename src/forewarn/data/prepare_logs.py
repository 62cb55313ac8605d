"""A facility's logs and its table of runs, made ready for training, a run at a time."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from forewarn.data import magnets, signals
from forewarn.data.clock import Clocking, clock_shots
from forewarn.data.leaks import finest_steps, leak_check
from forewarn.data.prepared import Prepared, describe_signals
from forewarn.data.read.files import progress
from forewarn.data.read.layout import plain
from forewarn.data.read.logs import Logs, open_logs
from forewarn.data.read.runs import Run, read_runs
from forewarn.data.settings import Dataset, View
from forewarn.data.shots import Shots, concatenate, offsets_of
from forewarn.errors import ForewarnError, listed

FEWEST_TICKS = 10


def open_runs(dataset: Dataset) -> tuple[Logs, list[Run]]:
    table = Path(str(dataset.runs))
    runs = read_runs(table, dataset)
    return open_logs(Path(str(dataset.path)), dataset, skip=[table]), runs


def read_each(
    logs: Logs, runs: Sequence[Run], channels: Sequence[str], fault_margin: float = 0.0
) -> Iterator[Shots]:
    """One raw run after another, without the last seconds before a fault."""
    starts = {run.start for run in runs}
    for run in progress(runs, "Reading runs"):
        end = run.end if math.isnan(run.fault_time) else run.fault_time - fault_margin
        if end in starts:  # where two runs touch, the row belongs to the later one
            end = math.nextafter(end, -math.inf)
        time, values = logs.read(run.start, max(end, run.start), channels)
        ids, offsets, event = np.array([run.name]), offsets_of([len(time)]), [run.fault_time]
        yield Shots(ids, offsets, np.array(event), time, values, tuple(channels))


def prepare_logs(dataset: Dataset, view: View) -> Prepared:
    logs, all_runs = open_runs(dataset)
    dropped = {run.name: "in dataset.exclude" for run in all_runs if run.name in dataset.exclude}
    runs = [run for run in all_runs if run.name not in dropped]
    requested = signals.requested_signals(dataset, view.diagnostics)
    if absent := sorted(set(requested or ()) - set(map(plain, logs.channels))):
        raise ForewarnError(f"The logs have no channel {listed(absent)}. Mend dataset.signals.")
    ignored = logs.ignored | {
        name: reason
        for name in logs.channels
        if (reason := signals.why_unusable(name, dataset, requested))
    }
    step = _cadence(logs, runs, _clocking(logs, ignored, dataset, view, 1.0).inputs)

    # Which channels are unfilled shows only once all are read, and it changes the sums.
    while True:
        clocking = _clocking(logs, ignored, dataset, view, dataset.tick or step)
        parts, shares, finest = [], [], []
        for raw in read_each(logs, runs, clocking.inputs, dataset.fault_margin):
            part = clock_shots(raw, clocking)
            if len(part.time) < FEWEST_TICKS:
                dropped[raw.ids.item()] = f"under {FEWEST_TICKS} ticks with readings"
                continue
            parts.append(part)
            shares.append(signals.readings_by_shot(raw))
            finest.append(finest_steps(raw))
        if not parts:
            raise _no_readings(dataset)
        slices, coverage = concatenate(parts), np.concatenate(shares)
        if not (unfilled := signals.unfilled(clocking.inputs, coverage, slices.disruptive)):
            break
        ignored |= unfilled

    unused = set(logs.channels) - set(clocking.inputs) - set(ignored)
    account = {
        "dropped": dropped,
        "absent": [],
        "ignored": ignored | dict.fromkeys(sorted(unused), "not used by this model"),
        "notes": logs.notes,
        "cadence": step,
        "units": dict.fromkeys(clocking.sums, "A"),
        **describe_signals(slices, clocking.inputs, coverage),
        "leaks": leak_check(slices, clocking, np.concatenate(finest), coverage),
    }
    return Prepared(slices, clocking, account, [run for run in runs if run.name not in dropped])


def _clocking(
    logs: Logs, ignored: dict[str, str], dataset: Dataset, view: View, tick: float
) -> Clocking:
    inputs = [name for name in logs.channels if name not in ignored]
    needs = "a usable channel"
    if view.by_magnet:
        inputs = magnets.supply_channels(inputs)
        needs = f"channels named MAGNET:{magnets.CURRENT} and MAGNET:{magnets.TEMPERATURE}"
    elif dataset.half_sectors:
        inputs = magnets.sector_currents(inputs)
        needs = f"channels named like S1A:Q1:{magnets.CURRENT} (dataset=custom_logs takes any)"
    if not inputs:
        raise ForewarnError(f"This job needs {needs}. The logs have: {listed(logs.channels)}.")
    tick *= view.slowdown
    clocking = Clocking(tick, tuple(inputs), longest_fill=math.ceil(dataset.longest_fill / tick))
    if dataset.half_sectors and not view.by_magnet:
        return replace(clocking, sums=dict(Counter(map(magnets.half_sector_of, inputs))))
    return clocking


def _cadence(logs: Logs, runs: Sequence[Run], channels: Sequence[str]) -> float:
    """The median step of the first reference run with readings: gaps may cover more time."""
    references_first = sorted(runs, key=lambda run: not math.isnan(run.fault_time))
    for raw in read_each(logs, references_first, channels):
        if len(raw.time) >= FEWEST_TICKS:
            return float(f"{np.median(np.diff(raw.time)):.3g}")
    return 1.0


def _no_readings(dataset: Dataset) -> ForewarnError:
    return ForewarnError(
        f"The logs in {dataset.path} have no readings during the runs of {dataset.runs}. "
        "Check that both use one time zone; times without one are read as UTC."
    )
