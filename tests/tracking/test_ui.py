"""`forewarn ui`: whom it serves, and what they see of real jobs."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import urlsplit

import pytest
import requests
from generated import precursor_shots
from playwright.sync_api import expect
from support import train

from forewarn.errors import ForewarnError
from forewarn.plots.style import StyledFigure
from forewarn.tracking.ui import serve_ui

NOBODY = 65534
EXPERIMENT = "/api/2.0/mlflow/experiments/get?experiment_id=1"
DATA = ("dataset=custom", "dataset.path=shots.parquet")
COLUMNS = ("params.`model`", "params.`metric`", "tags.`version`", "metrics.`val/auroc_50ms`")
NO_SOCKET_TABLE = "from forewarn.tracking import ui_guard; ui_guard.SOCKET_TABLES.clear()"
# Reports on stderr any other host that the server looks up or connects to.
SERVE = """
import sys
from forewarn.cli.main import main
def report(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo") and "127.0.0.1" not in str(arguments):
        print(event, arguments, file=sys.stderr)
sys.addaudithook(report)
sys.argv[1:] = "ui", "--port", "0"
main()
"""


@contextmanager
def running_ui(folder, preamble, stop):
    """Yields the printed link, and checks that `stop` ends the server without a trace."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW_", "PYTEST_"))}
    with subprocess.Popen(
        [sys.executable, "-c", preamble + SERVE],
        cwd=folder,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as server:
        try:
            first_line = server.stdout.readline()
            assert first_line, server.stderr.read()
            yield re.search(r"http\S+", first_line)[0]
            server.send_signal(stop)
            assert server.communicate(timeout=30)[1] == ""
            assert server.returncode == 0
            with pytest.raises(ProcessLookupError):
                os.killpg(server.pid, 0)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def study(new_workspace):
    """The better job is the older, so that the UI's own order would put it last."""
    captions, save = {}, StyledFigure.savefig

    def savefig(figure, path, **_):
        captions[path.parent.name == "plots", path.stem] = figure.get_suptitle()
        # Only what the browser opens is worth rendering.
        save(figure, path, dpi=20) if path.stem == "roc" else path.touch()

    with (
        chdir(folder := new_workspace()),
        mock.patch.object(StyledFigure, "savefig", savefig),
    ):
        precursor_shots(shots=100).to_parquet("shots.parquet")
        jobs = [
            train(*DATA, "model=cph", plots=True),
            train(*DATA, "model=threshold", "dataset.signals=[a]", plots=True),
        ]
    return SimpleNamespace(folder=folder, jobs=jobs, captions=captions)


@pytest.fixture(scope="module")
def link(study):
    with running_ui(study.folder, "", signal.SIGTERM) as printed:
        yield printed


def root_of(link):
    return f"http://{urlsplit(link).netloc}"


def session():
    client = requests.Session()
    client.trust_env = False  # no proxy
    return client


def status(link, path, method="GET", **headers):
    with session() as client:
        return client.request(method, root_of(link) + path, headers=headers).status_code


def test_the_owner_is_served_on_loopback(link):
    assert urlsplit(link).hostname == "127.0.0.1"
    assert status(link, EXPERIMENT) == 200
    assert status(link, EXPERIMENT, Host="localhost:8000", Origin="http://localhost:8000") == 200


@pytest.mark.parametrize(
    ("method", "route"), [("GET", "config"), ("PUT", "config"), ("POST", "message")]
)
def test_the_assistant_is_off_even_for_the_owner(link, method, route):
    assert status(link, f"/ajax-api/3.0/mlflow/assistant/{route}", method) == 403


@pytest.mark.parametrize("header", [{"Origin": "http://localhost:1"}, {"Host": "example.org"}])
def test_other_pages_in_the_owners_browser_are_refused(link, header):
    assert status(link, "/", **header) == status(link, EXPERIMENT, **header) == 403


@pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="only root can connect as another user"
)
def test_another_user_is_refused_even_naming_the_owners_socket(link):
    server = ("127.0.0.1", urlsplit(link).port)
    os.seteuid(NOBODY)
    try:
        stranger = socket.socket()
    finally:
        os.seteuid(0)
    with stranger, socket.create_connection(server) as owner:
        stranger.connect(server)
        forwarded = f"X-Forwarded-For: 127.0.0.1:{owner.getsockname()[1]}"
        request = f"GET {EXPERIMENT} HTTP/1.1\r\nHost: localhost\r\n{forwarded}\r\n\r\n".encode()
        for client, expected in (stranger, b"403"), (owner, b"200"):
            client.sendall(request)
            assert client.recv(4096).split()[1] == expected


