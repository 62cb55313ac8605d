"""However the logs are written, and wherever a write is cut, the risks are `predict`'s."""

import gzip
import json
import shutil
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from watched import CHANNELS, START, append, brief, detector, log

from forewarn.predictor.clocking import Clocking
from forewarn.sources.layout import Layout
from forewarn.watching import folder, parts


def sdds(rows, mode="binary", count=None):
    columns = "".join(f"&column name={name}, type=double, &end\n" for name in rows)
    top = "SDDS1\n!# little-endian\n" + "!# fixed-rowcount\n" * bool(count)
    top += f"&parameter name=Note, type=string, &end\n{columns}"
    if mode == "ascii":
        body = rows.to_csv(sep=" ", index=False, header=False)
        return f"{top}&data mode=ascii, no_row_counts=1, &end\nfine\n{body}".encode()
    page = struct.pack("<ii4s", count or len(rows), 4, b"fine") + rows.to_numpy("<f8").tobytes()
    return f"{top}&data mode=binary, &end\n".encode() + page


def long(rows):
    return rows.melt("time", var_name="channel").sort_values("time", kind="stable")


def stamped(rows):
    return rows.assign(time=pd.to_datetime(rows.time, unit="s"))


def archived(rows, name):
    return "".join(f"{time:.0f},{value},0,0,0\n" for time, value in rows[["time", name]].values)


GROWING = {
    "csv": lambda rows: {"log.csv": rows.to_csv(index=False)},
    "titled": lambda rows: {
        "log.txt": "Hall 2\n# by time\ntime;a;b;c\ns;A;A;V\n"
        + stamped(rows).to_csv(
            index=False, header=False, sep=";", decimal=",", lineterminator="\r\n"
        )
    },
    "long": lambda rows: {"log.csv": long(rows).to_csv(index=False)},
    "each": lambda rows: {f"{it}.csv": rows[["time", it]].to_csv(index=False) for it in CHANNELS},
    "archiver": lambda rows: {f"{it}.csv": archived(rows, it) for it in CHANNELS},
    "sdds": lambda rows: {"log-2023-11.0001": sdds(rows, count=1000)},
    "sdds-ascii": lambda rows: {"log.sdds": sdds(rows, "ascii")},
    "sdds-pages": lambda rows: {
        "log.sdds": sdds(rows[:70]) + sdds(rows[70:]).partition(b"binary, &end\n")[2]
    },
}


@pytest.mark.parametrize("form", GROWING)
def test_files_that_grow_by_a_few_bytes_at_a_time(watched, form):
    rows, watch, rng = log(150), watched(), np.random.default_rng(0)
    rows.loc[40, "b"] = 9
    files = {
        name: it.encode() if isinstance(it, str) else it for name, it in GROWING[form](rows).items()
    }
    cuts = {
        name: [0, 3, *sorted(rng.integers(4, len(it), 16)), len(it)] for name, it in files.items()
    }
    for turn in range(18):
        for name, content in files.items():
            append(f"logs/{name}", content[slice(*cuts[name][turn : turn + 2])])
            watch.poll(0.1)
        if turn % 5 == 4:
            watch.restart()
    watch.poll()
    watch.assert_as_predicted(rows)
    assert brief(watch.events) == [("alarm", "b", 40), ("clear", "b", 101)]


WHOLE = {
    "parquet": lambda rows: rows.to_parquet(),
    "csv.gz": lambda rows: gzip.compress(rows.to_csv(index=False).encode()),
    "sdds.gz": lambda rows: gzip.compress(sdds(rows)),
    "json": lambda rows: json.dumps(
        [
            {
                "meta": {"name": it},
                "data": [{"secs": int(t), "val": v} for t, v in rows[["time", it]].values],
            }
            for it in CHANNELS
        ]
    ).encode(),
}


@pytest.mark.parametrize("ending", WHOLE)
def test_whole_files_that_appear_half_written_and_out_of_turn(watched, ending):
    rows, watch = log(90), watched()
    first, second, third = (WHOLE[ending](rows[at : at + 30]) for at in (0, 30, 60))
    for name, content in [("a", first), ("b", second[:99]), ("c", third), ("b", second[99:])]:
        append(f"logs/{name}.{ending}", content)
        watch.poll()
    watch.assert_as_predicted(rows)
    assert not watch.events


@pytest.mark.parametrize(
    "options",
    [(1, "squared", 0), (5, "rms", 10), (0.3, "rms", 1), (5, "rms", 0, (9,) * 3, {"a": 2, "b": 5})],
)
def test_uneven_times_gaps_and_pauses_in_any_order(watched, monkeypatch, options):
    monkeypatch.setattr(parts, "PART_BYTES", 900)
    monkeypatch.setattr(folder, "HELD_VALUES", 200)
    monkeypatch.setattr(folder, "DELIVERED_VALUES", 100)
    rng, rows = np.random.default_rng(1), log(400)
    steps = rng.choice([0.25, 0.5, 1, 1, 1, 2.5], 400)
    steps[[100, 200, 201, 300]] = 70, 601, 5000, 600
    rows = rows.assign(time=START + steps.cumsum(), b=rows.b.where(rng.random(400) < 0.6))
    watch = watched(detector(*options), once=True)
    append("logs/z.csv", rows[["time", "a"]][:150])
    append("logs/y.csv", rows[["time", "a"]][140:][::-1])
    append("logs/x.csv", rows.assign(time=rows.time + 0.125).melt("time", ["b", "c"], "channel"))
    watch.poll()
    watch.assert_as_predicted("logs")
    assert pd.read_csv("risks.csv").shot.nunique() == 3


