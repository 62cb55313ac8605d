import contextlib
import shutil
from unittest import mock

import pytest
from ranking.stores import DATA, STRONG, WEAK, graded_shots
from support import train

from forewarn.tracking.registry import jobs_of
from forewarn.tracking.store import open_store


@pytest.fixture
def table(workspace):
    table = graded_shots()
    table.to_parquet("shots.parquet")
    return table


@pytest.fixture(scope="session")
def trained_pair(new_workspace):
    with contextlib.chdir(folder := new_workspace()):
        graded_shots(600).to_parquet("shots.parquet")
        train(*DATA, WEAK)
        train(*DATA, STRONG)
    return folder


@pytest.fixture
def pair(trained_pair, empty_folder):
    """A weak v1 and a strong v2, on 60 disruptive and 60 stable validation shots."""
    shutil.copytree(trained_pair, empty_folder, dirs_exist_ok=True)
    return jobs_of(open_store(), "custom")[::-1]


@pytest.fixture(autouse=True)
def reports_without_figures():
    with mock.patch("forewarn.report.write.figures", return_value=[]):
        yield