def test_without_a_socket_table_only_the_link_opens_it(study):
    with running_ui(study.folder, NO_SOCKET_TABLE, signal.SIGINT) as link, session() as browser:
        assert status(link, "/") == status(link, EXPERIMENT) == status(link, "/?token=é") == 403
        assert browser.get(link).status_code == 200
        assert browser.get(root_of(link) + EXPERIMENT).status_code == 200


def test_a_port_that_cannot_be_had_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port, reason in (taken.getsockname()[1], "in use"), (70000, "65535"):
            with pytest.raises(ForewarnError, match=f"port {port}.*{reason}.*--port"):
                serve_ui("sqlite:///unused.db", None, port)


def test_a_server_is_linked_to_without_its_password(capsys):
    serve_ui("https://me:secret@mlflow.example.org/", "7", 0)
    assert " https://mlflow.example.org/#/experiments/7/runs?" in capsys.readouterr().out


def test_a_version_shows_its_scores_before_any_promotion(study):
    job = study.jobs[0]
    tags = job.client.get_model_version("custom", "1").tags
    for name in ("val/auroc_50ms", "test/auroc_50ms", "test/fpr", "test/tpr_50ms"):
        assert float(tags[name]) == pytest.approx(job.metrics[name], abs=1e-3)


def test_the_compared_plots_name_their_model_and_version(study):
    job = study.jobs[1]
    for name in ("roc", "wtc", "bootstrap"):
        assert Path(job.artifacts, f"{name}.png").exists()
        assert study.captions[False, name].startswith("threshold v2, for auroc_50ms")
    assert Path(job.artifacts, "plots/worst_misses.png").exists()


def test_a_browser_opens_on_scores_best_first_and_asks_no_other_host(browser, study, link):
    page = browser.new_page(viewport={"width": 1700, "height": 1000})
    asked, console = [], []
    page.on("console", lambda message: console.append(message.text))
    page.context.on("request", lambda request: asked.append(request.url))

    page.goto(root_of(link), timeout=90_000)  # which leads on to the printed link
    assert page.url.startswith(link.partition("?")[0])
    for place, job in enumerate(study.jobs):
        # The grid places its cells by style, in no fixed order in the page.
        model, metric, version, score = cells = [
            page.locator(f'[row-index="{place}"] [col-id="{column}"]') for column in COLUMNS
        ]
        expect(model).to_have_text(job.params["model"])
        expect(metric).to_have_text("auroc_50ms")
        expect(version).to_have_text(str(job.version))
        assert float(score.inner_text()) == pytest.approx(job.metrics["val/auroc_50ms"], abs=1e-2)
        assert max(cell.bounding_box()["x"] for cell in cells) < 1500
        name = job.tags["mlflow.runName"]
        page.get_by_role("row").filter(has_text=name).get_by_label("row selection").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
    page.get_by_text("roc.png").click()
    expect(page.get_by_alt_text("roc.png")).to_have_count(2)
    expect(page.get_by_text("Welcome to MLflow Assistant")).to_be_hidden()

    run = page.locator("a[href*='/runs/']").first.get_attribute("href")
    page.goto("about:blank")
    page.goto(f"{root_of(link)}/{run}/artifacts")
    page.get_by_text("config.yaml").click()
    expect(page.get_by_text("required_tpr")).to_be_visible()
    assert {urlsplit(url).hostname for url in asked if url.startswith("http")} == {"127.0.0.1"}
    assert not [line for line in console if "Content Security Policy" in line]
