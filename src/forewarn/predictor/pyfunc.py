"""The loader that MLflow's `python_function` flavour calls. Saved models name this module."""

from pathlib import Path
from typing import Any

import pandas as pd

from forewarn.predictor.storage import load_predictor


class _Served:
    def __init__(self, folder: Path) -> None:
        self.predictor = load_predictor(folder)

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        result = self.predictor.predict(pd.DataFrame(model_input))
        if self.predictor.chain.readout.gives_survival:
            return result
        return result.drop(columns="rmst")  # MLflow would write its NaN as invalid JSON


def _load_pyfunc(path: str) -> _Served:
    return _Served(Path(path))
