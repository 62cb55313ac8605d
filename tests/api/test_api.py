import json
import tempfile
from pathlib import Path

import hydra
import numpy as np
import pandas as pd
import pytest
from support import ROOT, command, train

import forewarn
from forewarn.learning.assessment.findings import Findings
from forewarn.tracking.registry import jobs_of
from forewarn.tracking.store import open_store


@pytest.fixture(scope="module")
def result(table):
    return forewarn.fit(table, "dsm", trials=0, settings={"model.width": np.int64(16)})


@pytest.mark.parametrize(("model", "trials"), [("dsm", 7), ("km", 0)])
def test_fit_on_a_frame_gives_the_commands_scores(model, trials, table, workspace):
    table.to_csv("shots.csv", index=False)
    settings = {"alarm.false_positive_rate": 0.2, "split": "chronological", "model.slices": 900}
    settings |= {"model.epochs": 8} if model == "dsm" else {}
    data = ("dataset=custom", "dataset.path=shots.csv", f"model={model}", "metric=auwtc")
    job = train(*data, f"tune.trials={trials}", *(f"{k}={v}" for k, v in settings.items()))
    result = forewarn.fit(table, model, metric="auwtc", trials=trials, settings=settings)
    logged = {k: v for k, v in job.metrics.items() if not k.startswith(("loss/", "fit_seconds"))}
    assert result.scores == logged == forewarn.load("models:/custom/1").scores


def test_nothing_is_written_unless_asked(table, empty_folder, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(empty_folder))
    forewarn.inspect(table)
    fitted = forewarn.fit(table, "cph", trials=2)
    fitted._repr_html_()
    simulated = forewarn.fit(
        None, "cph", dataset="cmod_sim", trials=0, settings={"dataset.shots": 50}
    )
    assert "simulated data" in repr(simulated)
    assert not [path for path in empty_folder.rglob("*") if path.is_file()]


def test_survival_falls_from_one_and_gives_the_risk(result, table):
    curves, predicted = result.survival(table, times=[0, 0.05, "100ms"]), result.predict(table)
    assert list(curves) == ["shot", "time", 0, 0.05, "100ms"]
    pd.testing.assert_frame_equal(
        curves[["shot", "time"]], predicted[["shot", "time"]], check_column_type=False
    )
    assert (curves[0] == 1).all()
    assert (curves[0.05] >= curves["100ms"]).all()
    np.testing.assert_allclose(1 - curves["100ms"], predicted.risk, atol=1e-9)
    with pytest.raises(forewarn.ForewarnError, match="not a duration"):
        result.survival(table, [-1])
    with pytest.raises(forewarn.ForewarnError, match="no survival function"):
        forewarn.fit(table, "autoencoder", trials=0, settings={"model.epochs": 1}).survival(
            table, [1]
        )


def test_save_writes_what_export_writes(result, table, empty_folder):
    result.save("saved")
    command("export", "saved", "exported")
    for name in ("predictor.json", "network.onnx", "replay.csv"):
        assert Path("saved", name).read_bytes() == Path("exported", name).read_bytes()
    loaded = forewarn.load("saved")
    assert loaded.scores == result.scores
    assert loaded.predict(table).equals(result.predict(table))


def test_a_tracked_fit_is_registered_once_and_can_be_promoted(table, workspace, monkeypatch):
    monkeypatch.setattr(Findings, "plot", lambda *_: None)
    first, again = (forewarn.fit(table, "cph", trials=0, track=True) for _ in range(2))
    (job,) = jobs_of(open_store(), "custom")
    assert first.about == again.about
    assert (first.about["run_id"], first.threshold) == (job.run_id, job.metrics["threshold"])
    assert "best-50ms goes to v1" in command("promote", "custom", "split.seed=0")


def test_results_show_themselves_with_users_text_as_text(result, table):
    assert "auroc_50ms" in repr(result)
    assert result._repr_html_().count("data:image/png") == 3
    assert all(figure._repr_png_().startswith(b"\x89PNG") for figure in result.figures.values())
    inspection = forewarn.inspect(table.rename(columns={"a": "<b>"}))
    assert "&lt;b&gt;" in inspection._repr_html_()
    assert len(inspection.plot().axes) == 4


def test_inspect_and_score_give_what_the_commands_print(table, empty_folder):
    table.to_csv("shots.csv", index=False)
    printed = json.loads(command("inspect", "--json", "dataset=custom", "dataset.path=shots.csv"))
    assert forewarn.inspect("shots.csv") == printed
    assert forewarn.inspect(table) == printed | {"path": None, "digest": None}
    risks = ROOT / "tests/scoring/alarm_cases/ties.csv"
    printed = json.loads(command("score", risks, "--json", "--warning-time", "20ms"))
    assert forewarn.score(pd.read_csv(risks), warning_times=["20ms"]) == printed
    assert forewarn.score(risks).figures["roc"].axes


def test_it_works_inside_a_users_own_hydra_program(table, tmp_path):
    (tmp_path / "mine.yaml").write_text("answer: 42")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert forewarn.inspect(table)["shots"] == 100
        assert hydra.compose("mine").answer == 42


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"alarm.false_postive_rate": 0.1}}, "Did you mean alarm.false_positive_rate"),
        ({"settings": {"alarm.false_positive_rate": 2}}, "is 2, and should be less"),
        ({"settings": {"alarm.rule": "semi_supervised"}}, "is for detectors on logs"),
        ({"settings": {"model.width": "wide"}}, "model.width is 'wide'"),
        ({"model": "forest"}, "Choose one of"),
        ({"model": "autoencoder", "metric": "rmst"}, "no survival function"),
        ({"trials": -1}, "tune.trials is -1"),
        ({"data": [1, 2]}, "DataFrame or a path"),
        ({"data": None}, "needs dataset.path"),
    ],
)
def test_a_mistake_is_named(arguments, message, table):
    with pytest.raises(forewarn.ForewarnError, match=message):
        forewarn.fit(**{"data": table, **arguments})
