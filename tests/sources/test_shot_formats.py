"""Shots as the field's tools write them."""

import gzip
from argparse import ArgumentParser
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from forewarn.cli import options
from forewarn.errors import ForewarnError
from forewarn.sources.layout import Layout
from forewarn.sources.shot_table import read_shots

CASES = Path(__file__).parent / "cases"
NAN = np.nan


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "shot": [101, 101, 102, 102],
            "time": [0.06, 0.08, 0.06, 0.08],
            "time_until_disrupt": [NAN, NAN, 0.045, 0.025],
            "li": [1.5, NAN, 2.5, 3.5],
        }
    )


def check(source, **layout):
    table = read_shots(source, Layout(**layout))
    shots = table.shots
    assert (shots.ids.tolist(), shots.signals) == (["101", "102"], ("li",))
    assert_allclose(shots.time, [0.06, 0.08, 0.06, 0.08])
    assert_allclose(shots.event_time, [NAN, 0.105])
    assert_array_equal(shots.column("li"), [1.5, NAN, 2.5, 3.5])
    return table


def with_moment(frame, stable=NAN):
    return frame.drop(columns="time_until_disrupt").assign(t_disrupt=[stable] * 2 + [0.105] * 2)


@pytest.mark.parametrize("case", ["netcdf_default_fill", "netcdf3"])
def test_netcdf_cases(case):
    shots = read_shots(CASES / case / "shots.nc", Layout()).shots
    assert (len(shots), shots.disruptive.sum()) == (12, 3)
    assert np.nanmax(np.abs(shots.values)) < 1e30
    if case == "netcdf_default_fill":
        assert np.isnan(shots.column("li")).sum() == 1


@pytest.mark.parametrize("version", ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"])
@pytest.mark.parametrize("kind", ["f4", "f8", "i2", "i4"])
def test_masked_cells_of_every_type(tmp_path, frame, version, kind):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=version) as file:
        file.createDimension("idx", None)
        for name in frame:
            variable = file.createVariable(name, kind if name == "li" else "f8", "idx")
            if name == "li":
                variable.scale_factor = 0.5
            variable[:] = np.ma.array(frame[name].fillna(0), mask=frame[name].isna())
    check(tmp_path / "a.nc")


@pytest.mark.parametrize("version", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("unit", ["ms", "µs", "milliseconds since 2020-01-01"])
def test_netcdf_times_are_read_in_their_own_units(tmp_path, frame, version, unit):
    frame["time"] *= 1e6 if unit == "µs" else 1e3
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=version) as file:
        file.createDimension("idx", None)
        for name in frame:
            file.createVariable(name, "f8", "idx")[:] = frame[name]
        file["time"].units, file["time_until_disrupt"].units = unit, "s"
        file["shot"].units, file["li"].units = "", 1
    check(tmp_path / "a.nc")


def test_netcdf_3_with_text_ids_and_a_valid_range(tmp_path, frame):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("idx", 4), file.createDimension("letter", 5)
        ids = frame.pop("shot").to_numpy("S5").view("S1").reshape(4, 5)
        file.createVariable("shot", "S1", ("idx", "letter"))[:] = ids
        for name, values in frame.fillna({"li": -1}).items():
            file.createVariable(name, "f8", "idx")[:] = values
        file["li"].valid_range = [0.0, 10.0]
    check(tmp_path / "a.nc")


def test_j_text_case():
    shots = read_shots(CASES / "jddb_hdf5/shots", Layout()).shots
    assert shots.ids.tolist() == [f"100000{number}" for number in range(1, 7)]
    assert shots.signals == ("bt", "ip")
    assert_allclose(shots.event_time, [0.35, NAN] * 3)
    assert_allclose(shots.time[:200], 0.15 + np.arange(200) / 1000)


