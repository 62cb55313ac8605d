"""Machines, groups and stray times."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from forewarn.errors import ForewarnError
from forewarn.sources.layout import Layout
from forewarn.sources.shot_table import read_shots
from forewarn.sources.source import open_shots

SECOND = np.arange(100) / 100


def shot(number, time=SECOND, end=np.nan, **others):
    time = np.asarray(time)
    columns = {"shot": number, "time": time, "time_until_disrupt": end - time, "x": time}
    return pd.DataFrame(columns | others)


def read(*parts, **layout):
    return read_shots(pd.concat(parts), Layout(**layout)).shots


def test_two_machines_keep_their_shots_apart(tmp_path):
    parts = [shot(7, machine="east"), shot(7, end=1, machine="cmod"), shot(10, machine="cmod")]
    shots = read(*parts)
    assert shots.ids.tolist() == ["cmod:7", "cmod:10", "east:7"]
    assert (shots.group.tolist(), shots.signals) == (["cmod", "cmod", "east"], ("x",))
    assert read(shot("east:7", machine="east"), *parts[1:]).ids.tolist() == shots.ids.tolist()
    assert read(*parts[1:]).ids.tolist() == ["7", "10"]
    with pytest.raises(ForewarnError, match="shot 8 name no machine"):
        read(*parts, shot(8))
    with pytest.raises(ForewarnError, match="spelled in two ways"):
        read(*parts, shot(8, machine="C-Mod"))

    table = tmp_path / "times.csv"
    table.write_text("machine,shot,t_disrupt\neast,7,1.5\n")
    assert_allclose(read(*parts, disruptions=str(table)).event_time, [np.nan, np.nan, 1.5])
    for text, message in {
        "shot,t_disrupt\n7,1.5\n": "needs a column machine",
        "machine,shot,t_disrupt\neast,7,1.5\nC-Mod,10,1.5\n": "spelled in two ways",
        "machine,shot,t_disrupt\neast,7,1.5\n,10,1.5\n": "no machine for shot 10",
    }.items():
        table.write_text(text)
        with pytest.raises(ForewarnError, match=message):
            read(*parts, disruptions=str(table))


@pytest.mark.parametrize(
    "other",
    [shot(7, SECOND + 0.003), shot(7, SECOND + 1, end=2), shot(7, x=0), shot(7).iloc[:, 1:]],
)
def test_one_number_in_two_machines_files_is_refused(tmp_path, other):
    for machine, rows in {"cmod": shot(7)[other.columns], "east": other}.items():
        (tmp_path / machine).mkdir()
        rows.to_csv(tmp_path / machine / "7.csv")
    with pytest.raises(ForewarnError, match="two machines"):
        read_shots(tmp_path, Layout())
    for machine in ("cmod", "east"):
        (tmp_path / machine).rename(tmp_path / f"machine={machine}")
    assert read_shots(tmp_path, Layout()).shots.ids.tolist() == ["cmod:7", "east:7"]


def test_a_named_column_gives_the_groups():
    parts = [shot(1, Day=20240301.0, machine=3), shot(2, Day=np.nan, machine=3)]
    for layout in [{"group": "Day"}, {"group": "run_day", "columns": {"run_day": "day"}}]:
        ((shots,),) = (source := open_shots(pd.concat(parts), Layout(**layout))).read(["x"], None)
        assert (shots.group.tolist(), source.columns) == (["20240301", ""], ("x",))
    with pytest.raises(ForewarnError, match="Shot 1 is in two groups, a and b"):
        read(shot(1, day=["a", "b"] * 50), group="day")
    with pytest.raises(ForewarnError, match="no column week"):
        read(*parts, group="week")


@pytest.mark.parametrize("labelled", [True, False])
def test_the_stray_time_case(labelled):
    path = Path(__file__).parent / "cases/stray_time/shots.csv"
    with pytest.raises(ForewarnError, match=r"data row 24: shot 1130000001 .* 99999 s"):
        read_shots(path, Layout(), labelled=labelled)


@pytest.mark.parametrize("others", [0, 1, 9])
@pytest.mark.parametrize(
    "strays", [[999], [30], [-30], [30, 60], [-99, 1e9], 1000 * SECOND[50:]], ids=lambda it: it[0]
)
def test_stray_times_are_refused(others, strays):
    parts = [shot(77, [*SECOND, *strays]), *map(shot, range(others))]
    with pytest.raises(ForewarnError, match="shot 77 has a stray time"):
        read(*parts)
    assert len(read(*parts, slow_times="accept")) == others + 1


@pytest.mark.parametrize(
    "times",
    [
        [[*SECOND, *SECOND + 10]],  # a pause between two stretches of data
        [[*SECOND, 2.5]],
        [[0.01, 0.02, 0.99], SECOND, SECOND],  # few rows, within the others' times
        [[-10, *SECOND]] * 3,  # a baseline before every shot
        [SECOND * 100, SECOND, SECOND],  # a long pulse
        [[*SECOND[::10], *0.91 + SECOND / 100]],  # fast rows at the end
    ],
)
def test_real_gaps_are_kept(times):
    assert read(*(shot(*it) for it in enumerate(times))).lengths.tolist() == [*map(len, times)]


def test_shots_timed_in_matlab_days_are_refused():
    with pytest.raises(ForewarnError, match="MATLAB"):
        read(shot(1, 739312.3333 + SECOND / 86400))
