"""Each command and the Python API, start to finish, on small and large inputs.

The real C-Mod shots are included where FOREWARN_TEST_DATA names their folder.
"""

import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet
from common import FOREWARN, measured, options, show, workspace

from forewarn.scoring.records import Records
from forewarn.simulate.tokamak import simulate_tokamak
from forewarn.tracking import registry, runs
from forewarn.tracking.store import open_store

API = (
    "import sys, pandas, forewarn; path = sys.argv[1]; "
    "read = pandas.read_csv if path.endswith('csv') else pandas.read_parquet; "
    "forewarn.load('exported').predict(read(path))"
)


def cell(*command, **options):
    seconds, peak = measured(*command, **options)
    return f"{seconds:.1f} s, {peak:.1f} GB"


def write_both(table, stem):
    pyarrow.csv.write_csv(table, f"{stem}.csv")
    pyarrow.parquet.write_table(table, f"{stem}.parquet")
    return [f"{stem}.csv", f"{stem}.parquet"]


def shot_commands(path, name):
    data = ("dataset=cmod", f"dataset.path={path}", f"dataset.name={name}")
    row = {"input": Path(path).name, "inspect": cell(FOREWARN, "inspect", *data)}
    row["train"] = cell(FOREWARN, "train", *data, "tune.trials=0")
    measured(FOREWARN, "export", f"models:/{name}/1", "exported")
    out = f"risk{Path(path).suffix}"
    row["predict"] = cell(FOREWARN, "predict", "exported", path, "--out", out)
    row["Python predict"] = cell(sys.executable, "-c", API, path)
    # Any column serves as a risk for timing, and the time has no gaps.
    scored = f"scored{Path(path).suffix}"
    read = pyarrow.csv.read_csv if out.endswith("csv") else pyarrow.parquet.read_table
    write = pyarrow.csv.write_csv if out.endswith("csv") else pyarrow.parquet.write_table
    table = read(path).select(["shot", "time", "time_until_disrupt"])
    labels = pyarrow.array(table["time_until_disrupt"].to_numpy(), from_pandas=True)
    write(
        table.set_column(2, "time_until_disrupt", labels).append_column("risk", table["time"]),
        scored,
    )
    return row | {"score": cell(FOREWARN, "score", scored)}


def ring_commands(name, *size):
    data = ("dataset=aps_sim", f"dataset.name={name}", "dataset.seed=7", *size)
    measured(FOREWARN, "simulate", "aps_sim", *data[1:])
    row = {"input": name, "inspect": cell(FOREWARN, "inspect", *data)}
    row["train"] = cell(FOREWARN, "train", *data, "model=autoencoder", "tune.trials=0")
    measured(FOREWARN, "export", f"models:/{name}/1", "exported")
    folder = max(Path("data").iterdir(), key=lambda path: path.stat().st_mtime)
    logs = (folder / "logs", "--runs", folder / "runs.csv", "--out", "risk.csv")
    return row | {"predict": cell(FOREWARN, "predict", "exported", *logs)}


def copy_version(dataset, copies):
    """Further versions with the first one's settings and artifacts, and risks of their own."""
    client, generator = open_store(), np.random.default_rng(0)
    job = registry.jobs_of(client, dataset)[0]
    records = Records.load(Path(job.artifacts, "records/val.npz"))
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            job.artifacts, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.png")
        )
        for _ in range(copies):
            risk = records.risk * generator.lognormal(0, 0.3, len(records.ids))[records.shot]
            distinct, level = np.unique(risk, return_inverse=True)
            varied = replace(records, risk=risk, level=level + 1, thresholds=len(distinct) + 2)
            varied.save(Path(folder, "records/val.npz"))
            with runs.job_run(client, dataset, job.tags["mlflow.runName"], job.tags) as run:
                run.log(job.params, job.metrics)
                run.log_folder(Path(folder))
                registry.register(run, dataset, job.version_tags, "")


if __name__ == "__main__":
    with workspace(options(__doc__).parse_args().workspace):
        open_store(create=True)
        inputs = {}
        if real := os.environ.get("FOREWARN_TEST_DATA"):
            table = pyarrow.csv.read_csv(Path(real, "cmod/cmod_100_shots.csv"))
            inputs |= dict(zip(("real_a", "real_b"), write_both(table, "real100"), strict=True))
        for name, shots in (("one", 5682), ("ten", 56820)):
            files = write_both(simulate_tokamak("cmod", shots, seed=7), f"simulated{shots}")
            inputs |= {f"{name}_a": files[0], f"{name}_b": files[1]}
        rows = [shot_commands(path, name) for name, path in inputs.items()]
        rows += [ring_commands("ring_4_sectors", "dataset.sectors=4"), ring_commands("ring")]
        show("Commands; train is untuned, on the data that inspect prepared", rows)

        copy_version("one_b", 299)
        others = {
            "forewarn --help": cell(FOREWARN, "--help"),
            "forewarn train --help": cell(FOREWARN, "train", "--help"),
            "a mistyped option": cell(FOREWARN, "promote", "x", "--dri-run", may_fail=True),
            "a mistyped key": cell(FOREWARN, "train", "tune.trails=3", may_fail=True),
            "promote, 300 versions": cell(FOREWARN, "promote", "one_b"),
            "promote again": cell(FOREWARN, "promote", "one_b"),
            "leaderboard, 300 versions": cell(FOREWARN, "leaderboard", "one_b"),
            "export": cell(FOREWARN, "export", "models:/one_b@best-10ms", "exported"),
            "evaluate": cell(FOREWARN, "evaluate", "exported", inputs["one_b"]),
        }
        show("Others", [{"command": name, "cost": cost} for name, cost in others.items()])
