"""What `forewarn label` reads, writes and refuses to write."""

from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from currents import whole_shots
from support import command, contents, train

import forewarn


@pytest.fixture
def raw(empty_folder):
    frame = whole_shots("reactor", 8)[0]
    frame.to_parquet("raw.parquet")
    return frame


@pytest.mark.parametrize(
    ("machine", "out"), [("tabletop", "out.csv"), ("spherical", "out.parquet")]
)
def test_the_output_trains_as_it_is(machine, out, workspace):
    frame = whole_shots(machine, 40, faults=True)[0]
    frame = frame.assign(ip_prog=frame.programme * 15e3, time=frame.time * 1e3)
    frame.rename(columns={"ip": "Current"}).to_csv("raw.csv", sep=";", decimal=",")
    options = ("--column", "ip=current", "--time-unit", "ms")
    printed = command("label", "raw.csv", "--out", out, *options)
    assert "20 disruptive" in printed
    assert "ip_prog is left out" in printed
    assert set(forewarn.inspect(out)["dropped"].values()) <= {"under 150 ms of flattop"}
    assert "test/auwtc_ms" in train("dataset=custom", f"dataset.path={out}", "model=cph").metrics


def test_doubtful_shots_are_listed_and_plotted(raw):
    raw[(raw.shot != 101) | (raw.time < 3)].to_parquet("raw.parquet")
    printed = command("label", "raw.parquet", "--out", "out.parquet")
    assert "the record ends at full current: 101" in printed
    shots = pd.read_csv("out.parquet.review/shots.csv")
    assert shots.dropna(subset="doubt").shot.tolist() == [101]
    assert Path("out.parquet.review/doubtful_1.png").read_bytes().startswith(b"\x89PNG")
    assert set(pd.read_parquet("out.parquet").shot) == set(raw.shot) - {101}


def test_python_gives_the_same_rows_with_every_column_and_writes_nothing(raw):
    raw["operator"] = raw.shot.map("=machine {}".format)
    raw["time"] = raw.time.round(4)
    raw.to_parquet("raw.parquet")
    before, copy = contents(), raw.copy()
    found = forewarn.label(raw, details=True)
    assert len(found.plot(100, 103).axes) == 2
    assert contents() == before
    pd.testing.assert_frame_equal(raw, copy)
    frame = forewarn.label(raw.sample(frac=1, random_state=0))
    same = frame[["shot", "time"]].merge(raw)
    pd.testing.assert_frame_equal(frame[raw.columns], same, check_dtype=False, atol=1e-6)
    for out in ("out.parquet", "out.csv"):
        command("label", "raw.parquet", "--out", out)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame)
    assert pd.read_csv("out.csv").operator[0] == "'=machine 100"


@pytest.mark.parametrize("form", ["time_until_disrupt", "t_disrupt", "a second file"])
def test_given_labels_are_replaced_only_on_request_and_are_then_reported(raw, form):
    moment, options = raw.shot.map({101: 3.0}), {}
    if form == "a second file":
        Path("times.csv").write_text("shot,t_disrupt\n101,3\n")
        options = {"disruptions": "times.csv"}
    else:
        forewarn.label(raw.assign(**{form: float("nan")}))
        raw[form] = moment if form == "t_disrupt" else moment - raw.time
    with pytest.raises(forewarn.ForewarnError, match=r"already has disruption times.*--relabel"):
        forewarn.label(raw, **options)
    found = forewarn.label(raw, details=True, relabel=True, **options)
    shot = found.shots.set_index("shot").loc[101]
    assert shot.given_time == pytest.approx(3)
    assert shot.doubt == "differs from the given label"
    assert "t_disrupt" not in found.frame


def test_the_command_relabels_on_request(raw):
    raw.assign(time_until_disrupt=(3 - raw.time).where(raw.shot == 100)).to_parquet("raw.parquet")
    command("label", "raw.parquet", "--out", "out.parquet", "--relabel")
    assert pd.read_csv("out.parquet.review/shots.csv").given_time.count() == 1


def test_a_row_of_units_and_a_group_cost_no_column(raw):
    raw = raw.assign(time=(raw.time * 1e3).round(1), machine="east", day=raw.shot // 2)
    header, rows = raw.to_csv(index=False).split("\n", 1)
    Path("raw.csv").write_text(f"{header}\n,ms{',' * (raw.shape[1] - 2)}\n{rows}")
    frame = forewarn.label("raw.csv", group="day")
    assert (frame.machine == "east").all()
    assert (frame.day.astype(int) == frame.shot // 2).all()


def test_only_its_own_untouched_output_is_replaced(raw):
    for _ in range(2):
        command("label", "raw.parquet", "--out", "out.csv")
    command("label", "raw.parquet", "--out", "noted.csv")
    for path in ("out.csv", "noted.csv.review/shots.csv"):
        Path(path).write_text(Path(path).read_text() + "checked\n")
    Path("theirs.csv").write_text("shot,time,time_until_disrupt,ip\n1,0,1,5\n")
    Path("link.parquet").symlink_to("raw.parquet")
    before = contents()
    for source, out, message in [
        *(("raw.parquet", f"{it}.csv", "move it away") for it in ("out", "noted", "theirs")),
        ("raw.parquet", "raw.parquet", "would change the input"),
        ("raw.parquet", "link.parquet", "would change the input"),
        (".", "new.csv", "would change the input"),
        ("raw.parquet", "out.txt", "ending in .csv or .parquet"),
    ]:
        with pytest.raises(SystemExit, match=message):
            command("label", source, "--out", out)
    assert contents() == before


def test_an_interrupted_command_leaves_the_old_output(raw):
    command("label", "raw.parquet", "--out", "out.csv")
    raw[(raw.shot != 101) | (raw.time < 3)].to_parquet("raw.parquet")
    before = contents()
    stop = mock.patch("forewarn.plots.style.StyledFigure.savefig", side_effect=KeyboardInterrupt)
    with stop, pytest.raises(SystemExit):
        command("label", "raw.parquet", "--out", "out.csv")
    assert contents() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"other": "ip"}}, "no numeric column ip.*--column ip=NAME"),
        ({"quench_time": 0}, "must be over 0"),
        ({"quench": 1}, "no option quench"),
    ],
)
def test_mistakes_are_named(options, message, raw):
    with pytest.raises(forewarn.ForewarnError, match=message):
        forewarn.label(raw, **options)
