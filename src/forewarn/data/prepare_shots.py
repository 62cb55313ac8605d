"""A tokamak's table of shots, made ready for training."""

import math
from pathlib import Path

import numpy as np

from forewarn.data import signals
from forewarn.data.cadence import slowest_cadence
from forewarn.data.clock import FASTEST_TICK, JITTER, Clocking, clock_shots
from forewarn.data.gate import GATE_COLUMNS, choose_gate, never_armed
from forewarn.data.leaks import finest_steps, leak_check
from forewarn.data.prepared import Prepared, describe_signals
from forewarn.data.read.shot_table import read_shots
from forewarn.data.settings import Dataset, View
from forewarn.data.shots import Shots
from forewarn.errors import ForewarnError, listed

SHORTEST_FLATTOP = 0.15  # s


def prepare_shots(dataset: Dataset, view: View) -> Prepared:
    requested = signals.requested_signals(dataset, view.diagnostics)
    extra = [*GATE_COLUMNS, signals.INTENTIONAL]
    table = read_shots(Path(str(dataset.path)), dataset, requested and [*requested, *extra])
    raw, notes = until_disruption(table.shots), list(table.notes)
    if late := len(table.shots.time) - len(raw.time):
        notes.append(f"Rows after their shot's disruption dropped: {late:,}.")
    absent = [name for name in requested or () if name not in raw.signals]
    if dataset.signals and absent:
        raise ForewarnError(f"{dataset.path} has no column {listed(absent)}. Mend dataset.signals.")

    coverage = signals.readings_by_shot(raw)
    unfilled = signals.unfilled(raw.signals, coverage, raw.disruptive)
    ignored = table.ignored | {
        name: reason
        for name in raw.signals
        if (reason := signals.why_unusable(name, dataset, requested) or unfilled.get(name))
    }
    if not dataset.signals:
        why = "gives the label away; name it in dataset.signals to use it"
        ignored = dict.fromkeys(signals.label_markers(raw), why) | ignored
    gate = choose_gate(
        [it for it in raw.signals if it not in unfilled and not signals.is_ignored(it, dataset)]
    )
    if gate in ignored:
        ignored[gate] = "tells flattop"
    if not gate:
        notes.append(f"No column tells flattop ({listed(GATE_COLUMNS)}), so whole shots are armed.")
    inputs = tuple(name for name in raw.signals if name not in ignored)
    if not inputs:
        raise ForewarnError(
            f"{dataset.path} has no usable signal for dataset={dataset.name}. Its columns: "
            f"{listed(f'{name} ({why})' for name, why in ignored.items())}. "
            "Use dataset=custom, or map a name with +dataset.columns.OURS=THEIRS."
        )

    step = slowest_cadence(raw if raw.disruptive.all() else raw.take(~raw.disruptive))
    if math.isnan(step):
        raise ForewarnError(f"The shots of {dataset.path} have one row each. Export whole shots.")
    clocking = Clocking(_tick(step, dataset, view), inputs, gate, view.protocol == "paper")
    slices = clock_shots(raw, clocking)
    dropped = _dropped(raw, slices, clocking, dataset)
    if unknown := sorted(set(dataset.exclude) - set(raw.ids)):
        notes.append(f"Shots in dataset.exclude that the data lacks: {listed(unknown)}.")
    kept = ~np.isin(raw.ids, list(dropped))
    slices = slices.take(kept)
    coverage = coverage[kept][:, [raw.signals.index(name) for name in inputs]]
    account = {
        "dropped": dropped,
        "absent": absent,
        "ignored": ignored,
        "notes": notes,
        "cadence": step,
        "units": {name: entry.unit for name, entry in dataset.catalogue.items() if entry.unit},
        **describe_signals(slices, inputs, coverage),
        "leaks": leak_check(slices, clocking, finest_steps(raw)[kept], coverage),
    }
    return Prepared(slices, clocking, account)


def until_disruption(raw: Shots) -> Shots:
    return raw.keep_rows(~(raw.time_to_event < -JITTER * FASTEST_TICK))


def _tick(step: float, dataset: Dataset, view: View) -> float:
    if view.protocol == "paper":
        return dataset.tick or FASTEST_TICK
    if dataset.tick and dataset.tick < step * (1 - JITTER):
        raise ForewarnError(
            f"dataset.tick={dataset.tick:g} is faster than the stable shots' rows ({step:g} s), so "
            "a model could see the faster sampling before a disruption. Use a slower tick."
        )
    return dataset.tick or max(step, FASTEST_TICK)


def _dropped(raw: Shots, slices: Shots, clocking: Clocking, dataset: Dataset) -> dict[str, str]:
    """Each shot that is left out, with the first reason that applies."""
    tick, intentional = clocking.tick, np.zeros(len(raw), dtype=bool)
    if signals.INTENTIONAL in raw.signals:
        intentional[raw.shot_of_row[raw.column(signals.INTENTIONAL) > 0]] = True
    last_armed = np.append(np.nan, slices.time)[slices.offsets[1:]]
    to_event = raw.event_time - last_armed
    flattop = (slices.lengths - 1) * tick + np.nan_to_num(to_event).clip(0, tick)
    reasons = {
        "in dataset.exclude": np.isin(raw.ids, dataset.exclude),
        "intentional disruption": intentional,
        never_armed(clocking.gate): (slices.lengths == 0) & bool(clocking.gate),
        "under 150 ms of flattop": flattop < SHORTEST_FLATTOP - JITTER * tick,
        "disruption outside flattop": to_event > tick * (1 + JITTER),
    }
    found = {
        name: why for why, mask in reversed(reasons.items()) for name in raw.ids[mask].tolist()
    }
    return {name: found[name] for name in raw.ids.tolist() if name in found}
