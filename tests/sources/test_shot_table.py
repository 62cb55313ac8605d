import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from forewarn.errors import ForewarnError
from forewarn.sources import files, shot_rows, text_format
from forewarn.sources.layout import Layout
from forewarn.sources.shot_table import read_shots

CLEAN = """shot,time,time_until_disrupt,ip,li
9,0.06,,-344655.5,1.354
9,0.08,,3.5e+19,
1150612032,0.06,0.045,1.5,1.72
1150612032,0.08,0.025,2.5,1.61
"""
HEADER, *ROWS = CLEAN.splitlines()
BODY = "\n".join(ROWS) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="shots.csv", wanted=None, labelled=True, **layout):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_shots(tmp_path / name, Layout(**layout), wanted, labelled)

    return read


@pytest.fixture
def frame():
    return pd.read_csv(io.StringIO(CLEAN))


def assert_clean(result):
    shots = result.shots
    assert shots.ids.tolist() == ["9", "1150612032"]
    assert shots.signals == ("ip", "li")
    assert shots.offsets.tolist() == [0, 2, 4]
    assert shots.time.tolist() == [0.06, 0.08, 0.06, 0.08]
    assert_allclose(shots.event_time, [np.nan, 0.105], rtol=1e-12)
    expected = np.float32([[-344655.5, 1.354], [3.5e19, np.nan], [1.5, 1.72], [2.5, 1.61]])
    assert_array_equal(shots.values, expected, strict=True)


def dataset(frame):
    variables = {name: ("idx", frame[name].to_numpy(np.float32)) for name in frame}
    variables["shot"] = ("idx", frame["shot"].to_numpy())
    return xr.Dataset(variables).set_coords(["shot", "time"])


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.([^,\n]+)", r'"\1,\2"', CLEAN),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "titles": "C-Mod shots, by time\n\n# exported today\n" + CLEAN,
    "padded title": "C-Mod,,,,\n,,,,\n" + CLEAN,
    "blank rows": HEADER + "\n\n  \n,,,,\n" + BODY + "\n,,,,\n",
    "index": "\n".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines())),
    "case and spaces": " Shot ,TIME,Time_Until_Disrupt, Ip,LI \n" + BODY.replace(",", " , "),
    "savetxt": "# " + CLEAN.replace("1150612032", "1.150612032000e+09"),
    "float ids": CLEAN.replace("1150612032", "1150612032.0"),
    "spelled gaps": CLEAN.replace(",,", ",NULL,").replace(",\n", ",#N/A\n"),
    "reversed rows": "\n".join([HEADER, *ROWS[::-1]]),
    "reversed columns": "\n".join(",".join(row.split(",")[::-1]) for row in CLEAN.splitlines()),
    "joined to itself": CLEAN + CLEAN,
    "float32 in full": CLEAN.replace("0.06,", "0.05999999865889549,"),
    "apostrophes": "{},note\n{},'tis\n{},x\n{},dogs'\n{},y\n".format(HEADER, *ROWS),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form):
    assert_clean(read(SAVED[form]))


@pytest.mark.parametrize("ending", ["csv.gz", "tsv.bz2", "csv.xz", "csv.zip"])
def test_compressed(tmp_path, frame, ending):
    frame.to_csv(tmp_path / f"shots.{ending}", sep="\t" if "tsv" in ending else ",")
    assert_clean(read_shots(tmp_path / f"shots.{ending}", Layout()))


@pytest.mark.parametrize("name", ['it\'s "a" [b]*?.csv', "shot=3.csv.gz"])
def test_files_are_read_whatever_their_name(tmp_path, frame, name):
    (tmp_path / 'it\'s "a" bcd.csv').write_text(HEADER + "\n1,0,,0,0\n")
    frame.to_csv(tmp_path / name)
    assert_clean(read_shots(tmp_path / name, Layout()))


def test_parquet_and_frames(tmp_path, frame):
    forms = [
        frame.iloc[[2, 0, 3, 1]],
        frame.set_index(["shot", "time"]),
        frame.astype({"shot": float, "time": np.float32, "time_until_disrupt": np.float32}),
        frame.astype({"shot": "category", "li": "Float64"}),
        frame.astype(str),
    ]
    for form in forms:
        form.to_parquet(tmp_path / "shots.parquet", row_group_size=3)
        assert_clean(read_shots(tmp_path / "shots.parquet", Layout()))
        assert_clean(read_shots(form, Layout()))


