import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from forewarn.errors import ForewarnError
from forewarn.sources import log_store
from forewarn.sources import logs as logs_module
from forewarn.sources.layout import Layout
from forewarn.sources.logs import open_logs

T0 = 1_386_802_800.0  # 2013-12-11 23:00:00 UTC


def log(seconds, *channels):
    """Each channel's value is the time of its reading, so a row shows where it came from."""
    seconds = np.asarray(seconds, float)
    return pd.DataFrame({"Time": T0 + seconds} | dict.fromkeys(channels, seconds))


def table(logs, start, end, channels):
    """Every time at which one of the channels was logged, and the readings at it."""
    parts = [pd.DataFrame(it.values, it.time, it.signals) for it in logs.read(start, end, channels)]
    joined = pd.concat(parts, axis=1, sort=True)[list(channels)]
    return joined.index.to_numpy(), joined.to_numpy()


def everything(source, **layout):
    logs = open_logs(source, Layout(**layout))
    time, values = table(logs, *logs.span, logs.channels)
    return time - T0, values


@pytest.mark.parametrize(
    ("first", "second", "layout"),
    [
        ("2013-12-11 23:00:00", "2013-12-11 23:00:01.5", {}),
        ("2013-12-11T17:00:00-06:00", "2013-12-11 23:00:01.5", {}),
        ("2013-12-11T23:00:00Z", "2013-12-12T00:00:01.500+01:00", {}),
        ("11 Dec 2013 23:00:00.0", "11 Dec 2013 23:00:01.5", {}),
        ("11/12/13 23:00:00.0", "11/12/13 23:00:01.5", {"date_format": "%d/%m/%y %H:%M:%S.%f"}),
        ("1386802800", "1386802801.5", {}),
        ("1386802800000", "1386802801500", {"time_unit": "ms"}),
    ],
)
def test_ways_to_write_a_time(tmp_path, first, second, layout):
    (tmp_path / "log.csv").write_text(f"Timestamp,A\n{second},2\n{first},1\n")
    time, values = everything(tmp_path / "log.csv", **layout)
    assert (time.tolist(), values.tolist()) == ([0, 1.5], [[1], [2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,A\n11/12/2013 23:00:00,1\n", "ambiguous.*date_format"),
        ("time,A\n1386802800000,1\n", "time_unit=ms"),
        ("time,A\n41619.9585069444,1\n", "spreadsheet"),
        ("time,A\nnow,1\n", "'now'"),
        ("time,A\n23:00:00,1\n", "cannot be read as a time"),
        ("when,A\n1,1\n", "no column time.*when"),
        ("time,A\n1,1\n,2\n", "nothing in column time"),
        ("time,A\n1,1\n1,2\n", "Channel A has two readings"),
        ("time,A\n1,1\n2,3\n3,oops\n", "00:00:03, channel A holds 'oops'"),
        ("time,A\n", "no readings"),
    ],
)
def test_refusals_name_the_cause(tmp_path, text, message):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(ForewarnError, match=message):
        everything(tmp_path / "log.csv")


def test_frames_and_parquet_with_timestamps(tmp_path):
    index = pd.date_range("2013-12-11 17:00", periods=3, freq="s", tz="America/Chicago")
    frame = pd.DataFrame({"A": [0, 1, 2]}, index)
    frame.rename_axis("at").to_parquet(tmp_path / "log.parquet")
    assert everything(frame)[0].tolist() == [0, 1, 2]
    assert everything(tmp_path, columns={"time": "at"})[0].tolist() == [0, 1, 2]
    with pytest.raises(ForewarnError, match="float32"):
        everything(log([0, 1], "A").astype(np.float32))


def test_pieces_join_and_gaps_and_errors_give_no_rows(tmp_path):
    log([0, 1, 2], "S10", "S9").assign(CAerrors=[0, 3, 0], state="on").to_csv(tmp_path / "b.csv")
    log([2, 3, 4, 900], "S9", "S10").to_parquet(tmp_path / "a.parquet")
    (tmp_path / "runs.csv").write_text("run,start,end,fault_time\n")
    logs = open_logs(tmp_path, Layout(), skip=[tmp_path / "runs.csv"])
    assert logs.channels == ("S9", "S10")
    assert logs.ignored["state"] == "text"
    assert logs.notes == ["Rows with channel-access errors, skipped: 1."]
    assert logs.span == (T0, T0 + 900)
    time, values = table(logs, T0, T0 + 900, ["S10"])
    assert (time - T0).tolist() == values[:, 0].tolist() == [0, 2, 3, 4, 900]
    assert logs.read(T0 + 10, T0 + 800, logs.channels) == []
    with pytest.raises(ForewarnError, match="no numeric channel state"):
        logs.read(T0, T0 + 1, ["state"])


def test_rotated_text_logs_are_read_as_text(tmp_path):
    for second, name in enumerate(["log.csv-20131211", "log.csv.2.gz", "log.csv.1", "log.csv"]):
        log([second], "A").to_csv(tmp_path / name, index=False)
    (tmp_path / "B.csv.1").write_text(f"{T0:.0f},7,0,0,0\n")  # the archiver's, named by its file
    logs = open_logs(tmp_path, Layout())
    assert (logs.channels, logs.notes) == (("A", "B"), [])
    assert table(logs, *logs.span, ["A"])[1][:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("one_file", [False, True])
def test_a_reading_stands_only_at_its_own_time(tmp_path, one_file):
    fast, slow = log(range(70), "fast"), log([10, 20, 30, 40], "slow")
    for number, part in enumerate([fast.merge(slow, "left")] if one_file else [fast, slow]):
        part.to_parquet(tmp_path / f"{number}.parquet")
    time, values = everything(tmp_path)
    assert time.tolist() == list(range(70))
    assert time[~np.isnan(values[:, 1])].tolist() == [10, 20, 30, 40]


def test_only_overlapping_files_and_asked_channels_are_read(tmp_path):
    log(range(100), "A", "B").to_parquet(tmp_path / "early.parquet", row_group_size=10)
    log(range(100, 200), "A", "B").to_parquet(tmp_path / "late.parquet")
    (tmp_path / "dirty.csv").write_text(f"time,C\n{T0 + 30},1\n{T0 + 31},oops\n{T0 + 32},1\n")
    logs = open_logs(tmp_path, Layout())
    (tmp_path / "late.parquet").unlink()
    assert table(logs, T0 + 25, T0 + 45, ["B"])[1][:, 0].tolist() == list(range(25, 46))


def test_text_too_large_to_hold_waits_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(log_store, "HELD_BYTES", 1)
    log([0.5, 1.5], "A").to_csv(tmp_path / "log.csv", sep=";", decimal=",", index=False)
    assert everything(tmp_path)[1].tolist() == [[0.5], [1.5]]
    monkeypatch.setattr(logs_module, "MAX_VALUES", 0)
    with pytest.raises(ForewarnError, match="limit"):
        everything(tmp_path)


SDDS = """SDDS1
&column name=CAerrors, type=long, &end
&column name=Time, type=double, &end
&column name=S1A:Q1:CurrentAI, type=float, &end
&data mode=ascii, &end
2
0 1386802800 1.5
1 1386802801 0
1
0 1386802802 2.5
"""


@pytest.mark.parametrize("name", ["log.sdds", "log-2013-12.0001", "log-2013-12.gz", "log-2013-12"])
def test_sdds_pages(tmp_path, name):
    pack = gzip.compress if name.endswith(".gz") else bytes
    (tmp_path / name).write_bytes(pack(SDDS.encode()))
    time, values = everything(tmp_path)
    assert (time.tolist(), values.tolist()) == ([0, 2], [[1.5], [2.5]])


@pytest.mark.parametrize("text", ["", "time,A\n1,2\n", SDDS[:60], SDDS[:-12]])
def test_broken_sdds_is_refused(tmp_path, text):
    (tmp_path / "log.sdds").write_text(text)
    with pytest.raises(ForewarnError, match=r"Cannot read .*log\.sdds"):
        everything(tmp_path)


def test_measured_sdds_logs(real_data):
    logs = open_logs(real_data / "aps-sdds", Layout())
    assert logs.channels == ("P:RF12VoltageFieldProbe1", "PTB:V4:CurrentAI")
    assert len(table(logs, *logs.span, logs.channels[1:])[0]) == 250_111
    time, values = table(logs, *logs.span, logs.channels[:1])
    assert len(time) == 12_921 + 20_912
    # The first piece's rows, decoded here without pysdds.
    raw = (real_data / "aps-sdds/log-2021-05.0004").read_bytes().split(b"binary, &end\n")[1]
    rows = np.frombuffer(raw, "<i4,<f8,<f8", 12_921, offset=4)
    assert_array_equal(time[:12_921], rows["f1"])
    assert_allclose(values[:12_921, 0], rows["f2"], rtol=1e-7)


def test_measured_plant_log(real_data):
    path = real_data / "wells/logs/WELL-00002_20131211230015.csv.gz"
    time, values = table(open_logs(path, Layout()), T0, T0 + 7200, ["T-TPT", "T-JUS-CKGL"])
    assert time[0] == T0 + 15
    assert_allclose(values, pd.read_csv(path)[["T-TPT", "T-JUS-CKGL"]], rtol=1e-7)
