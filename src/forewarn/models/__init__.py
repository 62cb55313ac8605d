"""Fitting networks. Nothing here knows of files, MLflow or Hydra."""
