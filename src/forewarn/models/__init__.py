"""Fitting networks. Nothing here knows of files, MLflow or Hydra.

A model of your own subclasses `Model`; docs/own-models.md has examples.
"""

from forewarn.models.model import Model, Span
from forewarn.models.task import Examples, Fit, Task

__all__ = ["Examples", "Fit", "Model", "Span", "Task"]
