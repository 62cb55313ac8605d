"""`forewarn.label`."""

import logging
from html import escape
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import pandas as pd

from forewarn.api.layout import layout_from
from forewarn.durations import parse_duration
from forewarn.errors import ForewarnError, listed
from forewarn.labelling.labels import Labels, label_shots
from forewarn.labelling.verdict import FLATTOP, NO_QUENCH, RAMP_DOWN, UNKNOWN
from forewarn.sources.source import Data

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from forewarn.plots.style import Figures

CAPTION = "Labelled by a rule on the plasma current"
SHOTS_A_FIGURE = 12
KINDS = {
    FLATTOP: "disruptive: a quench in the flattop",
    RAMP_DOWN: "stable until the ramp-down, where they quench",
    NO_QUENCH: "stable, with no quench",
    UNKNOWN: "left out, since the current does not show how they ended",
}

log = logging.getLogger(__name__)


class Labelling:
    """The labelled `frame`, and what was found in each of the `shots`."""

    def __init__(self, labels: Labels) -> None:
        self.frame, self.shots, self.notes = labels.frame, labels.shots, labels.notes
        self._currents = labels.currents

    @property
    def doubtful(self) -> pd.DataFrame:
        return self.shots[self.shots.doubt != ""]

    @property
    def figures(self) -> "Figures":
        """The doubtful shots' currents, a dozen to a figure."""
        from forewarn.plots.labels import labelled_currents
        from forewarn.plots.style import Figures

        figures, doubtful = Figures(CAPTION), self.doubtful
        for page, start in enumerate(range(0, len(doubtful), SHOTS_A_FIGURE), 1):
            shots = doubtful.iloc[start : start + SHOTS_A_FIGURE]
            currents = self._currents.take(shots.index.to_numpy())
            figures.add(f"doubtful_{page}", labelled_currents, currents, shots)
        return figures

    def plot(self, shot: object, *others: object) -> "Figure":
        """Any shots' currents, with their labels."""
        from forewarn.plots.labels import labelled_currents
        from forewarn.plots.style import captioned

        names, ids = [str(it) for it in (shot, *others)], self._currents.ids
        if absent := [name for name in names if name not in ids]:
            raise ForewarnError(f"The data has no shot {listed(absent)}. Try {listed(ids, 3)}.")
        chosen = np.isin(ids, names)
        currents = self._currents.take(chosen)
        return captioned(CAPTION, labelled_currents, currents, self.shots[chosen])

    def __repr__(self) -> str:
        counts = self.shots.quench.value_counts()
        lines = [f"{CAPTION}. Shots: {len(self.shots):,}."]
        lines += [f"{counts[kind]:>7,} {text}" for kind, text in KINDS.items() if kind in counts]
        if len(doubtful := self.doubtful):
            lines.append(f"Doubtful shots: {len(doubtful):,}.")
            reasons = doubtful.assign(doubt=doubtful.doubt.str.split("; ")).explode("doubt")
            lines += [f"  {why}: {listed(own.shot)}" for why, own in reasons.groupby("doubt")]
        if FLATTOP not in counts or not {RAMP_DOWN, NO_QUENCH} & set(counts.index):
            lines.append("Training needs both disruptive and stable shots.")
        return "\n".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


@overload
def label(data: Data, *, details: Literal[False] = False, **options: Any) -> pd.DataFrame: ...
@overload
def label(data: Data, *, details: Literal[True], **options: Any) -> Labelling: ...
def label(
    data: Data,
    *,
    details: bool = False,
    quench_time: float | str | None = None,
    relabel: bool = False,
    **layout: Any,
) -> pd.DataFrame | Labelling:
    """Find each shot's disruption in `ip`, and give the rows to train on with `time_until_disrupt`.

    With `details`, the result also has a table of the shots, and figures of the doubtful ones.
    `quench_time` is the longest fall from 80% to 20% that counts as a quench, such as "20ms".
    `relabel` allows data that has labels already. `layout` says how to read the table, as in
    columns={"ip": "plasma_current"} or time_unit="ms". Nothing is written.
    """
    reading = layout_from(layout, "label", "details", "quench_time", "relabel")
    slowest = None if quench_time is None else parse_duration(quench_time)
    if slowest == 0:
        raise ForewarnError("The quench time must be over 0. Write it like 20ms, or leave it out.")
    found = Labelling(label_shots(data, reading, slowest, relabel))
    if details:
        return found
    if len(found.doubtful) or found.notes:
        log.warning("%s\nWith details=True, label gives each shot's result, and figures.", found)
    return found.frame
