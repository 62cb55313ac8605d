import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT
from watched import CHANNELS, START, append, brief, detector, log

import forewarn
from forewarn.predictor.level import Level
from forewarn.predictor.policy import Policy


def live(watch, rows, every=5):
    for start in range(0, len(rows), every):
        append("logs/log.csv", rows[start : start + every])
        watch.poll(every)


def test_a_glitch_does_not_hide_the_next_fault(watched):
    rows, watch = log(), watched()
    rows.loc[20, "a"], rows.loc[50:119, "c"] = 1e5, 5
    rows.loc[200, "a"] = 7
    append("logs/log.csv", rows)
    watch.poll()
    assert brief(watch.events) == [
        ("alarm", "a", 20),
        ("alarm", "c", 50),
        ("clear", "a", 81),
        ("clear", "c", 180),
        ("alarm", "a", 200),
        ("clear", "a", 261),
    ]
    assert [it["id"] for it in watch.events] == [1, 2, 3, 4, 5, 6]


def test_an_alarm_stays_on_while_its_channel_is_absent(watched):
    rows, watch = log(), watched()
    rows.loc[20, "b"], rows.loc[30:199, "b"] = 9, np.nan
    live(watch, rows, 20)
    assert brief(watch.events) == [
        ("alarm", "b", 20),
        ("fault", "absent", "b", 40),
        ("clear", "absent", "b", 200),
        ("clear", "b", 200),
    ]


def test_a_channel_that_no_file_has_is_a_fault_and_the_rest_are_watched(watched):
    rows, watch = log(100).drop(columns="c"), watched()
    rows.loc[70, "a"] = 9
    live(watch, rows)
    assert brief(watch.events) == [("fault", "absent", "c", 10), ("alarm", "a", 70)]
    watch.assert_as_predicted(rows)


@pytest.mark.parametrize("gap", [100, 5000])
def test_silence_is_one_event_whether_seen_live_or_afterwards(watched, gap):
    rows = log(60)
    rows.loc[30:, "time"] += gap
    expected = [("fault", "silent", 29), ("clear", "silent", 30 + gap)]
    watch = watched()
    live(watch, rows[:30])
    watch.poll(29)
    assert not watch.events
    watch.poll(2)
    assert brief(watch.events) == expected[:1]
    watch.restart()
    watch.poll(gap)
    live(watch, rows[30:])
    assert brief(watch.events) == expected

    watch.closing.close()
    shutil.rmtree("state")
    later = watched()
    later.poll()
    assert later.events == watch.events


def test_an_empty_folder_and_one_that_goes_away_are_silent(watched):
    watch = watched()
    Path("logs").rmdir()
    watch.poll(31)
    Path("logs").mkdir()
    live(watch, log(10))
    assert [(it["event"], it["reason"]) for it in watch.events] == [
        ("fault", "silent"),
        ("clear", "silent"),
    ]


