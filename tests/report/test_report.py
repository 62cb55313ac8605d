import contextlib
import csv
import html
import re
import shutil
from dataclasses import replace
from itertools import product
from types import SimpleNamespace
from unittest import mock

import pytest
import yaml
from matplotlib.figure import Figure
from support import ROOT, SMALL, SMALL_RING, command, train

from forewarn.errors import ForewarnError
from forewarn.learning.assessment.assess import RMST_EXAMPLES
from forewarn.report import study as report_study
from forewarn.report import tables as report_tables
from forewarn.report.page import Picture, Section, Table, write_page
from forewarn.report.study import comparisons
from forewarn.report.write import write_report
from forewarn.scoring.objective import Objective
from forewarn.tracking import registry, runs
from forewarn.tracking.store import open_store

HOSTILE = "=1+1<script>alert(1)</script>"


@pytest.fixture(scope="module")
def study(new_workspace):
    """A small partial study and its report, written after the data files are gone."""
    folder = new_workspace()
    with contextlib.chdir(folder):
        jobs = {
            "other split": train(SMALL, "model=cph", "split.seed=1"),
            "replaced": train(SMALL, "model=cph", "seed=1"),
            "cph": train(SMALL, "model=cph"),
            "magnetics": train(SMALL, "model=cph", "signals=magnetics"),
            "rf": train(SMALL, "model=rf", "metric=rmst"),
            "detector": train(*SMALL_RING, "model=autoencoder"),
        }
        client = open_store()
        client.log_text(jobs["detector"].run_id, "logged", "plots/heat_maps.png")
        client.set_registered_model_alias("cmod_sim", "best-10ms", jobs["rf"].version)
        with (
            contextlib.suppress(ValueError),
            runs.job_run(client, "cmod_sim", "dsm rmst", {registry.JOB: "key"}),
        ):
            raise ValueError(HOSTILE)
        shutil.rmtree("data")
        shutil.rmtree(".forewarn")

        drawn = []
        with mock.patch.object(Figure, "savefig", autospec=True) as savefig:
            savefig.side_effect = lambda figure, file, format: (
                drawn.append(figure),
                file.write(format.encode()),
            )
            command("report", "--out", "report.html")
    page = (folder / "report.html").read_text(encoding="utf-8")
    return SimpleNamespace(folder=folder, page=page, jobs=jobs, drawn=drawn)


