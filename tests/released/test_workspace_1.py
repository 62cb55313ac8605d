"""A workspace that commit bae30f8 made from simulated data. Never regenerate it.

`cmod_sim` has versions 1 to 4 (cph, km, a tuned dsm, and cph under protocol=paper), and `aps_sim`
1 and 2 (autoencoder, supply). `expected/` holds what that release printed and predicted. The data
files and most plots are left out for their size.
"""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import SMALL, command, train

import forewarn
from forewarn.tracking.aliases import read_aliases
from forewarn.tracking.registry import aliases_of
from forewarn.tracking.store import open_store

RING = ("dataset=aps_sim", "dataset.sectors=1", "dataset.minutes=4", "dataset.fault_margin=8")

pytestmark = pytest.mark.usefixtures("released_workspace")


def test_it_lists_the_scores_that_it_listed():
    def scores(rows):
        return {
            (row["dataset"], row["version"], row["score"], part): row[part]
            for row in rows
            for part in ("validation", "test", "test_q25")
        }

    expected = scores(json.loads(Path("expected/leaderboard.json").read_text()))
    assert scores(json.loads(command("leaderboard", "--json"))) == pytest.approx(expected)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_its_shot_versions_predict_what_they_predicted(version):
    expected = pd.read_parquet(f"expected/cmod_sim-{version}.parquet")
    found = forewarn.load(f"models:/cmod_sim/{version}").predict("expected/shots.parquet")
    pd.testing.assert_frame_equal(found[list(expected)], expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", ["cmod_sim-2", "cmod_sim-3", "aps_sim-1", "aps_sim-2"])
def test_its_versions_stream_what_they_streamed_also_once_exported(name):
    command("export", f"models:/{name.replace('-', '/')}", "exported")
    replay, predictor = pd.read_csv(f"expected/{name}-replay.csv"), forewarn.load("exported")
    stream = predictor.stream()
    samples = zip(replay.time, replay[predictor.signals].to_numpy(), strict=True)
    risks = [stream.step(*sample).risk for sample in samples]
    np.testing.assert_allclose(risks, replay.out_risk, rtol=1e-5, atol=1e-5)


def test_mlflow_loads_its_versions():
    import mlflow.pyfunc

    source = open_store().get_model_version("cmod_sim", "3").source
    found = mlflow.pyfunc.load_model(source).predict(pd.read_parquet("expected/shots.parquet"))
    expected = pd.read_parquet("expected/cmod_sim-3.parquet")
    np.testing.assert_allclose(found.risk, expected.risk, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("dataset", "alias", "history"),
    [("cmod_sim", "best-50ms", [2, 1, 2, 3]), ("aps_sim", "best-1min", [2, 1, 2])],
)
def test_its_aliases_roll_back_through_their_history(dataset, alias, history):
    assert read_aliases(open_store(), dataset).history(alias) == history
    command("promote", dataset, "--alias", alias, "--rollback")
    assert aliases_of(open_store(), dataset)[alias] == history[-2]


def test_its_versions_compete_with_new_ones_and_are_reported():
    train(SMALL, "model=cph")
    train(*RING, "model=autoencoder", "model.epochs=2")
    assert "4 versions on 40 validation shots" in command("promote", "cmod_sim")
    assert "3 versions" in command("promote", "aps_sim")
    with mock.patch.object(Figure, "savefig") as saved:  # built from the old files, not rendered
        command("report", "--out", "report.html")
    assert saved.called
    scores = pd.read_csv("report_files/cmod_sim-paper-scores.csv")
    assert scores.version.tolist() == [4]
    assert "best-50ms" in Path("report.html").read_text(encoding="utf-8")
