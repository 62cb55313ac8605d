import contextlib
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SMALL_RING, command, streamed, train

import forewarn
from forewarn.api.fit import problem_in_memory
from forewarn.episodes import Episodes
from forewarn.predictor.departures import SHIFT
from forewarn.scoring.detection import detection_counts, detections, naming
from forewarn.scoring.records import record_highs
from forewarn.settings.compose import compose

RING = Path("data/aps_sim-sectors2-minutes4")
QUICK = {"autoencoder": "model.epochs=5", "supply": "model.slowdown=1"}


@pytest.fixture(scope="module")
def trained(new_workspace):
    folder = new_workspace()
    with contextlib.chdir(folder):
        jobs = {
            name: train(*SMALL_RING, f"model={name}", quick, plots=name == "autoencoder")
            for name, quick in QUICK.items()
        }
    return folder, jobs


@pytest.fixture
def jobs(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return trained[1]


def test_the_autoencoder_reports_the_papers_results_and_no_rmst(jobs):
    job = jobs["autoencoder"]
    assert job.read_json("data/report.json")["signals"] == ["S1A", "S1B", "S2A", "S2B"]
    for error in ("rms", "squared"):
        assert job.metrics[f"all_faults/{error}/fault_runs"] == 26
        assert job.metrics[f"val/{error}/unsupervised/reference_samples_flagged"] == 0
        assert job.metrics[f"test/{error}/semi_supervised/fault_runs"] == 13
    assert {"test/auroc_1min/median", "test/false_alarms_per_hour", "val/r_squared_median"} <= set(
        job.metrics
    )
    assert not any("rmst" in name for name in job.metrics)
    figures = {"heat_maps", "loss", "r_squared", "predicted_against_true", "error_by_sample"}
    figures |= {"threshold_roc", "sectors_flagged", "first_indication"}
    assert figures <= {file.stem for file in Path(job.artifacts).glob("plots/*")}


def test_promotion_gives_ring_aliases(jobs):
    printed = command("promote", "aps_sim")
    assert "best-1min goes to v2 (supply)" in printed
    assert "best-rmst: not set" in printed
    assert "False alarms: 0 a week, at most" in printed


def logs_of(runs):
    return pd.concat(pd.read_parquet(RING / "logs" / f"{it}.parquet") for it in runs.run)


def reference_log():
    return logs_of(pd.read_csv(RING / "runs.csv").query("fault_time.isna()")[:1])


def test_supply_names_a_magnet_that_starts_to_overheat(jobs):
    predictor, log = forewarn.load("models:/aps_sim/2"), reference_log()
    assert not predictor.predict(log).alarm.any()
    log["S2A:Q3:MagTempAI"] += np.float32(0.05) * (
        np.arange(len(log), dtype=np.float32) - 100
    ).clip(0)
    result = predictor.predict(log)
    first = result[result.alarm].iloc[0]
    assert first.time > log.time[100]
    assert first.drivers.split()[0] == "S2A:Q3"
    assert streamed(predictor, log).drivers.iloc[-1] == tuple(first.drivers.split())


@pytest.mark.parametrize("quantity", ["MagTempAI", "CurrentAI"])
def test_supply_forgets_a_glitch(quantity, jobs):
    log = reference_log()
    log.loc[130, f"S2A:Q3:{quantity}"] = 5000
    assert not forewarn.load("models:/aps_sim/2").predict(log).alarm.any()


def test_supply_takes_shared_water_and_a_silent_half_sector_for_no_fault(jobs):
    predictor, log = forewarn.load("models:/aps_sim/2"), reference_log()
    warmer = -np.expm1(-(np.arange(len(log)) - 100).clip(0) / 35).astype(np.float32)
    for name in log.filter(regex="S2A:.*MagTempAI"):
        log[name] += 0.3 * warmer
    log.loc[120:150, log.columns.str.startswith("S1B")] = np.nan
    assert not predictor.predict(log).alarm.any()
    same = streamed(predictor, log).merge(predictor.predict(log), on="time")
    np.testing.assert_allclose(same.risk_x, same.risk_y, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("kept", ["CurrentAI|Voltage", "CurrentAI|Temp", "S1A:Q1:"])
def test_supply_makes_do_with_the_channels_that_there_are(kept, jobs):
    runs = pd.read_csv(RING / "runs.csv").query("fault_time.isna()")[:10]
    logs = logs_of(runs).filter(regex=f"^time$|{kept}")
    predictor = forewarn.fit(logs, "supply", runs=runs, settings={"model.slowdown": 1})
    log = reference_log()
    log.loc[120:, ["S1A:Q1:OutVoltageAI", "S1A:Q1:MagTempAI"]] += np.float32(2)
    result = predictor.predict(log)
    first = result[result.alarm].iloc[0]
    assert (first.time > log.time[119], first.drivers.split()[0]) == (True, "S1A:Q1")


@pytest.mark.parametrize("version", [1, 2])
def test_stream_equals_batch_and_later_rows_change_nothing(version, jobs):
    predictor, log = forewarn.load(f"models:/aps_sim/{version}"), reference_log()
    log = log.drop(index=log.index[60:90])  # longer than a reading may stand in
    batch, steps = predictor.predict(log), streamed(predictor, log)
    assert len(log) <= len(batch) < len(log) + 30
    same = steps.merge(batch, on="time")
    assert len(same) == len(log)
    np.testing.assert_allclose(same.risk_x, same.risk_y, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(predictor.predict(log[:50]).risk, batch.risk[:50], rtol=1e-5)


def test_the_predict_command_reproduces_the_logged_detections(jobs, tmp_path):
    out = tmp_path / "out.parquet"
    command(
        "predict", "models:/aps_sim/2", RING / "logs", "--runs", RING / "runs.csv", "--out", out
    )
    logged = pd.read_csv(Path(jobs["supply"].artifacts, "detections.csv"), index_col="run")
    drivers = pd.read_parquet(out).groupby("shot").drivers.last()
    flagged = logged[logged.outcome.isin(["detected", "early", "false alarm"])]
    assert len(flagged)
    assert (drivers[flagged.index] == flagged.drivers).all()


def test_the_same_seed_gives_the_same_supply_model(jobs):
    again = train(*SMALL_RING, "model=supply", QUICK["supply"], "dataset.name=again")
    assert again.metrics["threshold"] == jobs["supply"].metrics["threshold"]


def test_supply_measures_its_allowances_on_unbroken_runs_however_few_slices_it_samples(jobs):
    whole = forewarn.load("models:/aps_sim/2").chain.readout.allowances
    config = compose([*SMALL_RING, "model=supply", QUICK["supply"]])
    fitter = problem_in_memory(config).fitter
    thinned = replace(fitter.task, validation=fitter._examples(fitter.validation, 300))
    found = fitter.family.build({}, 1.0).fit(thinned).readout.allowances
    assert len(thinned.validation) < len(fitter.task.validation) / 2
    np.testing.assert_allclose(found, whole, rtol=1e-3)


def test_supply_expects_little_more_calm_at_a_scale_that_its_runs_were_too_short_to_show(jobs):
    readout = forewarn.load("models:/aps_sim/2").chain.readout
    _, seen, unseen = (readout.usual * readout.allowances)[:, SHIFT]
    assert (unseen > 0.69 * seen).all()  # white noise would give a half


@pytest.mark.parametrize(
    ("goal", "rule"),
    [
        ({"false_positive_rate": 0.4}, "a false-positive rate of 40%"),
        ({"cost_ratio": 6, "disruption_rate": 0.5}, "least expected cost"),
    ],
)
def test_a_detector_takes_the_threshold_that_was_asked_for(goal, rule, jobs):
    settings = {"dataset.fault_margin": 8, "model.slowdown": 1}
    settings |= {f"alarm.{key}": value for key, value in goal.items()}
    options = {"dataset": "aps", "metric": "auroc_1min", "trials": 0, "settings": settings}
    result = forewarn.fit(RING / "logs", "supply", runs=pd.read_csv(RING / "runs.csv"), **options)
    assert rule in result.about["operating_point"]["rule"]
    assert result.threshold < jobs["supply"].metrics["threshold"]
    caught = result.records["test"].caught(result.threshold, 0).sum()
    assert result.scores["test/runs_detected"] == caught
    assert result.figures["error_by_sample"].axes


def test_the_paper_protocol_splits_reference_runs_by_rows(jobs):
    job = train(
        *SMALL_RING,
        "model=autoencoder",
        QUICK["autoencoder"],
        "protocol=paper",
        "dataset.name=rows",
    )
    parts = job.read_json("data/split.json")
    assert set(parts["train"]) == set(parts["val"]) & set(parts["test"])
    assert job.metrics["test/reference_runs"] == job.metrics["test/fresh_runs"] == 40
    logged = pd.read_csv(Path(job.artifacts, "detections.csv"))
    assert job.metrics["test/runs_detected"] == logged.outcome.isin(["detected", "early"]).sum()
    flagged = job.metrics["test/fresh_runs_flagged"]
    assert flagged > job.metrics["test/reference_runs_flagged"] == 0
    assert f"same rule flags {flagged:.0f} of 40 normal runs" in job.tags["forewarn.notes"]


@pytest.mark.parametrize("model", ["rf", "dsm"])
def test_supervised_models_say_whether_timing_can_be_predicted(model, jobs):
    scales = ("dataset.horizon=240", "dataset.rmst_limit=480", "metric=auroc_1min")
    job = train(
        *SMALL_RING, f"model={model}", *scales, "dataset.name=supervised", "model.slices=5000"
    )
    skill, notes = job.metrics["test/timing_skill"], job.tags["forewarn.notes"]
    assert re.search(rf"constant guess\? (Yes|No) \(skill {skill:.2f} on 5 test fault runs", notes)


@pytest.mark.parametrize(
    ("faults", "note"), [(0, "no fault run to test"), (1, "no tuning"), (2, "no bootstrap")]
)
def test_too_few_fault_runs_give_what_is_possible(faults, note, jobs, tmp_path):
    runs = pd.read_csv(RING / "runs.csv")
    runs[runs.fault_time.isna() | (runs.fault_time.notna().cumsum() <= faults)].to_csv(
        tmp_path / "runs.csv"
    )
    data = (
        "dataset=aps",
        f"dataset.path={RING}/logs",
        f"dataset.runs={tmp_path}/runs.csv",
        SMALL_RING[-1],
    )
    job = train(
        *data,
        "model=autoencoder",
        "model.epochs=2",
        "tune.trials=2",
        "metric=auroc_1min",
        plots=faults < 2,
    )
    assert note in job.tags["forewarn.notes"]
    assert job.metrics["test/reference_runs"] == 8
    assert job.tags["simulated"] == "True"


def test_the_autoencoder_reports_on_real_plant_logs_without_their_label(real_data, workspace):
    wells = real_data / "wells"
    data = ("dataset=custom_logs", f"dataset.path={wells}/logs", f"dataset.runs={wells}/runs.csv")
    data += ("dataset.ignore=[p-pdg]",)
    report = json.loads(command("inspect", "--json", *data))
    assert (report["shots"], report["disruptive"], report["tick"]) == (10, 4, 1)
    assert report["ignored"] == {
        "class": "bookkeeping",
        "P-PDG": "in dataset.ignore",
        "T-JUS-CKGL": "empty",
    }
    job = train(*data, "model=autoencoder", "model.epochs=3")
    assert job.metrics["all_faults/rms/fault_runs"] == 4
    assert "class" not in forewarn.load("models:/custom_logs/1").signals


def test_counts_and_naming_of_a_worked_example():
    ids, nan = np.array(["quiet", "noisy", "early", "caught"]), np.nan
    events, onsets = np.array([nan, nan, 12, 16]), np.array([nan, nan, 9, 13])
    slices = Episodes(ids, np.arange(5) * 4, events, np.arange(16.0), np.empty((16, 0)), (), onsets)
    risk = np.array([0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 1, 1, 0, 0, 1, 0.0])
    found = detections(slices, risk, record_highs(slices, risk), 0.5)
    assert [run.outcome for run in found] == ["quiet", "false alarm", "early", "detected"]
    counts = detection_counts(found)
    assert (counts["runs_detected"], counts["first_indication_min"]) == (1, 2 / 60)
    assert detection_counts(found, as_paper=True)["runs_detected"] == 2
    scores = np.tile([4, 3, 2, 1], (16, 1))
    named = naming(
        found, scores, ["S1A:Q1", "S1A:Q2", "S1B:H1", "S1B:Q1"], np.array(["S1B:Q1"] * 4)
    )
    assert named == {"sector_top1": 0, "sector_top3": 1, "magnet_top1": 0, "magnet_top3": 0}
