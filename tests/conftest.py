import contextlib
import gc
import os
import shutil
import signal
import sqlite3
import tarfile
from pathlib import Path

import pytest
import sqlalchemy

# Tests run side by side, and must never write to a store of the user's.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("SLURM_JOB_ID", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of a hundred processes compiles us anew

import caches
from generated import precursor_shots
from hypothesis import settings

import forewarn.tracking  # noqa: F401  (turns MLflow's telemetry off before anything imports it)

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

gc.set_threshold(100_000)  # or collecting the tests, which imports the libraries, is slow
caches.share_compiled_sql()
caches.parse_each_yaml_once()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# These start first, slowest first, so that no worker is left with one of them at the end.
SLOW_FILES = [
    "test_dvc.py",
    "test_docs.py",
    "test_resume_signals.py",
    "test_c.py",
    "test_contract.py",
    "test_ring.py",
    "test_train.py",
    "test_references.py",
    "test_deployment.py",
    "test_resume_together.py",
    "test_ui.py",
    "test_report.py",
    "test_promote.py",
    "test_store_edits.py",
]


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would start the files with most tests first


@sqlalchemy.event.listens_for(sqlalchemy.Engine, "connect")
def _without_waiting_for_the_disk(connection, _):
    """That wait, at each of MLflow's writes, matters only if the power fails."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))
    gc.freeze()  # the libraries' millions of objects need no searching for garbage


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


@pytest.fixture
def released_workspace(empty_folder):
    """The current folder, as release 0.1.0 left it."""
    with tarfile.open(Path(__file__).parent / "released/workspace_1.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(empty_folder)


@pytest.fixture(scope="module")
def table():
    return precursor_shots(shots=100)


@pytest.fixture
def browser():
    """Chromium, which can reach no host but this one."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        options = {"executable_path": program, "args": ["--no-proxy-server", only_loopback]}
        with contextlib.closing(playwright.chromium.launch(**options)) as launched:
            yield launched