def rows(study, name):
    with (study.folder / "report_files" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def figure(study, caption, ylabel):
    return next(
        it
        for it in study.drawn
        if it.get_suptitle().startswith(caption) and it.axes[0].get_ylabel() == ylabel
    )


def test_the_page_needs_no_other_file_and_its_links_lead_somewhere(study):
    assert {source[:5] for source in re.findall(r'src="([^"]*)', study.page)} == {"data:"}
    links = re.findall(r'href="(?!#|data:)([^"]*)', study.page)
    assert all((study.folder / link).is_file() for link in links)
    names = ["auroc", "auwtc", "diagnostics-cph", "rmst_traces", "rmst_error", "roc", "wtc"]
    assert {f"./report_files/cmod_sim-causal-{name}.pdf" for name in names} <= set(links)


def test_simulated_data_is_called_so_everywhere(study):
    assert study.page.count("Simulated data.") == study.page.count("<section") == 4
    assert {"(simulated data)" in it.get_suptitle() for it in study.drawn} == {True}
    tables = (study.folder / "report_files").glob("*.csv")
    assert {row["simulated"] for path in tables for row in rows(study, path.stem)} == {"True"}


def test_each_point_is_the_median_that_its_job_logged(study):
    for axes, time in zip(figure(study, "cmod_sim", "AUROC").axes, (10, 50, 100), strict=True):
        points = [line for line in axes.lines if line.get_marker() == "o"]
        ticks = [label.get_text() for label in axes.get_xticklabels()]
        assert {ticks[round(it.get_xdata()[0])]: it.get_ydata()[0] for it in points} == {
            name: study.jobs[name].metrics[f"test/auroc_{time}ms/median"] for name in ("rf", "cph")
        }
        assert {it.get_markerfacecolor() for it in points} == {"white"}  # they are untuned


def test_all_models_are_traced_on_the_same_four_test_shots(study):
    traces = [study.jobs[name].read_json(RMST_EXAMPLES) for name in ("rf", "cph")]
    shots = [[trace["shot"] for trace in own] for own in traces]
    assert shots[0] == shots[1]
    assert set(shots[0]) < set(study.jobs["rf"].read_json("data/split.json")["test"])
    assert [trace["disruptive"] for trace in traces[0]] == [True, True, False, False]
    grid = figure(study, "cmod_sim", "RMST (s)").axes
    assert [len(axes.lines) for axes in grid] == [3] * 4
    assert grid[0].lines[1].get_ydata().tolist() == traces[1][0]["rmst"]


def test_older_jobs_and_other_splits_are_listed_and_not_shown(study):
    version = {name: str(job.version) for name, job in study.jobs.items()}
    shown = {row["version"] for row in rows(study, "cmod_sim-causal-scores")}
    assert shown == {version[name] for name in ("cph", "magnetics", "rf")}
    assert {row["version"]: row["why"] for row in rows(study, "cmod_sim-causal-not_shown")} == {
        version["other split"]: "another split than the newest job's",
        version["replaced"]: f"version {version['cph']} is newer",
    }
    versions = [(row["split"], row["jobs_shown"]) for row in rows(study, "cmod_sim-data")]
    assert versions == [("hash, seed 0", "3"), ("hash, seed 1", "0")]


def test_protocols_and_data_versions_are_kept_apart(study):
    cph, rf, magnetics = (study.jobs[name] for name in ("cph", "rf", "magnetics"))
    paper = replace(rf, params=rf.params | {"protocol": "paper"})
    edited = replace(magnetics, tags=magnetics.tags | {"data.md5": "other"})
    causal, other = comparisons([cph, paper, edited])
    assert (causal.jobs, other.jobs) == ([cph], [paper])
    assert causal.not_shown == [(edited, "another data version than the newest job's")]


def test_validation_picks_and_test_scores_do_not(study):
    def job(metric, validation, test):
        cph = study.jobs["cph"]
        scores = {"val/auroc_10ms": validation, "test/auroc_10ms": test}
        return replace(cph, params=cph.params | {"metric": metric}, metrics=scores)

    lucky, sound = job("auwtc", 0.6, 0.99), job("rmst", 0.7, 0.5)
    for order in ([lucky, sound], [sound, lucky]):
        (comparison,) = comparisons([*order, job("rmst", 0.9, 1.0)])
        assert comparison.representatives(Objective("auroc", 0.01)) == [sound]
        assert comparison.representatives(Objective("auwtc")) == [lucky]
        assert [row["test"] for row in report_tables.leaders(comparison).rows] == [0.5]


def test_missing_jobs_are_listed(study):
    missing = {
        (row["study"], row["model"], metric, row["signals"])
        for row in rows(study, "cmod_sim-causal-missing")
        for metric in row["objectives"].split()
    }
    assert len(missing) == 25 + 15 - 2
    assert not missing & {("paper", "rf", "rmst", "all"), ("paper", "cph", "auroc_50ms", "all")}
    assert "d3d_sim, which has no jobs" in study.page


@pytest.mark.parametrize("name", report_study.STUDIES)
def test_the_studies_are_those_that_the_experiments_sweep(name):
    experiment = yaml.safe_load((ROOT / f"conf/experiment/{name}.yaml").read_bytes())
    swept = {"model": "dsm", "signals": "all"} | experiment["hydra"]["sweeper"]["params"]
    cells = product(*(swept[key].split(",") for key in ("model", "metric", "signals")))
    assert set(cells) == set(report_study.STUDIES[name])


def test_a_failed_job_is_listed_and_its_error_stays_text(study):
    (failed,) = rows(study, "cmod_sim-unfinished")
    assert (failed["job"], failed["error"]) == ("dsm rmst", f"'{HOSTILE}")
    assert "failed" in failed["why"]
    assert html.escape(HOSTILE) in study.page
    assert "<script" not in study.page


def test_an_alias_is_scored_at_its_own_warning_time(study):
    (alias,), metrics = rows(study, "cmod_sim-aliases"), study.jobs["rf"].metrics
    assert (alias["alias"], alias["warning"]) == ("best-10ms", "10 ms")
    assert float(alias["threshold"]) == metrics["threshold"]
    assert alias["true_positive_rate"].startswith(f"{metrics['test/tpr_10ms']:.1%} (")
    assert alias["false_positive_rate"].startswith(f"{metrics['test/fpr']:.1%} (")


def test_ring_counts_and_figures_are_the_logged_ones(study):
    found, job = rows(study, "aps_sim-causal-detectors-detections"), study.jobs["detector"]
    assert [row["fault_runs"] for row in found] == ["26"] * 2 + ["13"] * 4
    for row, name in product(found[2:], ("runs_detected", "fault_samples_flagged")):
        assert float(row[name]) == job.metrics[f"test/{row['error']}/{row['threshold']}/{name}"]
    copied = study.folder / "report_files/aps_sim-causal-detectors-v1-heat_maps.png"
    assert copied.read_text() == "logged"


def test_figures_render_as_png_and_pdf(study):
    with contextlib.chdir(study.folder):
        folder = write_report("aps_sim", study.folder / "new" / "ring.html")
    assert {path.read_bytes()[:4] for path in folder.glob("*.pdf")} == {b"%PDF"}
    page = (study.folder / "new/ring.html").read_text(encoding="utf-8")
    assert "base64,iVBOR" in page
    assert "cmod_sim" not in page


def test_a_new_report_removes_only_the_files_of_the_last(tmp_path):
    def write(item):
        section = Section("../a", "A", {"simulated": False}, items=[item])
        return write_page([section], [], tmp_path / "r.html")

    folder = write(Picture("old", "Old", "", b"png", b"pdf"))
    (folder / "mine.pdf").write_text("mine")
    write(Table("new", "New", "", [{"x": 1}]))
    assert {path.name for path in folder.glob("*.[pc][ds][fv]")} == {"mine.pdf", "..%2Fa-new.csv"}
    assert "Simulated" not in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("dataset", "out", "message"),
    [(None, "r.html", "no jobs"), ("typo", "r.html", "no runs of"), (None, "mlflow.db", "HTML")],
)
def test_mistakes_are_explained(workspace, dataset, out, message):
    with pytest.raises(ForewarnError, match=message):
        write_report(dataset, workspace / out)
    assert not list(workspace.glob("r*"))
