"""`forewarn.inspect`."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from forewarn.api.arguments import Folder, config_of, opened
from forewarn.errors import ForewarnError, listed
from forewarn.preparation import summary
from forewarn.preparation.prepare import prepare
from forewarn.preparation.prepared import Origin, Prepared
from forewarn.settings.config import Config
from forewarn.sources.source import Data

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Inspection(dict[str, Any]):
    """What `forewarn inspect --json` prints. It shows itself as the command's text."""

    def __init__(self, prepared: Prepared, config: Config, origin: Origin) -> None:
        super().__init__(summary.data_report(config, origin, prepared))
        self._slices = prepared.slices
        try:
            prepared.split(config)
        except ForewarnError as error:
            self["notes"] = [*self["notes"], f"Training would stop: {error}"]

    def plot(self, *shots: object) -> "Figure":
        """These shots' signals as a model sees them. By default, the first of each class."""
        from forewarn.plots.shots import signal_traces
        from forewarn.plots.style import captioned

        slices = self._slices
        firsts = np.unique(slices.disruptive, return_index=True)[1]
        names: Sequence[str] = [str(shot) for shot in shots] or slices.ids[firsts].tolist()
        for name in names or ["any"]:
            if name not in slices.ids:
                why = self["dropped"].get(name, "it is not in the data")
                raise ForewarnError(f"Cannot plot {name}: {why}. Try {listed(slices.ids, 3)}.")
        chosen = slices.take(np.isin(slices.ids, names))
        return captioned(summary.caption(self), signal_traces, chosen, self["units"])

    def __repr__(self) -> str:
        return summary.report_text(self)

    def _repr_html_(self) -> str:
        return f'<pre style="font-family: monospace">{escape(repr(self))}</pre>'


def inspect(
    data: "Data | None" = None,
    model: Any = None,
    *,
    dataset: str | None = None,
    runs: "Data | None" = None,
    settings: Mapping[str, Any] | None = None,
    config_dir: Folder | None = None,
) -> Inspection:
    """What `fit` would make of this data: the shots and signals kept, the clock, and any leak."""
    config = config_of(data, runs, settings, config_dir, dataset=dataset, model=model)
    with opened(config, data, runs) as (source, origin):
        return Inspection(prepare(source, config), config, origin)
