"""The commands that a user types, through a real Slurm, PostgreSQL and MLflow server."""

import os
import re
import signal
import subprocess
from unittest.mock import patch

import pandas as pd
import pytest
import requests
from cluster import services
from cluster.services import background, base_environment, output, wait_until
from mlflow.exceptions import MlflowException
from project.processes import JOB, finished_trials, fitted_slots, trials_of
from support import train

import forewarn
from forewarn.tracking.registry import jobs_of
from forewarn.tracking.store import open_store

TRAIN = ["forewarn", "train", "-m", "dataset.shots=150"]
SLURM = [*TRAIN, "hydra/launcher=submitit_slurm"]


@pytest.fixture(scope="module")
def cluster():
    """This process's environment leads to the services, as a user's shell would."""
    with (
        services.slurm() as slurm,
        services.postgres() as database,
        services.mlflow_server(database) as server,
        patch.dict(os.environ, base_environment() | slurm | server, clear=True),
    ):
        yield open_store()


@pytest.fixture(autouse=True)
def workspace(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*command, code=0):
    done = subprocess.run(command, text=True, capture_output=True, timeout=240)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def runs(client, dataset):
    """The jobs' runs, and their trials'."""
    experiment = client.get_experiment_by_name(dataset)
    found = client.search_runs([experiment.experiment_id]) if experiment else []
    trials = [each for each in found if "mlflow.parentRunId" in each.data.tags]
    return [each for each in found if "mlflow.parentRunId" not in each.data.tags], trials


def queue():
    return output(["squeue", "--array", "--noheader", "--format=%i"], os.environ).split()


def test_a_sweep_is_promoted_and_loaded_by_its_alias(cluster, tmp_path):
    printed = run(*SLURM, "model=cph,rf", "tune.trials=2")
    assert "sacct" not in printed
    assert len(list(tmp_path.glob(".forewarn/hydra/*/.submitit/*/*_result.pkl"))) == 2
    jobs = jobs_of(cluster, "cmod_sim")
    assert sorted((job.status, job.version) for job in jobs) == [("FINISHED", 1), ("FINISHED", 2)]
    assert all(job.artifacts.startswith("mlflow-artifacts:") for job in jobs)
    assert not (tmp_path / "mlflow.db").exists()

    assert "2 versions" in run("forewarn", "promote", "cmod_sim")
    # So few shots show no skill. A rate makes a copy, whose files go through the server too.
    asked = ("--warning-time", "50ms", "--version", "1")
    run("forewarn", "promote", "cmod_sim", *asked, "--false-positive-rate", "0.2")
    run("forewarn", "promote", "cmod_sim", *asked)
    held = {alias: job for job in jobs_of(cluster, "cmod_sim") for alias in job.aliases}
    best = held["best-50ms"]
    assert (best.version, held["best-50ms-20pct"].version) == (1, 3)
    [file] = tmp_path.glob("data/*.parquet")
    predictor = forewarn.load("models:/cmod_sim@best-50ms")
    assert best.run_id in predictor.about.values()
    predicted = predictor.predict(pd.read_parquet(file))
    assert predicted["risk"].between(0, 1).all()
    assert 0 < predicted["alarm"].mean() < 1


def test_two_workers_share_one_study(cluster, tmp_path):
    run(*SLURM, "dataset.name=shared", "model=rf", "tune.trials=6", "tune.worker=1,2")
    [job], trials = runs(cluster, "shared")
    assert (job.info.status, len(trials)) == ("FINISHED", 6)
    assert len(cluster.search_model_versions("name = 'shared'")) == 1
    [journal] = tmp_path.glob(".forewarn/studies/*/journal.log")
    assert len(set(re.findall(r'"worker": ?"(\w+)"', journal.read_text()))) == 2


def test_scancel_kills_one_run_and_ctrl_c_the_rest(cluster, tmp_path):
    def statuses():
        return sorted(job.info.status for job in runs(cluster, "cancelled")[0])

    command = [*SLURM, "dataset.name=cancelled", "model=rf", "seed=1,2", "tune.trials=1000"]
    with background(command, tmp_path / "log") as sweep:
        wait_until(lambda: statuses() == ["RUNNING", "RUNNING"], "both jobs to start")
        run("scancel", min(queue()))
        wait_until(lambda: statuses() == ["KILLED", "RUNNING"], "one run to be killed")
        sweep.send_signal(signal.SIGINT)
        assert sweep.wait(60) == 130
    wait_until(lambda: not queue(), "the other job to end")
    assert statuses() == ["KILLED", "KILLED"]


def test_a_job_cancelled_in_the_queue_ends_the_wait_and_stops_no_other(cluster, tmp_path):
    held = "+hydra.launcher.additional_parameters.hold=true"
    command = [*SLURM, held, "dataset.name=held", "model=rf", "seed=1,2", "tune.trials=0"]
    with background(command, tmp_path / "log") as sweep:
        first, second = sorted(wait_until(queue, "the jobs to be queued"))
        run("scancel", first)
        run("scontrol", "release", second)
        assert sweep.wait(120) == 1
    assert "was cancelled" in (tmp_path / "log").read_text()
    assert [job.status for job in jobs_of(cluster, "held")] == ["FINISHED"]


def test_slurm_is_refused_the_embedded_store(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert "set MLFLOW_TRACKING_URI" in run(*SLURM, code=1)
    assert not list(tmp_path.iterdir())


def test_a_plain_job_array_is_refused_the_embedded_store(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    script = "forewarn train dataset.shots=150 model=rf tune.trials=0"
    run("sbatch", "--wait", "--array=1-2", "--mem=4G", "--wrap", script, code=1)
    logs = [file.read_text() for file in tmp_path.glob("slurm-*.out")]
    assert ["set MLFLOW_TRACKING_URI" in log for log in logs] == [True, True]
    assert not (tmp_path / "mlflow.db").exists()


def test_a_colleague_resumes_without_the_right_to_delete(cluster, monkeypatch):
    job = ("dataset.name=handed", *JOB, "tune.trials=2")
    # The first user's job stops while it logs a trial.
    stop = patch("forewarn.jobs.train._log_trial", side_effect=[None, KeyboardInterrupt])
    with stop, pytest.raises(KeyboardInterrupt):
        train(*job)
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "colleague")
    [killed], _ = runs(cluster, "handed")
    with pytest.raises(MlflowException, match=r"403|Permission denied"):
        cluster.delete_run(killed.info.run_id)
    resumed = train(*job)
    assert (resumed.version, trials_of(resumed)) == (1, finished_trials(2))
    assert fitted_slots() == [0, 1]
    assert train(*job).run_id == resumed.run_id


def test_an_older_database_is_not_migrated_under_its_users(monkeypatch):
    with services.postgres() as database:
        for name, value in database.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql+psycopg2://")
        old = "CREATE TABLE alembic_version AS SELECT '451aebb31d03' AS version_num"
        run("psql", "--command", old)
        with pytest.raises(forewarn.ForewarnError, match=r"older MLflow.*mlflow db upgrade"):
            open_store()


def test_a_request_that_slurm_refuses_is_explained():
    printed = run(*SLURM, "hydra.launcher.partition=absent", code=1)
    assert "Slurm refused" in printed
    assert "invalid partition" in printed


@pytest.mark.parametrize("account", [None, ("admin", "password1234")])
def test_the_server_wants_a_password(cluster, account):
    for path in "mlflow/experiments/get?experiment_id=0", "mlflow-artifacts/artifacts":
        answer = requests.get(f"{cluster.tracking_uri}/api/2.0/{path}", auth=account)
        assert answer.status_code == 401
