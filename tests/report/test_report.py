import base64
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
from matplotlib.text import Text
from support import ROOT, SMALL, SMALL_RING, command, train

from forewarn.errors import ForewarnError
from forewarn.learning.assessment.assess import RMST_EXAMPLES
from forewarn.protocol import PAPER
from forewarn.ranking.versions import read_version
from forewarn.report import study as report_study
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
            "cph": train(SMALL, "model=cph"),
            "no better": train(SMALL, "model=cph", "seed=1"),
            "magnetics": train(SMALL, "model=cph", "signals=magnetics"),
            "rf": train(SMALL, "model=rf", "metric=rmst"),
            "detector": train(*SMALL_RING, "model=autoencoder", "model.epochs=2"),
        }
        client = open_store()
        client.log_text(jobs["detector"].run_id, "logged", "plots/heat_maps.png")
        client.log_text(jobs["detector"].run_id, "missed", "plots/worst_misses.png")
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


def test_the_page_needs_no_other_file_even_for_its_downloads(study):
    assert {it[:5] for it in re.findall(r'(?:src|srcset|href)="([^"#]+)', study.page)} == {"data:"}
    links = dict(re.findall(r'download="([^"]*)" href="[^,]*,([^"]*)', study.page))
    for name, content in links.items():
        assert base64.b64decode(content) == (study.folder / "report_files" / name).read_bytes()
    names = ["auroc", "auwtc", "diagnostics-cph", "rmst_traces", "rmst_error", "roc", "wtc"]
    assert {f"cmod_sim-causal-{name}.pdf" for name in names} <= set(links)


def test_every_score_comes_before_what_is_missing(study):
    scores, _, missing = study.page.partition("<footer")
    for text in ("Missing from the studies", "of its 25 jobs", "has no jobs", "Failed, killed"):
        assert text in missing
        assert text not in scores


def test_the_baseline_and_chance_stand_beside_the_models(study):
    job, axes = study.jobs["cph"], figure(study, "cmod_sim", "AUROC").axes[1]
    levels = {line.get_linestyle(): line.get_ydata()[0] for line in axes.lines[::-1]}
    assert levels[":"] == job.metrics["chance/auroc_50ms"]
    drawn = [line.get_ydata()[0] for line in axes.lines if line.get_linestyle() == "--"]
    assert job.metrics["baseline/auroc_50ms"] in drawn
    legend = figure(study, "cmod_sim", "True-positive rate").axes[0].get_legend()
    assert "baseline" in legend.get_texts()[-1].get_text()
    assert {"baseline/auroc_50ms", "chance/auroc_50ms"} <= set(
        rows(study, "cmod_sim-causal-scores")[0]
    )


def test_what_a_leaders_run_noted_stands_above_its_scores(study):
    caveat = html.escape(study.jobs["rf"].tags["forewarn.caveats"])
    assert "and dropped" in caveat
    assert caveat in study.page.partition("<h2>cmod_sim")[2].partition("<table")[0]


def test_an_empty_column_is_only_in_the_csv(study):
    assert {row["fresh_runs"] for row in rows(study, "aps_sim-causal-detectors-detections")} == {""}
    assert "fresh runs" not in study.page
    assert "false alarms a week high" in study.page


def test_a_ring_page_speaks_of_runs_faults_and_minutes(study):
    sections = [it for it in study.page.split("<section")[1:] if "<h2>aps_sim" in it]
    text = re.sub(r"<[^>]*>", " ", "".join(sections).partition("<footer")[0])
    figures = [it for it in study.drawn if it.get_suptitle().startswith("aps_sim")]
    text += " ".join(label.get_text() for it in figures for label in it.findobj(Text))
    assert "AUWTC" in text
    assert not re.findall(r"(?i)shot|disrupt|\bstable|\bms\b|_ms", text)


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


def test_no_point_lies_outside_its_panel(study):
    points = [
        (axes.get_ylim(), line.get_ydata()[0])
        for drawn in study.drawn
        if drawn.axes[0].get_ylabel() == "AUROC"
        for axes in drawn.axes
        for line in axes.lines
        if line.get_marker() == "o"
    ]
    assert len(points) >= 6
    assert all(low <= value <= high for (low, high), value in points)


