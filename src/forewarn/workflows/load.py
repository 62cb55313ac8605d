"""Opening a predictor by folder or by MLflow URI."""

from pathlib import Path

from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import load_predictor


def load_model(model: str) -> Predictor:
    if not model.startswith(("models:/", "runs:/")):
        return load_predictor(Path(model))
    from forewarn.tracking.registry import downloaded_model
    from forewarn.tracking.store import open_store

    with downloaded_model(open_store(), model) as folder:
        return load_predictor(folder)