def test_every_form_of_disruption_py(tmp_path, frame):
    by_shot = {str(shot): dataset(rows) for shot, rows in frame.groupby("shot")}
    (tmp_path / "folder").mkdir()
    for shot, data in by_shot.items():
        data.to_netcdf(tmp_path / "folder" / f"{shot}.nc", engine="h5netcdf")
    xr.DataTree.from_dict(by_shot).to_netcdf(tmp_path / "tree.nc", engine="h5netcdf")
    with_profile = dataset(frame).assign(te=(("idx", "rho"), np.ones((4, 3))))
    with_profile.to_netcdf(tmp_path / "flat.h5", engine="h5netcdf")
    dataset(frame).to_dataframe().to_csv(tmp_path / "flat.csv")
    for name in ("folder", "tree.nc", "flat.h5", "flat.csv"):
        assert_clean(read_shots(tmp_path / name, Layout(), ["ip", "li"]))
    assert "left out: te" in read_shots(tmp_path / "flat.h5", Layout()).notes[0]


def test_a_folder_of_mixed_files(tmp_path, frame):
    frame.iloc[[0, 3]].to_csv(tmp_path / "a.csv")
    frame.iloc[[2]].to_parquet(tmp_path / "b.parquet")
    frame.iloc[[1]].drop(columns="li").to_csv(tmp_path / "c.tsv", sep="\t")
    (tmp_path / "README.md").write_text("notes")
    result = read_shots(tmp_path, Layout())
    assert_clean(result)
    assert "README.md" in result.notes[0]
    assert result.notes[1].endswith("missing there: li.")
    (tmp_path / "d.csv.dvc").touch()
    with pytest.raises(ForewarnError, match="dvc pull"):
        read_shots(tmp_path, Layout())


