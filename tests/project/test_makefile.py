import os
import shutil

import pytest
from project.checkout import call
from support import ROOT

FILES = ("Makefile", "pyproject.toml", "constraints.txt")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for name in FILES:
        shutil.copy(ROOT / name, tmp_path)
        os.utime(tmp_path / name, (0, 1000))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MAKEFLAGS", raising=False)


@pytest.mark.parametrize("edited", FILES[1:])
def test_it_installs_again_only_after_a_change(tmp_path, edited):
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/.installed").touch()
    os.utime(".venv/.installed", (0, 2000))
    assert "pip install" not in call("make", "--dry-run", "test")
    os.utime(edited, (0, 3000))
    assert "pip install" in call("make", "--dry-run", "test")


def test_an_unsupported_python_is_refused(tmp_path):
    assert "needs Python 3.11" in call("make", "install", "PYTHON=false", code=2)
    assert not (tmp_path / ".venv").exists()
