"""This checkout against another, such as the last release, in turns and on simulated shots.

Make the other with `git worktree add ../forewarn-0.1.0 bae30f8`. Both use this environment,
so install what else the other needs: for 0.1.0, `pip install duckdb`.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path

from common import measured, options, show, timed, workspace

HERE = Path(__file__).resolve().parents[1]
FOREWARN = (sys.executable, "-c", "from forewarn.cli.main import main; main()")
DATA = ("dataset.seed=11",)  # a campaign that shaped nothing

# Both releases can run it.
IN_PROCESS = """
import json, time, numpy as np, pandas as pd, forewarn
from forewarn.predictor import batch

table, found = pd.read_parquet("data/cmod_sim-seed11.parquet"), {}
hazard = forewarn.load("hazard")
slices_of = getattr(batch, "unlabelled_slices", None) or batch.read_slices
chain, times = hazard.chain, []
slices = slices_of(chain.clocking, table, batch.Layout(), None)
for _ in range(3):
    started = time.perf_counter()
    state = chain.state(slices)
    chain.risk(slices, state), chain.rmst(state)
    times.append(time.perf_counter() - started)
found["hazard's risk and RMST, 5,682 shots"] = min(times)
for name in ("dsm", "hazard"):
    predictor, times = forewarn.load(name), []
    for _, shot in table[table.shot < table.shot.min() + 300].groupby("shot"):
        stream, latest = predictor.stream(), None
        for now, sample in zip(shot.time.tolist(), shot[predictor.signals].to_numpy()):
            started = time.perf_counter()
            step = stream.step(now, sample)
            if step.armed and step.time != latest:
                times.append(time.perf_counter() - started)
            latest = step.time
    found[f"a step of {name}, µs"] = 1e6 * np.median(times)
print(json.dumps(found))
"""


def newest(metric):
    """Of the last job. Its trials' runs start later, and have no test scores."""
    query = """SELECT value FROM latest_metrics JOIN runs USING (run_uuid) WHERE key = ? AND
        run_uuid IN (SELECT run_uuid FROM latest_metrics WHERE key = 'test/fpr')
        ORDER BY start_time DESC"""
    with closing(sqlite3.connect("mlflow.db")) as connection:
        return connection.execute(query, [metric]).fetchone()[0]


def seconds(*arguments):
    return measured(*FOREWARN, *arguments)[0]


def demo(checkout):
    recipe = (checkout / "Makefile").read_text().partition("\ndemo:")[2].partition("\n\n")[0]
    lines = re.findall(r"\$\(BIN\)/(?:python |forewarn )(.*)", recipe)[:3]
    yield "make demo", sum(seconds(*it.replace("train.py", "train").split()) for it in lines)
    yield "its dcph's validation AUWTC, ms", newest("val/auwtc_ms")
    yield "leaderboard", seconds("leaderboard", "cmod_sim")


def jobs(checkout):
    seconds("simulate", "cmod_sim", *DATA)
    yield "inspect", seconds("inspect", *DATA)
    seconds("train", *DATA, "tune.trials=0", "seed=1")  # makes the store
    whole = seconds("train", *DATA, "tune.trials=0")
    yield "an untuned dsm job", whole
    yield "the same, outside its fit", whole - newest("fit_seconds")
    yield "a 20-trial hazard job", seconds("train", *DATA, "model=hazard")
    for name in ("val/auroc_50ms", "test/auroc_50ms", "test/auwtc_ms"):
        yield f"its {name}", newest(name)
    seconds("promote", "cmod_sim", "--alias", "best-50ms", "--version", "2")
    for version, name in ((2, "dsm"), (3, "hazard")):
        seconds("export", f"models:/cmod_sim/{version}", name)
    seconds("simulate", "cmod_sim", "dataset.shots=20")
    files = ("data/cmod_sim-shots20.parquet", "--out", "risks.csv")
    yield "predict through an alias", seconds("predict", "models:/cmod_sim@best-50ms", *files)
    printed = subprocess.run([sys.executable, "-c", IN_PROCESS], capture_output=True, check=True)
    yield from json.loads(printed.stdout).items()


def repro(checkout):
    subprocess.run(["git", "clone", "--quiet", checkout, "."], check=True)
    Path(".venv").symlink_to(sys.prefix)
    os.environ["DVC_NO_ANALYTICS"] = "1"
    models = ("rf", "km", "cph", "dcph", "dsm", "hazard")  # those that both releases have
    stages = [f"train_cmod_sim@{it}" for it in models]
    yield "dvc repro, six C-Mod models", measured(".venv/bin/dvc", "repro", *stages)[0]
    scores = [json.loads(Path(f"metrics/cmod_sim/{it}.json").read_text()) for it in models]
    for name in ("val/auroc_50ms", "test/auroc_50ms"):
        yield f"their mean {name}", sum(it[name] for it in scores) / len(scores)


def warm_fit():
    import forewarn
    from forewarn.simulate.tokamak import simulate_tokamak

    table = simulate_tokamak("cmod", seed=11).to_pandas()
    for _ in range(2):
        whole, result = timed(lambda: forewarn.fit(table, "dsm", dataset="cmod", trials=0))
    own = result.trial.outcome.fit_seconds
    print(f"forewarn.fit takes {whole:.1f} s, around a fit of {own:.1f} s")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("--only", choices=("demo", "jobs", "repro"))
    arguments = parser.parse_args()
    checkouts, rows = {"other": arguments.other.resolve(), "this": HERE}, {}
    with workspace(arguments.workspace):
        for part in (it for it in (jobs, demo, repro) if arguments.only in (None, it.__name__)):
            for side, checkout in checkouts.items():
                os.environ["PYTHONPATH"] = str(checkout / "src")
                (folder := Path(f"{side}-{part.__name__}")).mkdir()
                with chdir(folder):
                    for name, value in part(checkout):
                        rows.setdefault(name, {"seconds, unless named": name})[side] = value
        show("On all cores", [it | {"ratio": it["this"] / it["other"]} for it in rows.values()])
        warm_fit()