def test_a_ticks_mean_is_of_all_its_rows_across_polls_and_restarts(watched):
    rows, watch = log(100), watched(detector(5, averages={"a": 5, "b": 5}))
    for start in range(0, 100, 3):
        append("logs/log.csv", rows[start : start + 3])
        watch.poll()
        if start % 7 == 0:
            watch.restart()
    watch.assert_as_predicted(rows)


def test_options_say_how_to_read_a_log(watched):
    rows = log(50)
    watch = watched(layout=Layout({"time": "t", "a": "A1"}, "ms", missing_values=[-9999]))
    theirs = rows.assign(time=rows.time * 1000).rename(columns={"time": "t", "a": "A1"})
    theirs.loc[20, "b"], rows.loc[20, "b"] = -9999, np.nan
    append("logs/log.csv", theirs)
    watch.poll()
    watch.assert_as_predicted(rows)


@pytest.mark.parametrize("name", ["log-2021-05.0004", "log-2021-05.0005"])
def test_a_real_loggers_file_as_it_grew(watched, real_data, name):
    plain, signal = detector(0.5), ("P:RF12VoltageFieldProbe1",)
    clocking = Clocking(60.0, (*signal, "b", "c"), longest_ages=(3, 3, 3), gathers=True)
    watch = watched(replace(plain, chain=replace(plain.chain, clocking=clocking)), once=True)
    content = (real_data / "aps-sdds" / name).read_bytes()
    for start in range(0, len(content), 50_001):
        append(f"logs/{name}", content[start : start + 50_001])
        watch.poll()
    watch.assert_as_predicted(real_data / "aps-sdds" / name)


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("how", ["rename", "compress", "truncate", "hole", "rewrite", "replace"])
def test_rotation(watched, how, killed):
    rows, watch, path = log(120), watched(), Path("logs/log.csv")
    rows.loc[[10, 50], "a"] = 9
    append(path, rows[:40])
    watch.poll()
    append(path, rows[40:60])  # not yet read when it is rotated
    if how == "rename":
        path.rename("logs/log.csv.1")
    elif how == "compress":
        append("logs/log.csv.1.gz", gzip.compress(path.read_bytes()))
        path.unlink()
    elif how in ("truncate", "hole"):
        shutil.copy(path, "logs/log.csv-20231114")
        path.write_bytes(bytes(70_000 * (how == "hole")))  # the logger knows nothing of it
    elif how == "rewrite":
        rows[5:60].to_csv(path, index=False)
    else:
        shutil.copy(path, "new")
        Path("new").replace(path)
    append(path, rows[60:])
    if killed:
        watch.restart()
    watch.poll()
    watch.poll()
    watch.assert_as_predicted(rows)
    assert brief(watch.events) == [("alarm", "a", 10), ("clear", "a", 111)]


def test_a_logger_that_starts_again_with_its_columns_in_another_order(watched):
    rows, watch = log(90), watched()
    append("logs/log.csv", rows[:20])
    watch.poll()
    append("logs/log.csv", rows[20:30].to_csv(index=False))
    append("logs/log.csv", rows[30:60][["time", "c", "a", "b"]].to_csv(index=False))
    watch.poll()
    watch.watch.save()
    watch.restart()
    append("logs/log.csv", rows[60:][["time", "c", "a", "b"]])
    watch.poll()
    np.testing.assert_allclose(pd.read_csv("risks.csv").risk, watch.predictor.predict(rows).risk)
    assert not watch.events


@pytest.mark.parametrize("since", [0, 50])
def test_a_value_logged_on_change_holds_across_pauses_and_restarts(watched, since):
    plain, rows = detector(), log(300)
    clocking = replace(plain.chain.clocking, on_change=("c",))
    predictor = replace(plain, chain=replace(plain.chain, clocking=clocking))
    rows.loc[150:, "time"] += 5000
    changes = pd.DataFrame({"time": rows.time[[0, 20, 250]], "c": [1.0, 2.0, 3.0]})
    watch = watched(predictor, since=START + since)
    for start in range(0, 300, 75):
        append("logs/log.csv", rows[start : start + 75][["time", "a", "b"]])
        append("logs/c.csv", changes.loc[start : start + 74])
        watch.poll()
        watch.poll(30)
        watch.watch.save()
        watch.restart()
    predicted = predictor.predict("logs")
    np.testing.assert_allclose(pd.read_csv("risks.csv").risk[1:], predicted.risk[since + 1 :])
    assert {it["reason"] for it in watch.events} == {"silent"}