def test_many_batches_with_a_late_first_label(tmp_path, monkeypatch):
    monkeypatch.setattr(text_format, "_BLOCK_CHARACTERS", 1)
    row = np.arange(30_000)
    time = row % 100 / 100
    label = np.where(row >= 29_900, 1 - time, np.nan)
    columns = {"shot": row // 100, "time": time, "time_until_disrupt": label, "x": row}
    pd.DataFrame(columns).to_csv(tmp_path / "long.csv")
    shots = read_shots(tmp_path / "long.csv", Layout()).shots
    assert_array_equal(shots.column("x"), row)
    assert shots.ids[shots.disruptive].tolist() == ["299"]


def test_what_is_dropped_or_changed_is_reported(read):
    result = read(
        "Title\n" + CLEAN.replace("1.5,", "inf,").replace("2.5,", "1e40,") + ",,,,\n" + ROWS[0]
    )
    assert np.isnan(result.shots.column("ip")[2:]).all()
    assert result.notes == [
        "Lines above the header skipped: 1.",
        "Blank rows skipped: 1.",
        "Repeated identical rows dropped: 1.",
        "Infinite or overflowing values read as missing: 2 in ip.",
    ]


def test_choice_of_columns(read):
    text = (
        ",shot,time,b,a,flag,none,note\n0,A10,0,1,2,True,,x\n1,A9,0,3,4,false,,y\n2,007,0,5,6,,,1\n"
    )
    every = read(text, labelled=False)
    assert every.shots.ids.tolist() == ["007", "A9", "A10"]
    assert every.shots.signals == ("a", "b", "flag", "none")
    assert_array_equal(every.shots.values[1:, 2:], [[0, np.nan], [1, np.nan]])
    assert every.ignored == {"column 1": "unnamed column, such as an index", "note": "text"}
    some = read(text, wanted=["b", "absent", "a"], labelled=False)
    assert some.shots.signals == ("b", "a")
    assert some.ignored["flag"] == "not asked for"
    with pytest.raises(ForewarnError, match="shot A10, column note holds 'x'"):
        read(text, wanted=["note"], labelled=False)


def test_without_labels_the_label_is_not_read(read):
    shots = read(CLEAN.replace("0.045", "soon"), labelled=False).shots
    assert shots.signals == ("ip", "li")
    assert not shots.disruptive.any()


def test_float64_values_keep_their_digits(frame):
    shots = read_shots(frame, Layout(), ["li"], dtype=np.float64).shots
    assert shots.values[0, 0] == 1.354


def test_names_and_units_are_mapped(read, frame):
    frame[["time", "time_until_disrupt"]] *= 1000
    text = frame.rename(columns={"shot": "Pulse", "ip": "I"}).assign(ip=0).to_csv()
    assert_clean(read(text, columns={"shot": "pulse", "ip": "I"}, time_unit="ms"))
    with pytest.raises(ForewarnError, match=r"milliseconds: shot .*time_unit=ms"):
        read(frame.to_csv())
    assert read(frame.to_csv(), slow_times="accept").shots.event_time[1] == 105


def test_decimal_commas_that_outnumber_the_separators(read):
    shots = read("shot;time;x\n" + "1,0;0,5;2,5\n" * 9, labelled=False).shots
    assert (shots.ids[0], shots.time[0], shots.values[0, 0]) == ("1", 0.5, 2.5)


def test_a_comma_before_three_digits_is_not_guessed(read):
    text = "shot;time;x\n1;0;1,234\n"
    with pytest.raises(ForewarnError, match=r"'1,234'.*decimal=comma"):
        read(text, labelled=False)
    assert read(text, labelled=False, decimal="comma").shots.values[0, 0] == np.float32(1.234)
    with pytest.raises(ForewarnError, match=r"'1\.234'"):
        read("shot;time;x\n1;0,5;1.234\n", labelled=False)


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_other_encodings_are_named_by_the_user(read, encoding):
    text = ("Données\n" + CLEAN).encode(encoding)
    with pytest.raises(ForewarnError, match="--encoding latin-1"):
        read(text)
    assert_clean(read(text, encoding=encoding))


def test_rounded_and_partly_filled_labels_give_one_time(read):
    assert_clean(read(CLEAN.replace("0.045", "0.046")))
    partial = read(CLEAN.replace("0.045", ""))
    assert_clean(partial)
    assert "1150612032" in partial.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "9,0.06,,1,1.354\n", "Shot 9 has two rows at time 0.06 s .* column ip"),
        (CLEAN + "9,0.08,0.1,3.5e19,\n", "Shot 9 .* column time_until_disrupt"),
        (CLEAN.replace("0.045", "0.048"), "shot 1150612032 disagree"),
        (CLEAN.replace("1.72", "oops"), "shot 1150612032, column li holds 'oops'"),
        (CLEAN.replace("0.045", "soon"), "column time_until_disrupt holds 'soon'"),
        (CLEAN + "9,,,1,1\n", "shot 9 has no value in column time"),
        (CLEAN + "#N/A,0.1,,1,1\n", "no value in column shot"),
        (CLEAN.replace("1150612032", "1.15061E+09"), "lost digits"),
        (CLEAN.replace(",li", ",IP"), "two columns named ip"),
        (CLEAN.replace("shot", "pulse"), "no column shot.*pulse.*--column shot="),
        (CLEAN.replace("time_until_disrupt", "ttd"), "no column time_until_disrupt"),
        (CLEAN + "9,0.1", "as many cells"),
        (CLEAN + "9,0.1,,1,2,3\n", "as many cells"),
        (CLEAN + CLEAN.replace("ip,li", "li,ip"), "second header"),
        (HEADER, "no rows"),
        ("", "empty"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(ForewarnError, match=message):
        read(text)


@pytest.mark.parametrize(
    "name", ["a.parquet", "a.nc", "a.csv.gz", "a.csv.xz", "a.csv.zip", "a.xlsx"]
)
def test_files_that_are_not_what_their_names_say(read, name):
    with pytest.raises(ForewarnError, match=f"Cannot read .*{Path(name).suffix}"):
        read(CLEAN, name)


def test_float32_ids_are_refused(frame):
    with pytest.raises(ForewarnError, match="float32"):
        read_shots(frame.astype(np.float32), Layout())


@pytest.mark.parametrize(
    ("module", "limit"), [(files, "MAX_BYTES"), (shot_rows, "MAX_ROWS"), (shot_rows, "MAX_VALUES")]
)
def test_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(ForewarnError, match=r"limit is|limits are"):
        read(CLEAN)


def test_a_wrong_option_lists_the_right_ones():
    with pytest.raises(ForewarnError, match="s, ms, us"):
        Layout(time_unit="min")


def test_measured_shots_are_the_same_in_every_format(real_data, tmp_path):
    path = real_data / "cmod/cmod_100_shots.csv"
    shots = read_shots(path, Layout()).shots
    assert (len(shots), shots.disruptive.sum(), shots.values.shape) == (100, 45, (8972, 5))
    frame = pd.read_csv(path).sample(frac=1, random_state=0)
    frame.to_parquet(tmp_path / "a.parquet")
    dataset(frame).to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    dataset(frame).to_dataframe().to_csv(tmp_path / "a.csv", index=False)
    for name in ("a.parquet", "a.nc", "a.csv"):
        other = read_shots(tmp_path / name, Layout()).shots
        for part in ("ids", "offsets", "event_time", "time", "values", "signals"):
            assert_array_equal(getattr(other, part), getattr(shots, part))


def test_netcdf_packing_fill_values_and_a_scalar_text_id(tmp_path):
    data = xr.Dataset({"x": ("time", [10.5, np.nan, 12.0]), "shot": "A7"}, {"time": [0, 0.1, 0.2]})
    packed = {"dtype": "int16", "scale_factor": 0.5, "add_offset": 10.0, "_FillValue": -99}
    data.to_netcdf(tmp_path / "a.nc", engine="h5netcdf", encoding={"x": packed})
    shots = read_shots(tmp_path / "a.nc", Layout(), labelled=False).shots
    assert (shots.ids.tolist(), shots.signals) == (["A7"], ("x",))
    assert_array_equal(shots.column("x"), [10.5, np.nan, 12])