def test_j_text_signals_keep_their_own_clocks(tmp_path):
    with h5py.File(tmp_path / "77.hdf5", "w") as file:
        for name, (start, rate, count) in {"ip": (0.1, 1000, 9), "ece/te": (0.102, 500, 2)}.items():
            file[f"data/{name}"] = np.arange(count)
            file[f"data/{name}"].attrs.update(StartTime=start, SampleRate=rate)
        file["meta/IsDisrupt"], file["meta/DownTime"] = 0, 0.105
    shots = read_shots(tmp_path, Layout()).shots
    assert not shots.disruptive.any()
    assert_array_equal(shots.values.T, [[NAN, NAN, 0, NAN, 1, NAN], range(6)])


def test_feather(tmp_path, frame):
    frame.astype({"shot": "category"}).to_feather(tmp_path / "a.feather")
    check(tmp_path)


def test_excel_with_a_title_units_and_other_sheets(tmp_path, frame):
    book = openpyxl.Workbook()
    book.active.append(["Exported on a Monday"])
    sheet = book.create_sheet("data")
    frame[["time", "time_until_disrupt"]] *= 1000
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    for row in [["C-Mod"], [], list(frame), [None, "ms", "ms", "1"], *cells]:
        sheet.append(row)
    book.create_sheet("log").append(["shot", "comment"])
    book.save(tmp_path / "a.xlsx")
    assert "Sheets of a.xlsx passed over: Sheet, log." in check(tmp_path / "a.xlsx").notes


def test_a_sheet_for_each_shot(tmp_path, frame):
    with pd.ExcelWriter(tmp_path / "run_2024.xlsx") as book:
        for shot, rows in frame.groupby("shot"):
            rows.drop(columns="shot").to_excel(book, sheet_name=f"Shot {shot}", index=False)
    check(tmp_path)


def test_text_split_by_spaces(tmp_path, frame):
    (tmp_path / "README.txt").write_text("The time of each shot is in seconds.\nSee page 2.\n")
    (tmp_path / "a.txt").write_text("Shots, by time\n" + frame.to_string(index=False))
    assert "README.txt" in check(tmp_path).notes[0]
    np.savetxt(tmp_path / "b.dat.gz", frame, header=" ".join(frame))
    check(tmp_path / "b.dat.gz")
    (tmp_path / "c.txt").write_text("103 0.06 nan 1\n")
    with pytest.raises(ForewarnError, match=r"c\.txt"):  # named like the data, so not passed over
        read_shots(tmp_path, Layout())


@pytest.mark.parametrize("units", [",s,s,", "-,[s],[s],10^20 m^-3", "#,(sec),(sec),1"])
def test_a_row_of_units(tmp_path, frame, units):
    text = frame.to_csv(index=False).replace("\n", f"\n{units}\n", 1)
    (tmp_path / "a.csv").write_text(text + text)
    check(tmp_path)


def test_a_unit_of_time_that_we_lack_is_refused(tmp_path, frame):
    (tmp_path / "a.csv").write_text(frame.to_csv(index=False).replace("\n", "\n,min,min,\n", 1))
    with pytest.raises(ForewarnError, match="gives time in min"):
        read_shots(tmp_path, Layout())


@pytest.mark.parametrize("comment", ["#101,0.1,,9", "# 103,0.1,0.2,9", '  # it\'s "bad"', "% no"])
def test_rows_that_are_commented_out(tmp_path, frame, comment):
    header, first, *rest = frame.to_csv(index=False).splitlines()
    lines = ["#li,time,time_until_disrupt,shot", header, comment, first, comment, *rest, comment]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert "Comment lines skipped: 3." in check(tmp_path).notes


def test_an_open_quote_does_not_swallow_rows(tmp_path, frame):
    frame.assign(note=["two\nlines", "", "", ""]).to_csv(tmp_path / "a.csv")
    check(tmp_path)
    text = frame.assign(note=["OPEN", "x", "y", "z"]).to_csv()
    (tmp_path / "a.csv").write_text(text.replace("OPEN", '"open'))
    with pytest.raises(ForewarnError, match="Cannot read"):
        read_shots(tmp_path, Layout())


