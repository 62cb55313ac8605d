"""From a promoted version to predictions, in every way that users ask for them."""

import contextlib
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from generated import precursor_shots
from support import FORMAT_1, SMALL, assert_stream_equals_batch, command, train

import forewarn
from forewarn.predictor.batch import unlabelled_slices
from forewarn.predictor.explain import contributions
from forewarn.predictor.policy import Policy
from forewarn.tracking.registry import jobs_of
from forewarn.tracking.store import open_store

BEST = "models:/cmod_sim@best-50ms"
FILE = "data/cmod_sim-shots200.parquet"


@pytest.fixture(scope="module")
def promoted(new_workspace):
    folder = new_workspace()
    with contextlib.chdir(folder):
        for model in ("km", "dcph", "dsm"):
            train(SMALL, f"model={model}")
        command("promote", "cmod_sim", "--alias", "best-50ms", "--version", "3")
        command("export", BEST, "exported")
    return folder


@pytest.fixture
def table(promoted, monkeypatch):
    monkeypatch.chdir(promoted)
    table = pd.read_parquet(FILE).drop(columns="time_until_disrupt")
    return table[table.shot < table.shot.min() + 3]


def test_a_new_process_reproduces_the_logged_scores_without_training_libraries(table):
    script = f"""
import pickle, sys
sys.addaudithook(lambda event, _: event == "pickle.find_class" and sys.exit("unpickled"))
import forewarn
forewarn.load("{BEST}").predict("{FILE}").to_parquet("risks.parquet")
assert not {{"torch", "sklearn", "lightgbm", "mlflow"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    (job,) = (job for job in jobs_of(open_store(), "cmod_sim") if "best-50ms" in job.aliases)
    raw, risks = pd.read_parquet(FILE), pd.read_parquet("risks.parquet")
    risks = risks[risks.shot.astype(str).isin(job.read_json("data/split.json")["test"])]
    event = (raw.time.astype(float) + raw.time_until_disrupt).groupby(raw.shot).median()
    risks.assign(time_until_disrupt=risks.shot.map(event) - risks.time).to_csv("scored.csv")
    found = json.loads(command("score", "scored.csv", "--json"))
    found = {k: v for k, v in found.items() if not k.startswith(("spacing/", "chance/"))}
    assert len(found) == 32
    assert found == pytest.approx({name: job.metrics[f"test/{name}"] for name in found}, abs=1e-5)
    alarms = risks[risks.shot.map(event).isna()].groupby("shot").alarm.any()
    assert alarms.mean() == job.metrics["test/fpr"]


def test_mlflow_loads_and_serves_the_same_version(table):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    tools = Path(sys.executable).parent
    serve = [
        "models",
        "serve",
        "-m",
        BEST,
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
        "--env-manager",
        "local",
    ]
    environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen(
        [tools / "mlflow", *serve], env=environment, start_new_session=True
    ) as server:
        try:
            for _ in range(240):
                with contextlib.suppress(requests.ConnectionError):
                    requests.get(f"http://127.0.0.1:{port}/ping", timeout=30)
                    break
                time.sleep(0.5)
            body = {
                "dataframe_split": json.loads(table.to_json(orient="split", double_precision=15))
            }
            answer = requests.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=60)
        finally:
            os.killpg(server.pid, signal.SIGTERM)
    served, expected = (
        pd.DataFrame(answer.json()["predictions"]),
        forewarn.load(BEST).predict(table),
    )
    pd.testing.assert_frame_equal(served, expected, atol=1e-5)
    assert not list(Path("mlruns").rglob("*.pkl"))


def test_predict_writes_a_table_and_plots_and_keeps_text_as_text(table, tmp_path):
    names = dict(zip(table.shot.unique(), ["=1+1", "../up$x^$", "007"], strict=True))
    table.assign(shot=table.shot.map(names)).rename(columns={"li": "L_i"}).to_csv(
        tmp_path / "new.csv"
    )
    arguments = ("predict", "exported", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    with pytest.raises(SystemExit, match="lacks li"):
        command(*arguments)
    command(*arguments, "--column", "li=L_i", "--plots", tmp_path / "plots")
    result = pd.read_csv(tmp_path / "out.csv", dtype={"shot": str})
    assert list(result) == ["shot", "time", "risk", "rmst", "alarm", "faults", "trusted", "action"]
    assert set(result.shot) == {"'=1+1", "../up$x^$", "007"}
    np.testing.assert_allclose(sorted(result.risk), sorted(forewarn.load(BEST).predict(table).risk))
    assert len(list(tmp_path.glob("plots/*.png"))) == 3
    with pytest.raises(SystemExit, match="would change the input"):
        command("predict", "exported", FILE, "--out", FILE)


def test_a_stream_rides_out_a_dropout_and_latches_its_alarm(table):
    predictor = forewarn.load("exported")
    sample = np.append(predictor.chain.scaling.center, 1e6)
    stream = replace(predictor, policy=Policy(-1.0)).stream()
    assert not stream.step(0.0, sample).armed  # the slope takes two samples
    first = stream.step(0.02, sample)
    assert first.alarm
    sample[predictor.signals.index("li")] = np.nan
    steps = [stream.step(0.02 * tick, sample) for tick in range(2, 6)]
    assert [step.stale for step in steps] == [(), (), ("li",), ("li",)]
    assert np.isfinite([step.risk for step in steps]).all()
    off = stream.step(0.12, sample, armed=False)
    assert (off.alarm, off.armed, np.isnan(off.risk)) == (True, False, True)
    assert stream.step(0.14, sample).risk == first.risk  # history starts afresh
    assert "time" in stream.step(0.0, sample).faults
    with pytest.raises(forewarn.ForewarnError, match="needs 17"):
        stream.step(1.0, sample[:3])


def test_a_labelled_sample_is_read_by_name(table):
    predictor = forewarn.load("exported")
    by_name, in_order = predictor.stream(), predictor.stream()
    for _, row in table[:30].iterrows():
        step = in_order.step(row.time, row[predictor.signals].to_numpy())
        assert by_name.step(row.time, row[::-1]).risk == pytest.approx(step.risk, nan_ok=True)
    assert step.armed


def test_dead_signals_and_unarmed_files_are_named(table, tmp_path):
    first = table.shot.min()
    arguments = ("predict", "exported", tmp_path / "new.parquet", "--out", tmp_path / "out.csv")
    table.assign(li=table.li.mask(table.shot == first)).to_parquet(arguments[2])
    assert f"li: missing in 1 of 3 shots ({first})." in command(*arguments)
    table.assign(ip_prog=table.ip_prog / 1e6).to_parquet(arguments[2])
    with pytest.raises(SystemExit, match="never armed by ip_prog"):
        command(*arguments)


def assert_replays(folder):
    replay, predictor = pd.read_csv(folder / "replay.csv"), forewarn.load(folder)
    stream = predictor.stream()
    samples = zip(replay.time, replay[predictor.signals].to_numpy(), strict=True)
    steps = pd.DataFrame([stream.step(*sample) for sample in samples])
    assert steps.risk.nunique() > 3
    clocking = predictor.chain.clocking  # a first tick has one row, which is too few for a mean
    assert steps.armed[clocking.fewest_readings.max() :].all() == (clocking.gate is None)
    for name in ("time", "armed", "risk", "rmst", "alarm"):
        np.testing.assert_allclose(steps[name].astype(float), replay[f"out_{name}"], atol=1e-5)
    if "out_faults" in replay:
        assert steps.faults.map(" ".join).tolist() == replay.out_faults.fillna("").tolist()
        assert steps.trusted.tolist() == replay.out_trusted.tolist()
        assert steps.action.tolist() == replay.out_action.tolist()


def test_an_export_replays_and_overwrites_nothing_else(table):
    assert_replays(Path("exported"))
    with pytest.raises(SystemExit, match="holds other files"):
        command("export", BEST, "data")


@pytest.mark.parametrize(
    "folder", sorted(FORMAT_1.parent.glob("format_*/*")), ids=lambda it: "/".join(it.parts[-2:])
)
def test_stored_predictors_give_what_they_gave(folder):
    assert_replays(folder)


def test_a_newer_format_and_a_swapped_network_are_refused(tmp_path):
    shutil.copytree(FORMAT_1 / "dsm", tmp_path, dirs_exist_ok=True)
    shutil.copy(FORMAT_1 / "km/network.onnx", tmp_path)
    with pytest.raises(forewarn.ForewarnError, match="does not belong"):
        forewarn.load(tmp_path)
    (tmp_path / "predictor.json").write_text('{"format": 99}')
    with pytest.raises(forewarn.ForewarnError, match=r"format 99.*Upgrade"):
        forewarn.load(tmp_path)


def test_a_paper_predictor_refuses_to_stream():
    predictor = forewarn.fit(
        precursor_shots(shots=20), "cph", trials=0, settings={"protocol": "paper"}
    )
    with pytest.raises(forewarn.ForewarnError, match="reads ahead"):
        predictor.stream()


@pytest.mark.parametrize("model", ["rf", "km", "cph", "dcph", "dsm", "hazard", "autoencoder"])
def test_stream_equals_batch_on_real_shots_with_gaps(model, real_data):
    path = real_data / "cmod/cmod_100_shots.csv"
    predictor = forewarn.fit(path, model, dataset="cmod", trials=0, settings={"model.slices": 1000})
    table = pd.read_csv(path).rename(columns=str.lower)
    gappy = table.drop(columns="time_until_disrupt").isna().any(axis=1).groupby(table.shot).sum()
    chosen = table[table.shot.isin(gappy.nlargest(8).index)]
    assert_stream_equals_batch(predictor, chosen)


@pytest.mark.parametrize("model", ["hazard", "km", "dsm", "autoencoder"])
def test_contributions_name_the_signal_that_drives_a_disruption(model):
    table = precursor_shots()
    # With only four signals, an autoencoder's two latent units smear one's error over the others.
    table[list("efghijkl")] = np.random.default_rng(1).normal(size=(len(table), 8))
    result = forewarn.fit(table, model, trials=0, settings={"model.slices": 3000})
    importance = pd.read_csv(io.StringIO(result.documents["importance.csv"]), index_col="signal")
    assert importance.importance.idxmax() == "c"
    disruptive = table[table.shot.astype(str).isin(result.split["test"]) & (table.shot % 2 == 1)]
    chain, test = result.chain, unlabelled_slices(result.chain.clocking, disruptive, None, None)
    for row in test.offsets[1:6] - 3:
        parts = contributions(chain, test, row)
        assert max(parts, key=parts.get) == "c"
    if chain.readout.gives_survival:
        risk = chain.risk(test, chain.state(test))[row]
        test.values[:] = np.nan
        assert sum(parts.values()) == pytest.approx(
            risk - chain.risk(test, chain.state(test))[row], abs=1e-5
        )
