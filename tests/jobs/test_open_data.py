"""The public datasets, against a generated stand-in that is served on loopback."""

import hashlib
import io
import json
import shutil
import socket
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from support import command, train

import forewarn
from forewarn.jobs.datasets import located
from forewarn.settings.compose import compose

ZIP = "20ja072_fig4_data.zip"
FILES = {"cmod": "C_Mod_for_nn.mat", "d3d": "d3d_for_nn.mat", "east": "EAST_for_nn.mat"}
FITTED = ["beta_p", "kappa", "li", "lower_gap", "q95"]
SHARED = [*FITTED, "Greenwald_fraction", "ip_error_normalized", "n_equal_1_normalized", "v_loop"]
SIGNALS = {
    "cmod": [*SHARED, "Mirnov_norm_btor", "Te_peaking_ECE", "radiated_fraction", "z_error"],
    "d3d": [*SHARED, "radiated_fraction", "zcur", "not_known_to_us"],
    "east": [*SHARED, "rad_input_frac", "z_error"],
}
STEPS = {"cmod": 0.005, "d3d": 0.025, "east": 0.1}
SECONDS = {"cmod": 0.8, "d3d": 2.0, "east": 4.0}  # of a usual shot
FEW_SHOTS, THREE_ROWS = 60, ["1000", "1001"]


def stand_in(machine, shots=FEW_SHOTS):
    """White noise, with the set's row spacing, failed fits and three-row shots, in no order."""
    generator, step, frames = np.random.default_rng(0), STEPS[machine], []
    for shot in range(1000, 1000 + shots):
        end = 0.3 + SECONDS[machine] * generator.uniform(0.6, 1.2)
        time, disruptive = np.arange(0.3, end, step), shot % 2
        if disruptive and machine == "east":
            time = np.arange(0.3, end, 0.01)
        elif disruptive and machine == "d3d":
            time = np.append(time[time < end - 0.101], end - np.arange(50, -1, -1) * 0.002)
        time = time[-3:] if str(shot) in THREE_ROWS else time
        label = (end if disruptive else np.nan) - time
        frames.append(np.column_stack([np.full(len(time), shot), time, label]))
    frame = pd.DataFrame(np.concatenate(frames), columns=["shot", "time", "time_until_disrupt"])
    frame[SIGNALS[machine]] = generator.normal(5, 1, (len(frame), len(SIGNALS[machine])))
    frame.loc[generator.random(len(frame)) < 0.05, FITTED] = 0
    frame.loc[generator.random(len(frame)) < 0.05, "v_loop"] = 0  # a true reading
    if machine == "cmod":
        frame.loc[generator.random(len(frame)) < 0.3, "Te_peaking_ECE"] = np.nan
    return frame.sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def archive(request, tmp_path_factory):
    shots = getattr(request, "param", FEW_SHOTS)
    folder, asked = tmp_path_factory.mktemp("archive"), []
    with zipfile.ZipFile(folder / ZIP, "w") as packed:
        for machine, name in FILES.items():
            columns = {key: it.to_numpy()[:, None] for key, it in stand_in(machine, shots).items()}
            names = np.array(SIGNALS[machine], object)[:, None]
            savemat(content := io.BytesIO(), columns | {"signal_names": names})
            packed.writestr(f"20ja072_fig4_data/{name}", content.getvalue())

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sha256 = hashlib.sha256((folder / ZIP).read_bytes()).hexdigest()
        url = f"http://127.0.0.1:{server.server_port}/{ZIP}"
        yield SimpleNamespace(zip=folder / ZIP, url=url, sha256=sha256, asked=asked)
        server.shutdown()


@pytest.fixture
def settings(archive, empty_folder, tmp_path_factory):
    """Every call in this file takes these, so that none can reach the real archive."""
    archive.asked.clear()
    own = {"url": archive.url, "sha256": archive.sha256, "cache": tmp_path_factory.mktemp("cache")}
    return {f"dataset.archive.{key}": str(value) for key, value in own.items()}


def typed(settings):
    return [f"{key}='{value}'" for key, value in settings.items()]


def inspected(settings, *overrides):
    words = ("dataset=cmod_open", *typed(settings), *overrides)
    return json.loads(command("inspect", "--json", *words))


