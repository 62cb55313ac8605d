"""Early-warning models for tokamaks and storage rings. docs/python.md describes these functions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from forewarn.errors import ForewarnError

if TYPE_CHECKING:
    from forewarn.api.compare import compare
    from forewarn.api.evaluate import evaluate
    from forewarn.api.fit import fit
    from forewarn.api.inspect import inspect
    from forewarn.api.label import label
    from forewarn.api.load import load
    from forewarn.api.score import score

__all__ = ["ForewarnError", "compare", "evaluate", "fit", "inspect", "label", "load", "score"]


def __getattr__(name: str) -> Any:
    """Each function imports its libraries only when it is first used."""
    if name in __all__:
        return getattr(import_module(f"forewarn.api.{name}"), name)
    raise AttributeError(f"module 'forewarn' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
