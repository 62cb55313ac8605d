"""A small input must not exhaust the machine. Each is read in a child with little of it."""

import bz2
import gzip
import lzma
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import savemat

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")

CHILD = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2_000_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
from pathlib import Path
import forewarn, pyarrow
from forewarn.errors import ForewarnError
from forewarn.sources.files import digest
from forewarn.sources.layout import Layout
from forewarn.sources.source import open_runs, open_shots
pyarrow.set_cpu_count(2)  # each thread reserves memory
for call in sys.argv[1:]:
    try:
        print(repr(eval(call)))
    except ForewarnError as error:
        print(repr(error))
"""
KEYS = ("shot", "time", "time_until_disrupt")
HEADER = ",".join(KEYS).encode() + b"\n"


def capped(*calls):
    """What each call gave, or its refusal."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    command = [sys.executable, "-c", CHILD, *calls]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads)
    assert done.returncode == 0, done.stderr
    return dict(zip(calls, done.stdout.splitlines(), strict=True))


def test_files_that_unpack_to_too_much(empty_folder):
    rows = b"1,0.25%s,\n" % (b"0" * 132) * 10_000
    packers = {"bz2": bz2.compress, "gz": gzip.compress, "xz": lzma.compress}
    packers["zst"] = lambda data: pa.compress(data, "zstd", asbytes=True)
    for ending, pack in packers.items():  # these formats allow one stream after another
        Path(f"a.csv.{ending}").write_bytes(
            pack(HEADER) + pack(rows) * (99 if ending == "gz" else 2000)
        )
    Path("short.csv.bz2").write_bytes(bz2.compress(HEADER) + bz2.compress(b"1,0,\n" * 10**5) * 999)
    Path("line.csv.bz2").write_bytes(bz2.compress(b"1" * 10**6) * 4000)
    for name in ("a.sdds.bz2", "a.json.bz2"):
        Path(name).write_bytes(Path("a.csv.bz2").read_bytes())
    with zipfile.ZipFile("a.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", HEADER + b"1,0,\n" * 7_000_000)

    zeros = pa.table(dict.fromkeys(KEYS, np.zeros(4_000_000, np.int8)))
    pq.write_table(zeros, "a.parquet", compression="zstd")
    with pa.ipc.new_file(
        "a.feather", zeros.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as file:
        file.write(zeros)
    savemat("a.mat", {"time": np.zeros(5_000_000)}, do_compression=True)
    with h5py.File("a.h5", "w") as file, h5py.File("1.hdf5", "w") as jddb:
        for key in KEYS:
            file.create_dataset(key, (90_000_000,), "f8", chunks=True)
        signal = jddb.create_dataset("data/ip", (10**10,), "f4", chunks=True)
        signal.attrs.update(StartTime=0, SampleRate=1000)
    book = openpyxl.Workbook()
    book.active.append(KEYS)
    book.active["XFD1048576"] = "a stray cell"
    book.save("a.xlsx")

    calls = [
        f"open_runs({name!r}, Layout(), None)"
        if "sdds" in name or "json" in name
        else f"open_shots({name!r}, Layout())"
        for name in os.listdir()  # noqa: PTH208
    ]
    for call, outcome in capped(*calls).items():
        assert "unpacks to over" in outcome, call


def test_sizes_are_checked_before_hashing(empty_folder):
    Path("data").mkdir()
    with Path("data/sparse.csv").open("wb") as file:
        file.truncate(10**12)
    os.mkfifo("pipe.csv")
    *large, pipe = capped(
        *(f"digest(Path({it!r}))" for it in ("data", "data/sparse.csv", "pipe.csv"))
    ).values()
    assert all("the limit is 64 GB" in outcome for outcome in large)
    assert "not an ordinary file" in pipe


def test_a_stray_time_and_a_month_that_holds_an_hour(empty_folder):
    month = 30 * 86_400
    starts = 1.7e9 + month * np.arange(6)
    time = (starts[:, None] + [*range(1800), *range(month - 1900, month - 100)]).ravel()
    values = np.random.default_rng(0).normal(size=(len(time), 100)).astype(np.float32)
    pd.DataFrame(values).add_prefix("S").assign(time=time).to_parquet("log.parquet")
    ends = starts + month - 100
    faults = np.where(np.arange(6) > 3, ends, np.nan)
    pd.DataFrame({"run": range(6), "start": starts, "end": ends, "fault_time": faults}).to_csv(
        "runs.csv"
    )
    stray = Path(__file__).parent / "cases/stray_time/shots.csv"
    refusal, account = capped(
        f"forewarn.inspect({str(stray)!r})",
        "str(forewarn.inspect('log.parquet', runs='runs.csv', model='autoencoder'))",
    ).values()
    assert "shot 1130000001 has a stray time" in refusal
    assert "Kept 6 runs, 2 with a fault: 21,5" in account
