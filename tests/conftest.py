import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest

# Tests run side by side, and must never write to a store of the user's.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("SLURM_JOB_ID", None)

from hypothesis import settings

import forewarn.tracking  # noqa: F401  (turns MLflow's telemetry off before anything imports it)

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FOREWARN_TEST_DATA")
    if not folder:
        pytest.skip("set FOREWARN_TEST_DATA to the folder of measured data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Creating MLflow's database takes seconds, so workspaces start from a copy."""
    from forewarn.tracking.store import open_store

    folder = tmp_path_factory.mktemp("template")
    with contextlib.chdir(folder):
        open_store(create=True)
    return folder / "mlflow.db"


@pytest.fixture(scope="session")
def new_workspace(tmp_path_factory, empty_store):
    """Makes a folder with an empty store, for fixtures that outlive one test."""

    def make():
        folder = tmp_path_factory.mktemp("workspace")
        shutil.copy(empty_store, folder)
        return folder

    return make


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """The current folder, with nothing in it."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def workspace(empty_folder, empty_store):
    """The current folder, with an empty store."""
    shutil.copy(empty_store, empty_folder)
    return empty_folder
