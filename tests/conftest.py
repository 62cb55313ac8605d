import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FOREWARN_TEST_DATA")
    if not folder:
        pytest.skip("set FOREWARN_TEST_DATA to the folder of measured data")
    return Path(folder).resolve()
