"""Keeping a cluster's nodes from sharing one SQLite file, whose locks may not hold between them."""

import os

from forewarn.errors import ForewarnError
from forewarn.workspace import uses_sqlite

ONE_NODE = "FOREWARN_ONE_NODE"


def refuse_shared_sqlite(submitting: bool = False) -> None:
    """In any Slurm job, since it cannot know what other jobs do, and before `submitting` some."""
    in_job = bool(os.environ.get("SLURM_JOB_ID")) and os.environ.get(ONE_NODE) != "1"
    if uses_sqlite() and (submitting or in_job):
        otherwise = (
            "use hydra/launcher=joblib"
            if submitting
            else f"set {ONE_NODE}=1 if no other node will use this store while the job runs"
        )
        raise ForewarnError(
            "Slurm jobs on several nodes would corrupt the SQLite store. Start an MLflow server "
            f"(see docs/cluster.md) and set MLFLOW_TRACKING_URI, or {otherwise}."
        )
