import contextlib
import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from project.checkout import call, clone, commit
from support import ROOT, command, train

from forewarn.errors import ForewarnError
from forewarn.tracking.registry import dataset_names, jobs_of
from forewarn.tracking.store import open_store

DVC = Path(sys.executable).with_name("dvc")
RING = {"sectors": 1, "minutes": 4, "overrides": "dataset.fault_margin=8"}
SMALL = {
    "trials": 0,
    "cmod_sim": {"shots": 100, "models": ["threshold"], "overrides": ""},
    "d3d_sim": {"shots": 100, "models": ["cph"], "overrides": ""},
    "aps_sim": RING | {"models": ["departure"]},
}


@pytest.fixture(autouse=True)
def private_dvc(tmp_path_factory, monkeypatch):
    for name in ("DVC_SITE_CACHE_DIR", "DVC_GLOBAL_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("dvc")))


def digest_of(job):
    return job.client.get_run(job.run_id).inputs.dataset_inputs[0].dataset.digest


def scores_of(job):
    return {name: value for name, value in job.metrics.items() if name.startswith(("val", "test"))}


def test_the_shipped_params_name_real_models():
    params = yaml.safe_load((ROOT / "params.yaml").read_text())
    named = {model for name in SMALL.keys() - {"trials"} for model in params[name]["models"]}
    assert named == {file.stem for file in (ROOT / "conf/model").glob("*.yaml")}


def test_repro_fills_mlflow_then_reruns_only_what_changed(workspace):
    environment = clone(workspace) | {"PATH": os.defpath}  # not activated
    assert not Path("dvc.lock").exists()  # or a new clone would skip its training
    Path(".venv").symlink_to(sys.prefix)
    Path("params.yaml").write_text(yaml.safe_dump(SMALL))

    def repro():
        printed = call(".venv/bin/dvc", "repro", env=environment)
        return [line.split("'")[1] for line in printed.splitlines() if "Running stage" in line]

    assert len(repro()) == 6
    client = open_store()
    assert dataset_names(client) == ["aps_sim", "cmod_sim", "d3d_sim"]
    (job,) = jobs_of(client, "cmod_sim")
    shown = json.loads(call(DVC, "metrics", "show", "--json"))[""]["data"]
    assert len(shown) == 3
    assert shown["metrics/cmod_sim/threshold.json"]["data"] == scores_of(job)
    lock = yaml.safe_load(Path("dvc.lock").read_text())
    assert digest_of(job) == lock["stages"]["simulate_cmod_sim"]["outs"][0]["md5"]

    assert repro() == []

    config = Path("conf/model/cph.yaml")
    config.write_text(config.read_text().replace("penalty: 1.0e-3", "penalty: 0.5"))
    assert repro() == ["train_d3d_sim@cph"]
    assert [job.params["penalty"] for job in jobs_of(client, "d3d_sim")] == ["0.5", "0.001"]


def test_an_old_version_of_the_data_gives_its_scores_again(
    workspace, empty_store, tmp_path_factory
):
    job = ("dataset=cmod", "model=cph")
    data, pointer = Path("data/cmod.parquet"), Path("data/cmod.parquet.dvc")
    for name in (".gitignore", ".dvc/config", ".dvc/.gitignore"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, name)
    call("git", "init")
    call(DVC, "remote", "add", "--default", "lab", tmp_path_factory.mktemp("remote"))
    command("simulate", "cmod_sim", "dataset.shots=100")
    shots = pd.read_parquet("data/cmod_sim-shots100.parquet")

    def publish(version):
        version.to_parquet(data)
        call(DVC, "add", data)
        call(DVC, "push")
        commit(workspace)
        trained = train(*job)
        assert digest_of(trained) == yaml.safe_load(pointer.read_text())["outs"][0]["md5"]
        return trained

    first = publish(shots)
    second = publish(shots[shots["shot"] < shots["shot"].quantile(0.9)])
    assert digest_of(second) != digest_of(first)
    assert scores_of(second) != scores_of(first)

    # In another clone, so that neither DVC's cache nor a finished job can answer.
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    call("git", "clone", workspace, elsewhere)
    shutil.copy(empty_store, elsewhere)
    with contextlib.chdir(elsewhere):
        call("git", "checkout", "HEAD~", "--", pointer)
        with pytest.raises(ForewarnError, match=f"dvc pull {pointer}"):
            train(*job)
        call(DVC, "pull", pointer)
        again = train(*job)
    assert again.run_id != first.run_id
    assert digest_of(again) == digest_of(first)
    assert scores_of(again) == scores_of(first)
