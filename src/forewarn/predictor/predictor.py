"""The object that `forewarn.load` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forewarn.data.read.layout import Layout
from forewarn.predictor.chain import Chain
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.predictor.stream import Stream

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Predictor:
    chain: Chain = field(repr=False)
    threshold: float  # an alarm fires at the first risk above it
    about: dict[str, Any]  # where it came from, and its operating point

    @property
    def signals(self) -> list[str]:
        """The raw columns that it reads, in the order that `step` takes them."""
        return list(self.chain.clocking.columns)

    @property
    def network(self) -> OnnxNetwork:
        assert isinstance(self.chain.network, OnnxNetwork)
        return self.chain.network

    def predict(
        self,
        data: "pd.DataFrame | Path | str",
        layout: Layout | None = None,
        runs: Path | str | None = None,
    ) -> "pd.DataFrame":
        """`shot`, `time`, `risk`, `rmst` and `alarm` for each armed tick of raw data.

        Logs are cut by a table of `runs`, or else wherever logging pauses. A detector adds
        `drivers`, the channels that scored highest when its alarm fired.
        """
        from forewarn.predictor.batch import predictions, read_slices

        slices = read_slices(self.chain.clocking, data, layout or Layout(), runs)
        return predictions(self.chain, self.threshold, slices)

    def stream(self) -> Stream:
        """A fresh stream, for one shot."""
        return Stream(self.chain, self.network, self.threshold)
