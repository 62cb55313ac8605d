"""Models that live outside Forewarn."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
from project.processes import training
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ROOT, command

import forewarn
from forewarn.settings.compose import compose
from forewarn.tracking.registry import jobs_of
from forewarn.tracking.store import open_store

OUTSIDE = ROOT / "tests/models/outside"


def test_an_installed_packages_model_goes_from_train_to_predict(table, workspace):
    shutil.copytree(OUTSIDE, "lab")
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target=site", "./lab"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    table.to_parquet("shots.parquet")

    def train(model):
        data = ("dataset=custom", "dataset.path=shots.parquet", "tune.trials=2")
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(workspace / "site")
            with training("--config-dir", "lab/conf", *data, f"model={model}") as job:
                return job.ends(0)

    assert "finished" in train("contrast")
    assert "already done" in train("contrast")
    with (workspace / "site/labmodels/__init__.py").open("a") as source:
        source.write("# Edited\n")
    assert "custom/2" in train("contrast")
    job = jobs_of(open_store(), "custom")[0]
    assert job.params["model"] == "contrast"
    assert job.params["average"] in ("mean", "median")

    # From here on the package is not on the path: what ships needs none of its code.
    assert "best-50ms goes to v1 (contrast)" in command("promote", "custom")
    command("export", "models:/custom@best-50ms", "exported")
    command("predict", "exported", "shots.parquet", "--out", "out.csv")
    alarms = pd.read_csv("out.csv").groupby("shot").alarm.any()
    assert alarms[1::2].all()
    assert alarms[::2].mean() < 0.3


@pytest.mark.parametrize("name", ["dropout_net", "extra_trees"])
def test_keys_of_any_type_are_tuned_and_tracked(name, table, workspace, monkeypatch):
    monkeypatch.syspath_prepend(OUTSIDE)
    monkeypatch.setattr("forewarn.learning.assessment.findings.Findings.plot", lambda *_: None)
    result = forewarn.fit(table, name, trials=2, config_dir=OUTSIDE / "conf", track=True)
    assert result.scores["test/auroc_50ms"] > 0.9
    (job,) = jobs_of(open_store(), "custom")
    assert {
        key: str(value) for key, value in result.trial.values.items()
    }.items() <= job.params.items()


def test_an_edit_to_a_models_file_counts_at_once(tmp_path):
    shutil.copytree(OUTSIDE / "conf", tmp_path, dirs_exist_ok=True)
    file = tmp_path / "model/extra_trees.yaml"
    whole = file.read_text()
    for slices in (700, 800):
        file.write_text(f"{whole}slices: {slices}\n")
        assert compose(["model=extra_trees"], config_dir=tmp_path).model.slices == slices


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "classifier",
    [
        ensemble.ExtraTreesClassifier(10),
        ensemble.GradientBoostingClassifier(n_estimators=10),
        ensemble.HistGradientBoostingClassifier(max_iter=10),
        ensemble.AdaBoostClassifier(n_estimators=5),
        linear_model.RidgeClassifier(),
        linear_model.SGDClassifier(),
        naive_bayes.GaussianNB(),
        neighbors.KNeighborsClassifier(),
        neural_network.MLPClassifier((8,), learning_rate_init=0.01, max_iter=20),
        svm.LinearSVC(),
        svm.SVC(),
        make_pipeline(StandardScaler(), linear_model.LogisticRegression()),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_a_scikit_learn_classifier_needs_no_code(classifier, table):
    before = repr(vars(classifier))
    result = forewarn.fit(table, classifier, trials=0, settings={"model.slices": 600})
    assert result.scores["test/auroc_50ms"] > 0.9
    assert result.scores["test/brier_100ms"] < result.scores["chance/brier_100ms"]
    assert repr(vars(classifier)) == before


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (linear_model.Ridge(), {}, "Ridge is not a classifier"),
        (svm.SVC(), {"model.colour": 1}, "colour"),
        (object(), {}, "is not a model"),
        ("extra_trees", {"model._target_": "nowhere.Model"}, "Cannot import the model nowhere"),
        ("extra_trees", {"model.depht": 3}, "depht"),
    ],
)
def test_a_mistake_in_a_model_is_named(model, settings, message, table):
    with pytest.raises(forewarn.ForewarnError, match=message):
        forewarn.fit(table, model, trials=0, settings=settings, config_dir=OUTSIDE / "conf")
