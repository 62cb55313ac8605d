import os
import subprocess
import sys

import pytest

from forewarn.errors import ForewarnError
from forewarn.sources.files import data_files, digest, require


def test_digest_is_what_dvc_records(tmp_path):
    pytest.importorskip("dvc")
    yaml = pytest.importorskip("yaml")
    (tmp_path / "one.csv").write_bytes(b"a,b\r\n1,2\r\n")
    for name in ("b.csv", "B.csv", "a/z.nc", 'a.b/é "x".csv', "a-b", ".hidden", "a/empty"):
        file = tmp_path / "many" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("" if "empty" in name else name)
    env = os.environ | {"DVC_NO_ANALYTICS": "1", "DVC_TEST": "true"}
    env["DVC_SITE_CACHE_DIR"] = str(tmp_path / "site")
    for command in (["init", "--no-scm"], ["add", "one.csv", "many"]):
        subprocess.run(
            [sys.executable, "-m", "dvc", *command, "-q"], cwd=tmp_path, env=env, check=True
        )
    for name in ("one.csv", "many"):
        recorded = yaml.safe_load((tmp_path / f"{name}.dvc").read_text())["outs"][0]["md5"]
        assert digest(tmp_path / name) == recorded


@pytest.mark.parametrize("pointer", ["data/cmod/shots.csv.dvc", "data/cmod.dvc"])
def test_a_tracked_but_absent_file_says_to_pull(tmp_path, pointer):
    (tmp_path / pointer).parent.mkdir(parents=True)
    (tmp_path / pointer).touch()
    with pytest.raises(ForewarnError, match=f"dvc pull .*{pointer}"):
        require(tmp_path / "data/cmod/shots.csv")


def test_an_untracked_absent_file_does_not_mention_dvc(tmp_path):
    with pytest.raises(ForewarnError, match="does not exist") as caught:
        require(tmp_path / "shots.csv")
    assert "pull" not in str(caught.value)


def test_a_linked_folder_is_read_and_hashed_once(tmp_path):
    data, elsewhere = tmp_path / "data", tmp_path / "elsewhere"
    data.mkdir(), elsewhere.mkdir()
    (elsewhere / "a.csv").write_text("1")
    (tmp_path / "unrelated.csv").touch()
    for link, target in {
        "2024": elsewhere,
        "latest": elsewhere,
        "loop": data,
        "up": tmp_path,
    }.items():
        (data / link).symlink_to(target)
    assert data_files(data) == [data / "2024/a.csv"]
    before = digest(data)
    (elsewhere / "a.csv").write_text("2")
    assert digest(data) != before