@pytest.mark.parametrize(
    "name",
    [
        "{}.csv",
        "d3d_{}.csv",
        "d3d.{}.csv.gz",
        "2024_shot{}.csv",
        "{}/data.csv",
        "shot={}/part-0.csv",
    ],
)
def test_a_file_for_each_shot(tmp_path, frame, name):
    for shot, rows in frame.groupby("shot"):
        file = tmp_path / name.format(shot)
        file.parent.mkdir(exist_ok=True)
        rows.drop(columns="shot").to_csv(file)
    check(tmp_path)
    assert read_shots(file if "/" not in name else file.parent, Layout()).shots.ids.tolist() == [
        "102"
    ]


def test_partitions(tmp_path, frame):
    frame = frame.assign(machine="east", year=2024).rename(columns={"shot": "Pulse"})
    frame.to_parquet(tmp_path / "set", partition_cols=["machine", "year", "Pulse"])
    assert check(tmp_path / "set", columns={"shot": "pulse"}).shots.group.tolist() == ["east"] * 2


def test_a_name_is_no_id_where_a_column_may_be(tmp_path, frame):
    frame.rename(columns={"shot": "Shot number"}).to_csv(tmp_path / "2024.csv")
    with pytest.raises(ForewarnError, match="no column shot"):
        read_shots(tmp_path, Layout())


def test_shots_taken_for_one_are_told_how_to_name_their_ids(tmp_path, frame):
    frame.rename(columns={"shot": "Schuss"}).to_csv(tmp_path / "2024.csv")
    with pytest.raises(ForewarnError, match="--column shot="):
        read_shots(tmp_path, Layout())


def test_a_column_of_disruption_times(frame):
    check(with_moment(frame))
    check(frame.assign(t_disrupt=0.105))  # never a signal
    assert read_shots(with_moment(frame), Layout(), labelled=False).shots.signals == ("li",)
    for code in (0, -1, 9999):
        with pytest.raises(ForewarnError, match=r"Shot 101 .*missing_values"):
            read_shots(with_moment(frame, code), Layout())
        check(with_moment(frame, code), missing_values=[code])


def test_a_table_of_disruption_times(tmp_path, frame):
    frame.drop(columns="time_until_disrupt").to_csv(tmp_path / "shots.csv")
    table = tmp_path / "times.csv"
    table.write_text("shot,t_disrupt\n102,0.105\n999,1\n")
    assert check(tmp_path, disruptions=str(table)).notes[-1].endswith("does not list them: 1.")
    table.write_text("Shot;when\n;ms\n101;\n102;105\n")
    check(tmp_path, disruptions=str(table), columns={"t_disrupt": "when"})
    for rows, message in [
        ("102,0.1\n102,0.2", "two times"),
        ("7,0.1", "none of the data's shots"),
        ("102,105", "unit of time"),
        ("102,yes", "shot 102, t_disrupt holds 'yes'"),
    ]:
        table.write_text(f"shot,t_disrupt\n{rows}\n")
        with pytest.raises(ForewarnError, match=message):
            read_shots(tmp_path, Layout(disruptions=str(table)))


@pytest.mark.parametrize("code", [-9999, -999.9, 1e30])
def test_codes_for_no_value(tmp_path, frame, code):
    frame.fillna(code).astype({"li": np.float32}).to_parquet(tmp_path / "a.parquet")
    check(tmp_path, missing_values=[7, code])
    check(frame.fillna(9.96921e36))  # netCDF's, as xarray hands it on


@pytest.mark.parametrize("name", ["a.pkl", "a.npz", "a.json", "a.xls", "a.bin", "a.h5", "a.csv.gz"])
def test_anything_else_points_to_the_python_api(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(bytes(range(256))))
    with pytest.raises(ForewarnError, match=r"(?s)Cannot read .*Python API"):
        read_shots(tmp_path / name, Layout())


def test_the_commands_options():
    options.add_layout(parser := ArgumentParser())
    words = "--missing-value -9999 --missing-value 0 --group day --disruptions times.csv"
    expected = Layout(missing_values=[-9999, 0], group="day", disruptions="times.csv")
    assert options.layout(parser.parse_args(words.split())) == expected