def test_a_failed_fit_is_missing_in_prediction_as_in_training(settings, archive):
    forewarn.fit(dataset="cmod_open", model="cph", trials=0, settings=settings).save("saved")
    with zipfile.ZipFile(archive.zip) as packed:
        raw = packed.extract(f"20ja072_fig4_data/{FILES['cmod']}")
    predictor, tidy = forewarn.load("saved"), stand_in("cmod")
    tidy[FITTED] = tidy[FITTED].replace(0, np.nan)
    pd.testing.assert_frame_equal(predictor.predict(raw), predictor.predict(tidy))
    assert set(predictor.chain.clocking.zero_is_missing) == {*FITTED, "greenwald_fraction"}


@pytest.mark.parametrize("archive", [600], indirect=True)
@pytest.mark.parametrize("machine", FILES)
def test_white_noise_scores_at_chance_and_python_writes_only_the_download(machine, settings):
    settings["model.slices"] = 10_000
    result = forewarn.fit(dataset=f"{machine}_open", model="hazard", trials=0, settings=settings)
    aurocs = [result.scores[f"test/auroc_{it}ms"] for it in (10, 50, 100)]
    assert 0.35 < min(aurocs) <= max(aurocs) < 0.65
    reads_ahead = {"v_loop"} if machine == "d3d" else set()
    assert set(result.signals) == {name.lower() for name in SIGNALS[machine]} - reads_ahead
    assert sorted(result.report["dropped"]) == THREE_ROWS
    assert result.report["leaks"]["cadence"]["leaks"] == ("no" if machine == "cmod" else "yes")
    assert not list(Path().iterdir())


def test_commands_download_once_and_read_a_failed_fit_as_missing(
    archive, settings, workspace, capsys
):
    report = inspected(settings)
    assert "100%" in capsys.readouterr().err
    assert report["coverage"]["q95"] == pytest.approx(0.95, abs=0.01)
    assert report["coverage"]["v_loop"] == 1
    job = train("dataset=cmod_open", "model=cph", "signals=efit", *typed(settings))
    assert archive.asked == [f"/{ZIP}"]
    same = forewarn.inspect(dataset="cmod_open", settings=settings)
    assert same["coverage"] == report["coverage"]
    frame = forewarn.inspect(stand_in("cmod"), dataset="cmod_open", settings=settings)
    assert frame["coverage"] == report["coverage"]

    # A run's data is found again, even after the workspace's copy is gone.
    shutil.rmtree("data")
    logged = compose(["dataset=cmod_open", f"dataset.path={job.tags['data.path']}"], settings)
    assert located(logged)[1].digest == job.tags["data.md5"]


@pytest.mark.parametrize(
    ("place", "path"),
    [
        (f"data/{ZIP}", None),
        ("data/C_Mod_for_nn.mat", None),
        ("data/20ja072_fig4_data/C_Mod_for_nn.mat", None),
        ("mine.zip", "mine.zip"),
        ("mine.mat", "mine.mat"),
        (f"dataverse/var/www/{ZIP}", "dataverse"),
    ],
)
def test_the_users_own_copy_needs_no_download(place, path, archive, settings):
    Path(place).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive.zip) as packed:
        table = packed.read("20ja072_fig4_data/C_Mod_for_nn.mat")
    Path(place).write_bytes(table if place.endswith(".mat") else archive.zip.read_bytes())
    coverage = inspected(settings, f"dataset.path={path or 'null'}")["coverage"]
    assert coverage["q95"] == pytest.approx(0.95, abs=0.01)
    assert forewarn.inspect(path, dataset="cmod_open", settings=settings)["coverage"] == coverage
    assert not archive.asked


def test_a_wrong_hash_is_refused_and_nothing_is_kept(archive, settings):
    settings["dataset.archive.sha256"] = "a" * 64
    with pytest.raises(SystemExit, match=r"The download failed: SHA256 hash.*dataset.path"):
        inspected(settings)
    assert not Path(settings["dataset.archive.cache"], ZIP).exists()
    with pytest.raises(SystemExit, match=f"is not the published {ZIP}"):
        inspected(settings, f"dataset.path={archive.zip}")
    assert not Path("data").exists()


def test_each_failure_to_get_the_data_names_the_remedy(archive, settings):
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}/{ZIP}"
        with pytest.raises(SystemExit, match=r"there is no network.*put it in data/"):
            inspected(settings | {"dataset.archive.url": nowhere})
    with pytest.raises(SystemExit, match="refused the download: 404"):
        inspected(settings | {"dataset.archive.url": f"{archive.url}.gone"})
    with pytest.raises(SystemExit, match=r"typo\.zip does not exist"):
        inspected(settings, "dataset.path=typo.zip")
    with pytest.raises(SystemExit, match="holds neither"):
        inspected(settings, "dataset.path=.")
