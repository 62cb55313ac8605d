import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from support import FOREWARN, ROOT, command
from watched import append, assert_risks_equal, brief, detector, log

import forewarn
from forewarn.errors import ForewarnError
from forewarn.predictor.policy import Policy
from forewarn.predictor.storage import save_predictor
from forewarn.watching.store import Store


def events_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_risks_are_appended_to_those_of_another_watch(ring, empty_folder):
    model, runs, _ = ring
    runs[0][:100].to_csv("log.csv", index=False)

    def rows_after(state):
        command("watch", model, "log.csv", "--once", "--risks", "risks.csv", "--state", state)
        return len(pd.read_csv("risks.csv"))

    first = rows_after("old")
    assert first > 10
    assert [rows_after("new"), rows_after("old")] == [2 * first] * 2


def test_killed_again_and_again_it_gives_predicts_risks_and_each_event_once(ring, empty_folder):
    model, runs, magnets = ring
    Path("logs").mkdir()
    content = pd.concat(runs).to_csv(index=False).encode()
    pieces = np.array_split(np.frombuffer(content, np.uint8), 12)

    def printed():
        return Path("printed").read_text()

    for turn in range(2):
        before = Path("printed").exists() and printed()
        with Path("printed").open("a") as out:
            process = subprocess.Popen(
                [FOREWARN, "watch", model, "logs", "--risks", "risks.csv"], stdout=out
            )
        try:
            for piece in pieces[6 * turn : 6 * turn + 6]:
                append("logs/log.csv", piece.tobytes())
                time.sleep(0.1)
            deadline = time.monotonic() + 60
            while printed() == (before or ""):  # so that it dies in the middle of its work
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.01)
            time.sleep(0.02)
        finally:
            process.kill()
            process.wait()
    events = events_of(
        printed() + command("watch", model, "logs", "--risks", "risks.csv", "--once")
    )

    predicted = forewarn.load(model).predict("logs")
    assert_risks_equal("risks.csv", predicted)
    assert events == events_of(command("watch", model, "logs", "--once", "--state", "unbroken"))
    assert events == events_of(next(Path(".forewarn").rglob("events.jsonl")).read_text())
    assert not command("watch", model, "logs", "--once")
    alarms = [(it["time"], it["channel"]) for it in events if it["event"] == "alarm"]
    first = predicted[predicted.alarm].groupby("shot").first()
    assert {(it.time, it.drivers.split()[0]) for it in first.itertuples()} <= set(alarms)
    assert [channel for _, channel in alarms] == magnets


@pytest.mark.parametrize("failure", ["save", "tell", "print"])
def test_a_death_at_each_stage_of_telling(watched, failure):
    rows, watch = log(100), watched()
    rows.loc[10, "a"], rows.loc[20, "b"] = 9, 9
    append("logs/log.csv", rows)
    if failure == "print":
        broken = mock.Mock(fileno=sys.__stdout__.fileno, write=mock.Mock(side_effect=OSError))
        with mock.patch.object(sys, "stdout", broken), pytest.raises(OSError):  # noqa: PT011
            watch.watch.poll(1)
    else:
        with mock.patch.object(Store, failure, side_effect=SystemExit), pytest.raises(SystemExit):
            watch.poll()
    append("state/events.jsonl", '{"event": "al')
    watch.restart()
    watch.poll()
    assert [it["id"] for it in watch.events] == [1, 2, 3, 4]
    assert watch.events == events_of(Path("state/events.jsonl").read_text())
    watch.assert_as_predicted(rows)


def test_another_model_goes_on_from_the_same_place(watched):
    rows, watch = log(100), watched()
    rows.loc[40, "a"] = 9
    append("logs/log.csv", rows[:50])
    watch.poll()
    watch.predictor = replace(watch.predictor, policy=Policy(20.0))
    watch.restart()
    append("logs/log.csv", rows[50:])
    watch.poll()
    assert brief(watch.events) == [("alarm", "a", 40), ("clear", "a", 50)]


def test_the_state_holds_no_pickle_and_damage_is_named(watched):
    watch = watched()
    append("logs/log.csv", log(20))
    watch.poll()
    watch.watch.save()
    with np.load("state/state.npz", allow_pickle=False) as state:
        assert {state[name].dtype.kind for name in state} <= set("buif")
    with pytest.raises(ForewarnError, match="Another `forewarn watch`"):
        watched()
    Path("state/state.npz").write_bytes(Path("state/state.npz").read_bytes()[:-200])
    with pytest.raises(ForewarnError, match="Cannot go on from state"):
        watch.restart()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["model", "nowhere"], "does not exist"),
        (["model", "logs", "--once"], "holds no readings of a, b, c"),
        (["model", "logs", "--risks", "logs/risks.csv"], "would change the input"),
        (["model", "logs", "--risks", "mine.csv"], "left as it is"),
        (["model", "logs", "--since", "soon"], "Cannot read --since"),
        (["model", "logs", "--wait", "0"], "above 0"),
        (["model", "epics", "--once"], "need a folder"),
        ([ROOT / "tests/predictor/format_1/cph", "logs"], "trained on shots"),
    ],
)
def test_refusals(empty_folder, words, message):
    save_predictor(detector(), Path("model"))
    Path("logs").mkdir()
    append("logs/other.csv", "time,d\n1700000000,1\n")
    append("mine.csv", "shot,time\n")
    with pytest.raises(SystemExit, match=message):
        command("watch", *words)


@pytest.mark.parametrize("every", [2, 5, 30])
def test_a_log_too_slow_for_the_models_means_is_a_fault(every, ring, watched, caplog):
    model, (run, *_), _ = ring
    predictor, slow = forewarn.load(model), run[::every]
    assert predictor.predict(slow).empty
    assert "slower than the training logs, with a row each 1 s" in caplog.text
    watch = watched(predictor, once=True)
    append("logs/log.csv", slow)
    watch.poll()
    assert [it.get("reason") for it in watch.events] == ["silent"]
