"""Early-warning models for tokamaks and storage rings."""

import os
from typing import TYPE_CHECKING

from forewarn.errors import ForewarnError

if TYPE_CHECKING:
    from forewarn.predictor.predictor import Predictor

__all__ = ["ForewarnError", "load"]


def load(model: str | os.PathLike[str]) -> "Predictor":
    """Open an exported folder, or an MLflow URI such as `models:/cmod@best-50ms`."""
    from forewarn.workflows.load import load_model

    return load_model(os.fspath(model))
