"""The SQLite store: wherever it lies, however it is reached, and in whatever state."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
import sqlalchemy
from alembic import command as alembic
from generated import precursor_shots
from mlflow.store.db.utils import _get_alembic_config
from support import command, contents, sql, train

import forewarn
from forewarn import ForewarnError
from forewarn.learning.assessment.findings import Findings
from forewarn.tracking.database import REVISION, _revisions, make_ready, sqlite_uri
from forewarn.tracking.store import open_store

JOB = ("dataset.shots=50", "model=threshold")
ODD = "50% of a%20b? #1; é"


def test_a_new_workspace_with_an_odd_name_works_and_deletes_no_backup(tmp_path, monkeypatch):
    (folder := tmp_path / ODD).mkdir()
    monkeypatch.chdir(folder)
    backups = [Path(name) for name in (".old-mlflow.db", ".20240131-mlflow.db", "mlflow.db.bak")]
    for backup in backups:
        backup.write_text("mine")
    with mock.patch.object(Findings, "plot"):
        command("train", *JOB, "tune.trials=0")
    assert [backup.read_text() for backup in backups] == ["mine"] * 3
    assert train(*JOB).version == 1
    command("promote", "cmod_sim", "--alias", "best-50ms", "--version", "1")
    threshold = forewarn.load("models:/cmod_sim@best-50ms").threshold
    assert list(tmp_path.iterdir()) == [folder]

    for name in ("plain", "what?"):
        monkeypatch.chdir(folder := folder.rename(tmp_path / name))
        assert forewarn.load("models:/cmod_sim/1").threshold == threshold


@pytest.mark.parametrize("name", ["copy", ODD])
def test_a_copy_opened_by_its_uri_leaves_the_original_alone(
    workspace, tmp_path_factory, monkeypatch, name
):
    train(*JOB)
    copy = shutil.copytree(workspace, tmp_path_factory.mktemp("other") / name)
    before = contents("mlruns"), Path("mlflow.db").read_bytes()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{copy}/mlflow.db")
    train(*JOB, "seed=1")
    train(*JOB, "dataset.name=another")
    assert (contents("mlruns"), Path("mlflow.db").read_bytes()) == before
    shutil.rmtree("mlruns")
    for uri in ("models:/cmod_sim/1", "models:/cmod_sim/2", "models:/another/1"):
        assert forewarn.load(uri).about["model"] == "threshold"


def test_a_copy_of_the_database_alone_reads_the_original_but_writes_beside_itself(
    workspace, tmp_path_factory, monkeypatch
):
    train(*JOB)
    database = shutil.copy("mlflow.db", tmp_path_factory.mktemp("other") / "trial.db")
    before = contents("mlruns")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{database}")
    assert [train(*JOB, f"seed={seed}").version for seed in (0, 1)] == [1, 2]
    assert contents("mlruns") == before


def test_a_database_that_a_server_made_keeps_artifacts_beside_it(workspace):
    sql("UPDATE experiments SET artifact_location = 'mlflow-artifacts:/0'")
    assert Path(train(*JOB).artifacts).is_relative_to(workspace / "mlruns")


def test_a_database_apart_from_its_artifacts_keeps_them(workspace, tmp_path_factory, monkeypatch):
    train(*JOB)
    database = shutil.move("mlflow.db", tmp_path_factory.mktemp("other"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{database}")
    assert forewarn.load("models:/cmod_sim/1").about["model"] == "threshold"


@pytest.mark.parametrize(
    "change",
    [
        lambda whole: b"",
        lambda whole: b"no database at all, " * 99,
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:-40960] + b"\xff" * 40960,
    ],
    ids=["empty", "text", "cut short", "bad pages"],
)
def test_a_damaged_database_is_named_and_left_as_it_is(workspace, change):
    database = Path("mlflow.db")
    database.write_bytes(damaged := change(database.read_bytes()))
    with pytest.raises(SystemExit, match=r"mlflow\.db is damaged"):
        command("leaderboard")
    with pytest.raises(ForewarnError, match=r"mlflow\.db is damaged"):
        train(*JOB)
    assert database.read_bytes() == damaged


def test_an_older_database_is_upgraded_once_and_kept(workspace):
    newest, older = _revisions()[:2]
    database = Path("mlflow.db").absolute()
    config = _get_alembic_config(sqlite_uri(database))
    with sqlalchemy.create_engine(sqlite_uri(database)).begin() as connection:
        config.attributes["connection"] = connection
        alembic.downgrade(config, older)
    sql("UPDATE experiments SET name = 'mine'")
    with ThreadPoolExecutor() as pool:
        list(pool.map(make_ready, [database] * 3))
    assert sql(REVISION) == [(newest,)]
    assert open_store().get_experiment("0").name == "mine"
    (backup,) = Path(".forewarn").glob("before-upgrade-*")
    assert sql(REVISION, backup) == [(older,)]


@pytest.mark.parametrize(
    ("revision", "message"),
    [
        ("from_the_future", "newer MLflow.*pip install"),
        ("451aebb31d03", r"unchanged.*mlflow db upgrade sqlite:////\S+/mlflow.db"),
    ],
)
def test_a_database_that_cannot_be_upgraded_is_unchanged(workspace, revision, message):
    sql(f"UPDATE alembic_version SET version_num = '{revision}'")
    before = Path("mlflow.db").read_bytes()
    with pytest.raises(ForewarnError, match=message):
        open_store()
    assert Path("mlflow.db").read_bytes() == before
    assert list(Path().glob("*mlflow.db*")) == [Path("mlflow.db")]


@pytest.mark.parametrize("uri", ["", "sqlite:///elsewhere.db"])
def test_no_slurm_job_trains_into_sqlite(empty_folder, monkeypatch, uri):
    monkeypatch.setenv("SLURM_JOB_ID", "12")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(ForewarnError, match="would corrupt the SQLite store"):
        train(*JOB)
    with pytest.raises(ForewarnError, match="would corrupt the SQLite store"):
        forewarn.fit(precursor_shots(shots=20), "rf", trials=0, track=True)
    assert not list(Path().glob("*.db"))


def test_a_slurm_job_that_is_alone_may_say_so(workspace, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "12")
    monkeypatch.setenv("FOREWARN_ONE_NODE", "1")
    assert train(*JOB).version == 1
