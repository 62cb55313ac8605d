"""Fitting, searching and assessing a model. Nothing here touches a file, MLflow or Hydra."""