def test_all_models_are_traced_on_the_same_four_test_shots(study):
    traces = [study.jobs[name].read_json(RMST_EXAMPLES) for name in ("rf", "cph")]
    shots = [[trace["shot"] for trace in own] for own in traces]
    assert shots[0] == shots[1]
    assert set(shots[0]) < set(study.jobs["rf"].read_json("data/split.json")["test"])
    assert [trace["disruptive"] for trace in traces[0]] == [True, True, False, False]
    grid = figure(study, "cmod_sim", "RMST (s)").axes
    assert [len(axes.lines) for axes in grid] == [3] * 4
    assert grid[0].lines[1].get_ydata().tolist() == traces[1][0]["rmst"]


def test_lesser_jobs_and_other_splits_are_listed_and_not_shown(study):
    version = {name: str(job.version) for name, job in study.jobs.items()}
    shown = {row["version"] for row in rows(study, "cmod_sim-causal-scores")}
    assert shown == {version[name] for name in ("cph", "magnetics", "rf")}
    assert {row["version"]: row["why"] for row in rows(study, "cmod_sim-causal-not_shown")} == {
        version["other split"]: f"another split than version {version['rf']}'s",
        version["no better"]: f"version {version['cph']} is at least as good on validation",
    }
    versions = [(row["split"], row["jobs_shown"]) for row in rows(study, "cmod_sim-data")]
    assert versions == [("hash, seed 0", "3"), ("hash, seed 1", "0")]


def test_protocols_and_data_versions_are_kept_apart(study):
    cph, rf, magnetics = (read_version(study.jobs[name]) for name in ("cph", "rf", "magnetics"))
    paper = replace(rf, config=replace(rf.config, protocol=PAPER))
    edited = replace(magnetics.job, tags=magnetics.job.tags | {"data.md5": "other"})
    causal, other = comparisons([cph, paper, replace(magnetics, job=edited)])
    assert (causal.versions, other.versions) == ([cph], [paper])
    assert causal.not_shown == [(edited, "another data version than version 2's")]


def test_validation_picks_and_test_scores_do_not(study):
    def version(number, metric, validation, test):
        cph = read_version(study.jobs["cph"])
        scores = {"val/auroc_10ms": validation, "test/auroc_10ms": test}
        params = cph.job.params | {"metric": metric}
        return replace(cph, job=replace(cph.job, version=number, params=params, metrics=scores))

    lucky, sound = version(1, "auwtc", 0.6, 0.99), version(2, "rmst", 0.7, 0.5)
    for order in ([lucky, sound], [sound, lucky]):
        (comparison,) = comparisons(order)
        assert comparison.representatives(Objective("auroc", 0.01)) == [sound.job]
        assert comparison.representatives(Objective("auwtc")) == [lucky.job]
    lucky, sound = version(1, "auroc_10ms", 0.6, 0.99), version(2, "auroc_10ms", 0.7, 0.5)
    for order in ([lucky, sound], [sound, lucky]):
        assert comparisons(order)[0].versions == [sound]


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
    assert "What v1 (autoencoder) gets most wrong" in study.page


@pytest.fixture(scope="module")
def rendered(study, tmp_path_factory):
    """The ring's page with its figures really drawn, and its folder."""
    page = tmp_path_factory.mktemp("rendered") / "new/ring.html"
    with contextlib.chdir(study.folder):
        return page, write_report("aps_sim", page)


def test_figures_render_as_png_and_pdf(rendered):
    page, folder = rendered[0].read_text(encoding="utf-8"), rendered[1]
    assert {path.read_bytes()[:4] for path in folder.glob("*.pdf")} == {b"%PDF"}
    assert "base64,iVBOR" in page
    assert "cmod_sim" not in page


def test_a_phone_shows_every_figure_large_enough_to_read(browser, rendered, tmp_path):
    shutil.copy(rendered[0], mailed := tmp_path / "mailed.html")
    page = browser.new_page(viewport={"width": 375, "height": 800}, offline=True)
    page.goto(mailed.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    shrinking = "it => it.getBoundingClientRect().width / it.naturalWidth"
    scales = [it.evaluate(shrinking) for it in page.locator("source + img").all()]
    with page.expect_download() as download:
        page.get_by_role("link", name="PDF").first.click()
    assert download.value.path().read_bytes().startswith(b"%PDF")
    # The smallest text is 8 points, and a figure has 150 pixels an inch.
    assert len(scales) >= 4
    assert min(scales) * 8 * 150 / 72 >= 9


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
