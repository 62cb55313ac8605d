"""A table of shots, labelled and cut so that it trains as it is."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forewarn.arrays import Floats
from forewarn.episodes import Episodes, ids_as_given
from forewarn.errors import ForewarnError, listed
from forewarn.labelling.cutting import kept_times
from forewarn.labelling.reading import read_unlabelled
from forewarn.labelling.verdict import FLATTOP, UNKNOWN, Verdict, judge
from forewarn.settings.dataset import Dataset
from forewarn.sources.cells import as_float32
from forewarn.sources.layout import Layout
from forewarn.sources.shot_rows import LABEL
from forewarn.sources.source import Data, name_of

LEAST_IP_PROG = Dataset.flattop_current  # from which training sees a flattop


@dataclass(frozen=True)
class Labels:
    frame: pd.DataFrame  # the rows to train on
    shots: pd.DataFrame  # a row for each shot, with those that were left out
    currents: Episodes  # every row's ip
    notes: list[str]


def label_shots(data: Data, layout: Layout, quench_time: float | None, relabel: bool) -> Labels:
    table = read_unlabelled(data, layout)
    shots, notes = table.shots, table.notes
    if shots.disruptive.any() and not relabel:
        raise ForewarnError(
            f"{name_of(data)} already has disruption times, in {shots.disruptive.sum():,} shots, "
            "so it can be trained on as it is. To label it from the current instead, give "
            "--relabel (in Python, relabel=True). The table of shots then shows both times."
        )
    verdicts = judge(shots, quench_time)
    start, stop = kept_times(shots.ids.tolist(), verdicts).T
    owner = shots.shot_of_row
    keep = (shots.time >= start[owner]) & (shots.time < stop[owner])
    counts = np.bincount(owner[keep], minlength=len(shots))
    verdicts = [
        it if count or it.kind == UNKNOWN else Verdict(UNKNOWN, ("no rows before its end",))
        for it, count in zip(verdicts, counts, strict=True)
    ]
    if not keep.any():
        reasons = Counter(it.doubts[0] for it in verdicts)
        raise ForewarnError(
            f"No shot of {name_of(data)} can be labelled: "
            f"{listed(f'{why} ({count:,})' for why, count in reasons.items())}. "
            "Export ip from the start of each shot until after its plasma has ended."
        )

    events = np.array([it.time if it.kind == FLATTOP else np.nan for it in verdicts])
    kept = replace(shots, event_time=events).keep_rows(keep)
    if "ip_prog" in kept.signals and not (abs(kept.column("ip_prog")) >= LEAST_IP_PROG).any():
        kept = kept.keep_signals([name for name in kept.signals if name != "ip_prog"])
        why = f"It stays under {LEAST_IP_PROG:g}, so training would find no flattop."
        notes = [*notes, f"ip_prog is left out. {why}"]
    frame = pd.concat([_frame(kept), table.texts[keep].reset_index(drop=True)], axis=1)
    return Labels(frame, _shot_table(shots, kept, verdicts), shots.keep_signals(["ip"]), notes)


def _frame(shots: Episodes) -> pd.DataFrame:
    keys = {
        "shot": ids_as_given(shots.ids)[shots.shot_of_row],
        "time": shots.time,
        LABEL: shots.time_to_event.round(12),
    }
    return pd.DataFrame(keys | {name: _narrowed(shots.column(name)) for name in shots.signals})


def _shot_table(shots: Episodes, kept: Episodes, verdicts: list[Verdict]) -> pd.DataFrame:
    first, last = kept.first_and_last
    table = pd.DataFrame(
        {
            "shot": ids_as_given(shots.ids),
            "quench": [it.kind for it in verdicts],
            "quench_time": [it.time for it in verdicts],
            "flattop_current": [it.current.flattop if it.current else np.nan for it in verdicts],
            "share_at_quench": [it.quench.level if it.quench else np.nan for it in verdicts],
            "kept_from": first,
            "kept_to": last,
        }
    )
    doubts = [it.doubts for it in verdicts]
    if shots.disruptive.any():
        table["given_time"] = shots.event_time.round(9)
        apart = abs(table.quench_time - table.given_time) > (table.kept_to - table.kept_from) / 10
        differs = apart | (kept.disruptive != shots.disruptive)
        doubts = [
            (*own, "differs from the given label") if it else own
            for own, it in zip(doubts, differs, strict=True)
        ]
    return table.assign(doubt=["; ".join(it) for it in doubts])


def _narrowed(values: Floats) -> Floats:
    """As float32, where that loses nothing."""
    single = as_float32(values)
    return single if np.array_equal(single, values, equal_nan=True) else values