def test_a_broken_link_and_a_closed_folder_hide_no_other_log(watched, monkeypatch, caplog):
    rows, watch, real = log(40), watched(), os.scandir
    rows.loc[20, "a"] = 9
    Path("logs/latest.csv").symlink_to("purged.csv")
    Path("logs/lost+found").mkdir()

    def scandir(folder):  # since permissions do not hold for root
        if Path(folder).name == "lost+found":
            raise PermissionError(13, "Permission denied", folder)
        return real(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        live(watch, rows, 10)
    assert brief(watch.events) == [("alarm", "a", 20)]
    assert len(caplog.messages) == 1
    assert "lost+found: Permission denied" in caplog.text


def test_a_frozen_logger_is_one_event_and_a_frozen_channel_its_own(watched):
    rows, watch = log(900), watched()
    rows.loc[200:399, list(CHANNELS)], rows.loc[600:799, "b"] = 0.5, 0.25
    append("logs/log.csv", rows)
    watch.poll()
    assert brief(watch.events) == [
        ("fault", "frozen", 261),
        ("clear", "frozen", 400),
        ("fault", "frozen", "b", 721),
        ("clear", "frozen", "b", 800),
    ]


def test_a_set_point_or_a_coarse_reading_is_not_frozen(watched):
    rows, watch = log(1200), watched()
    append("logs/log.csv", rows.assign(a=1.0, b=(np.sin(rows.index / 100) + rows.b / 9).round(1)))
    watch.poll()
    assert not watch.events


BAD_LINES = {
    "1700000050,0.1\n": "unreadable",
    "ERROR: time out\n": "unreadable",
    "yesterday,0.1,0.1,0.1\n": "unreadable",
    "\0\0\0\xff\n": "unreadable",
    ",0.1,0.1,0.1\n": "time",
    "0,0.1,0.1,0.1\n": "time",
    "4000000000,0.1,0.1,0.1\n": "time",
    "1700000450,0.1,0.1,0.1\n": "time",
}


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("line", BAD_LINES)
def test_a_bad_line_is_one_fault_and_costs_no_other(watched, line, alone):
    rows, watch = log(200), watched()
    rows.loc[55, "a"] = 9
    live(watch, rows[:50], 25)
    append("logs/log.csv", line)
    if alone:
        watch.poll()
        watch.restart()
    live(watch, rows[50:75], 25)
    watch.restart()
    live(watch, rows[75:], 25)
    watch.assert_as_predicted(rows)
    faults = [
        (it["event"], it["reason"], Path(it["file"]).name) for it in watch.events if "reason" in it
    ]
    assert faults == [(kind, BAD_LINES[line], "log.csv") for kind in ("fault", "clear")]
    assert ("alarm", "a", 55) in brief(watch.events)


def test_text_in_a_cell_is_no_reading(watched):
    rows, watch = log(40), watched()
    rows.loc[20, "b"] = np.nan
    append("logs/log.csv", rows.to_csv(index=False, na_rep="Disconnected"))
    watch.poll()
    watch.assert_as_predicted(rows)


def test_a_clock_that_is_set_back_is_followed(watched):
    rows, watch = log(300), watched()
    rows.loc[100:, "time"] -= 3600
    rows.loc[200, "c"] = 9
    live(watch, rows)
    events = brief(watch.events)
    assert events[0][:2] == ("fault", "time")
    assert ("alarm", "c", 200 - 3600) in events
    assert 2 * sum(it[0] == "clear" for it in events) == len(events)


def test_an_old_log_that_is_copied_in_repeats_nothing(watched):
    rows, watch = log(1200), watched()
    rows.loc[900, "a"] = 9
    append("logs/log.csv", rows)
    watch.poll()
    for start in range(0, 1200, 80):
        append("logs/copy.csv", rows[start : start + 80])
        watch.poll(5)
    assert [it[:2] for it in brief(watch.events)] == [
        ("alarm", "a"),
        ("clear", "a"),
        ("fault", "silent"),
    ]


def test_a_dead_logger_holds_up_the_others_only_for_the_wait(watched):
    rows, watch = log(120), watched()
    rows.loc[60, "a"] = 9
    for start in range(0, 120, 5):
        append("logs/log.csv", rows[start : start + 5][["time", "a", "b"]])
        if start < 20:
            append("logs/c.csv", rows[start : start + 5][["time", "c"]])
        watch.poll(5)
    assert brief(watch.events) == [("fault", "absent", "c", 30), ("alarm", "a", 60)]
    watch.assert_as_predicted("logs")


def test_a_logger_that_writes_in_bursts_is_late_once_and_then_waited_for(watched):
    rows, watch = log(600), watched()
    rows.loc[410, "c"] = 9
    for stop in range(10, 601, 10):
        append("logs/log.csv", rows[stop - 10 : stop][["time", "a", "b"]])
        if stop % 100 == 0:
            append("logs/c.csv", rows[stop - 100 : stop][["time", "c"]])
        watch.poll(10)
    risen = [it[:-1] for it in brief(watch.events) if it[0] != "clear"]
    assert risen == [("fault", "absent", "c"), ("fault", "late"), ("alarm", "c")]


def test_a_slow_channel_in_its_own_file_is_neither_late_nor_absent(watched):
    rows, watch = log(400), watched(detector(ages=(10, 10, 135)))
    for stop in range(5, 401, 5):
        append("logs/log.csv", rows[stop - 5 : stop][["time", "a", "b"]])
        if stop % 60 == 40:
            append("logs/c.csv", rows[stop - 10 :][:1][["time", "c"]])
        watch.poll(5)
    watch.poll(29)
    assert not watch.events
    found = pd.read_csv("risks.csv").risk
    assert len(found) > 330
    np.testing.assert_allclose(found, watch.predictor.predict("logs").risk[: len(found)])


def test_a_damaged_file_is_a_fault_once_it_has_stopped_changing_and_notes_are_not(watched):
    watch = watched()
    append("logs/old.parquet", b"PAR1 and no more")
    append("logs/README.txt", "These logs are from hall 2.\n")
    append("logs/runs.csv", "run,start,end,fault_time\n1,0,1,\n")
    live(watch, log(25))
    assert not watch.events
    live(watch, log(200)[25:])
    watch.restart()
    watch.poll(31)
    events = [(it["event"], Path(it["file"]).name) for it in watch.events if "file" in it]
    assert events == [("fault", "old.parquet"), ("clear", "old.parquet")]
    watch.assert_as_predicted(log(200))


def test_since_skips_the_past(watched):
    rows, watch = log(100), watched(since=START + 60)
    rows.loc[10, "a"] = 9
    append("logs/log.csv", rows)
    watch.poll()
    watch.assert_as_predicted(rows[60:])
    assert not watch.events


@pytest.mark.parametrize("model", ["supply", "autoencoder"])
def test_a_released_predictor(watched, model):
    predictor = forewarn.load(ROOT / "tests/predictor/format_1" / model)
    values = np.random.default_rng(0).normal(50, 1, (90, len(predictor.signals)))
    values[np.random.default_rng(1).random(values.shape) < 0.2] = np.nan
    rows = pd.DataFrame(values, columns=predictor.signals).assign(time=START + np.arange(90))
    watch = watched(predictor)
    live(watch, rows[:42], 21)
    watch.watch.save()
    watch.restart()
    live(watch, rows[42:], 24)
    watch.assert_as_predicted(rows)


def test_a_model_that_scores_no_channel_has_one_alarm(watched):
    plain = detector(hold=2.0)
    chain = replace(plain.chain, readout=Level("a", 1, 0.0))
    rows, watch = log(200), watched(replace(plain, chain=chain, policy=Policy(0.9)))
    rows.loc[[20, 21, *range(50, 60)], "a"] = 99
    live(watch, rows, 50)
    watch.assert_as_predicted(rows)
    assert brief(watch.events) == [("alarm", 53), ("clear", 120)]


def test_files_of_one_row_each_are_followed_after_an_outage(watched):
    rows, watch = log(8, step=5), watched()
    rows.loc[4:, "time"] += 900
    for at in range(8):
        append(f"logs/{at}.csv", rows[at : at + 1])
        watch.poll(5)
    watch.assert_as_predicted(rows)


def test_rows_that_came_late_while_it_was_stopped_are_a_fault(watched):
    rows, watch = log(60), watched()
    append("logs/log.csv", rows[["time", "a", "b"]])
    append("logs/c.csv", rows[:9][["time", "c"]])
    watch.poll()
    watch.poll(31)
    append("logs/c.csv", rows[9:][["time", "c"]])
    watch.restart()
    watch.poll()
    assert ("fault", "late", 59) in brief(watch.events)
