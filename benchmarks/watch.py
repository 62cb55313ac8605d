"""`forewarn watch` on simulated rings: its share of a core live, and its memory over a week."""

import os
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from common import FOREWARN, measured, options, show, workspace

import forewarn
from forewarn.simulate.ring import write_ring

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from ioc import Ioc, loopback_settings

DAY = 86_400


def trained(name, sectors, model):
    """The model's folder, and the rows of a further normal run."""
    if not Path(name).exists():
        write_ring(Path(name), reference_runs=6, fault_runs=0, sectors=sectors, minutes=10)
    if not (folder := Path(f"{name}-{model}")).exists():
        dataset = "custom_logs" if model == "departure" else "aps"  # every channel by itself
        rest = f"dataset='{dataset}', runs='{name}/runs.csv', trials=0"
        fit = f"forewarn.fit('{name}/logs', '{model}', {rest})"
        measured(sys.executable, "-c", f"import forewarn; {fit}.save('{folder}')")
    rows = pd.read_parquet(max(Path(name, "logs").iterdir()))
    return folder, rows.drop(columns="time")


def csv_logger(rows, folder):
    lines = rows.to_csv(index=False).splitlines()
    with (folder / "log.csv").open("w") as file:
        print(f"time,{lines[0]}", file=file)
        for line in lines[1:]:
            print(f"{(yield)},{line}", file=file, flush=True)


def long_logger(rows, folder):
    with (folder / "log.csv").open("w") as file:
        print("time,channel,value", file=file)
        for row in rows.to_numpy():
            now = yield
            file.writelines(f"{now},{name},{it}\n" for name, it in zip(rows, row, strict=True))
            file.flush()


def sdds_logger(rows, folder):
    columns = "".join(f"&column name={name}, type=double, &end\n" for name in ("Time", *rows))
    header = f"SDDS1\n!# little-endian\n!# fixed-rowcount\n{columns}&data mode=binary, &end\n"
    with (folder / "log.sdds").open("wb", buffering=0) as file:
        file.write(header.encode() + struct.pack("<i", 1000))
        for row in rows.to_numpy():
            file.write(np.append((yield), row).astype("<f8").tobytes())


def many_logger(rows, folder):
    for name in rows:
        (folder / f"{name}.csv").write_text(f"time,{name}\n")
    for row in rows.to_dict("records"):
        now = yield
        for name, value in row.items():
            with (folder / f"{name}.csv").open("a") as file:
                print(f"{now},{value}", file=file)


def epics_logger(rows, folder):
    machine = Ioc(rows.columns)
    try:
        for row in rows.to_dict("records"):
            machine.set(row)
            yield
    finally:
        machine.stop()


LOGGERS = {"CSV": csv_logger, "SDDS": sdds_logger, "long CSV": long_logger, "EPICS": epics_logger}
LOGGERS["file each"] = many_logger


def last_tick(risks):
    lines = risks.read_text().splitlines()[1:] if risks.exists() else []
    return float(lines[-1].split(",")[1]) if lines else np.nan


def live(model, rows, kind, seconds):
    """A row is written each second, as the clock goes. Starting up is not counted."""
    folder = Path(f"live-{time.time_ns()}")
    (logs := folder / "logs").mkdir(parents=True)
    logger, risks = LOGGERS[kind](rows, logs), folder / "risks.csv"
    next(logger)
    source = "epics" if kind == "EPICS" else logs
    words = [FOREWARN, "watch", model, source, "--risks", risks, "--state", folder / "state"]
    process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    now, marks, behind = int(time.time()), [], []
    deadline = now + 120
    try:
        while len(marks) <= seconds:
            time.sleep(max((now := now + 1) - time.time(), 0))
            logger.send(now)
            if process.poll() is not None or (not marks and now > deadline):
                raise RuntimeError(f"forewarn watch gave no risk from {kind}")
            if not np.isnan(tick := last_tick(risks)):
                marks.append((time.monotonic(), sum(process.cpu_times()[:2])))
                behind.append(time.time() - tick)
        memory = process.memory_info().rss
    finally:
        process.terminate()
        process.wait()
        logger.close()
    wall, used = np.subtract(marks[-1], marks[0])
    return {
        "model": model.name.partition("-")[2],
        "source": kind,
        "signals": len(forewarn.load(model).signals),
        "share of a core": used / wall,
        "oldest risk (s)": max(behind),
        "MB": round(memory / 1e6),
    }


def replayed_week(model, rows):
    """A day is appended whenever `watch` has finished the one before."""
    folder = Path(f"week-{time.time_ns()}")
    (logs := folder / "logs").mkdir(parents=True)
    risks, start = folder / "risks.csv", 1_700_000_000
    # Forwards and backwards, so that the signals never jump.
    header, *lines = rows.to_csv(index=False).splitlines()
    lines += lines[::-1]
    words = [FOREWARN, "watch", model, logs, "--risks", risks, "--state", folder / "state"]
    process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for day in range(7):
            with (logs / f"day{day}.csv").open("w") as file:
                print(f"time,{header}", file=file)
                seconds = range(day * DAY, (day + 1) * DAY)
                file.writelines(f"{start + at},{lines[at % len(lines)]}\n" for at in seconds)
            while not last_tick(risks) >= start + seconds[-10]:
                if process.poll() is not None:
                    raise RuntimeError("forewarn watch ended")
                time.sleep(1)
            yield {
                "day": day + 1,
                "MB": round(process.memory_info().rss / 1e6),
                "CPU s so far": round(sum(process.cpu_times()[:2])),
                "state kB": round(
                    sum(it.stat().st_size for it in folder.glob("state/*.npz")) / 1e3
                ),
            }
    finally:
        process.terminate()
        process.wait()


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--seconds", type=int, default=25, help="of each live measurement")
    parser.add_argument("--models", default="supply,departure,autoencoder")
    parser.add_argument("--sources", default=",".join([*LOGGERS, "week"]))
    arguments = parser.parse_args()
    models, sources = arguments.models.split(","), arguments.sources.split(",")
    sink, settings = loopback_settings()
    os.environ.update(settings, OMP_NUM_THREADS="1")
    with sink, workspace(arguments.workspace):
        results = [
            live(*trained("ring", 40, model), kind, arguments.seconds)
            for model in models
            for kind in LOGGERS
            if kind in sources
        ]
        if results:
            show("Live, with 3,320 channels at 1 Hz", results)
        if "week" in sources:
            model, rows = trained("sector", 1, models[0])
            show(f"A week of {rows.shape[1]} channels at 1 Hz", list(replayed_week(model, rows)))
