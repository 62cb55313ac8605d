"""Whether a job is done: it has a registered version, and what it logged is still there."""

from pathlib import Path, PurePosixPath

from forewarn.errors import ForewarnError
from forewarn.predictor.storage import load_predictor
from forewarn.scoring.records import Records
from forewarn.tracking.registry import PREDICTOR, Job, completed_job
from forewarn.tracking.runs import mark_orphans
from forewarn.tracking.store import open_store, store_exists

RECORDS = ("records/val.npz", "records/test.npz")
NEEDED = ("config.yaml", "data/split.json", *RECORDS, PREDICTOR)  # to be promoted and used


def finished_job(dataset: str, key: str) -> Job | None:
    if not store_exists():
        return None
    client = open_store()
    mark_orphans(client)
    return completed_job(client, dataset, key, _is_whole)


def _is_whole(job: Job) -> bool:
    if not _has_files(job):
        return False
    try:
        with job.artifact(PREDICTOR) as folder:
            load_predictor(folder)
        for name in RECORDS:
            with job.artifact(name) as file:
                Records.load(file)
    except ForewarnError:
        return False
    return True


def _has_files(job: Job) -> bool:
    if all(Path(job.artifacts, name).exists() for name in NEEDED):
        return True
    # Listing tells a missing file from a failing server, where a download does not.
    folders = {"/".join(PurePosixPath(name).parts[:-1]) or None for name in NEEDED}
    listed = (job.client.list_artifacts(job.run_id, folder) for folder in folders)
    return {it.path for files in listed for it in files}.issuperset(NEEDED)
