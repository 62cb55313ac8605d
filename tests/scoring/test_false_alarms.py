"""False alarms as an operator counts them, and runs that are flagged from their start."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import command

from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError
from forewarn.learning.assessment.findings import Findings
from forewarn.predictor.anomaly import Reconstruction
from forewarn.predictor.channel_alarms import ChannelAlarms
from forewarn.protocol import CAUSAL
from forewarn.scoring.curves import roc
from forewarn.scoring.detection import detection_counts, detections
from forewarn.scoring.false_alarms import false_alarms, false_alarms_text, threshold_for_weekly
from forewarn.scoring.records import Records, record_highs
from forewarn.scoring.scores import once_each
from forewarn.settings.compose import compose

LARGEST = Reconstruction(("a", "b"), "squared")


def chain_of(readout=LARGEST, tick=1.0, hold=0.0):
    def risk(slices, state):
        return readout.risk(state)

    return SimpleNamespace(
        readout=readout, clocking=SimpleNamespace(tick=tick), hold=hold, risk=risk
    )


def runs_of(ticks, events=(np.nan,), tick=1.0):
    offsets = np.arange(len(events) + 1) * ticks
    ids, time = np.arange(len(events)).astype(str), tick * np.arange(offsets[-1])
    return Episodes(ids, offsets, np.array(events), time, np.empty((len(time), 0)), ())


def text(found, asked=None):
    return " ".join(false_alarms_text({f"test/{k}": v for k, v in found.items()}, asked))


def test_a_worked_example():
    state = np.zeros((7200, 2))
    state[[100, 130, 1000], 0] = state[100, 1] = 2  # the first two are one alarm
    state[3600:] = 2  # a fault run
    found = false_alarms(chain_of(), runs_of(3600, (np.nan, 7200)), state, 1.0)
    assert (found["false_alarms"], found["reference_hours"]) == (3, 1)
    assert found["false_alarms_a_week"] == 504
    assert found["false_alarms_a_week/high"] == pytest.approx(7.754 * 168, rel=1e-3)  # from tables
    assert found["time_in_alarm"] == (90 + 60) / 3600
    assert "more than the 100 a week" in text(found, 100)
    assert "cannot confirm 600 a week" in text(found, 600)
    assert text(found, 2000) == text(found)


@pytest.mark.parametrize(("error", "hold"), [("squared", 0), ("rms", 0), ("squared", 1)])
def test_the_count_is_that_of_the_live_alarms(error, hold):
    state = np.random.default_rng(0).normal(size=(20_000, 2)) ** 2
    readout, threshold = replace(LARGEST, error=error), 2.0 if error == "rms" else 7.0 - 3 * hold
    alarms = ChannelAlarms(readout, threshold, hold)
    on = alarms.step(alarms.start(2, 1.0), state)
    found = false_alarms(chain_of(readout, hold=hold), runs_of(len(state)), state, threshold)
    assert found["false_alarms"] == (np.diff(on.astype(int), axis=0, prepend=0) > 0).sum() > 20
    assert found["time_in_alarm"] == on.any(axis=1).mean()


def test_a_run_flagged_throughout_does_not_pass_for_one_false_alarm():
    found = false_alarms(chain_of(), runs_of(7200), np.tile([2.0, 0], (7200, 1)), 1.0)
    assert "In alarm for 100% of that time" in text(found)
    assert "that rate flatters" in text(found)


def test_a_weekly_rate_holds_on_new_weeks_and_needs_enough_hours():
    chain, weeks = chain_of(tick=60.0), runs_of(100_800, tick=60.0)
    known, new = np.random.default_rng(1).normal(size=(2, 100_800, 2)) ** 2
    threshold = threshold_for_weekly(chain, weeks, known, 10)
    assert 7 < false_alarms(chain, weeks, new, threshold)["false_alarms_a_week"] < 12
    assert threshold_for_weekly(chain, weeks, known, 0.1) == known.max()
    assert threshold_for_weekly(chain, weeks, known, 0.09) is None


def test_no_rate_is_met_by_an_alarm_that_never_clears():
    chain, run = chain_of(), runs_of(36_000)
    state = np.linspace([1, 0], [2, 0], 36_000)
    threshold = threshold_for_weekly(chain, run, state, 1000)
    assert false_alarms(chain, run, state, threshold)["time_in_alarm"] <= 0.05


def test_a_fault_run_flagged_from_its_start_earns_nothing(tmp_path):
    runs, risk = runs_of(7200, (np.nan, 14_400, 21_600)), np.zeros(21_600)
    risk[7200:14_400] = risk[18_000:] = 2
    record_highs(runs, risk, None, 600).save(tmp_path / "saved")
    records = Records.load(tmp_path / "saved")
    found = detections(runs, risk, records, 1.0)
    assert [run.outcome for run in found] == ["quiet", "from the start", "detected"]
    counts = detection_counts(found)
    assert (counts["runs_flagged_from_start"], counts["first_indication_min"]) == (1, 60)
    assert records.warnings_at(1.0).tolist() == [0, 3600]
    assert roc(records, 600, CAUSAL, once_each(records)).area() == 0.5
    known = replace(runs, onset=np.array([np.nan, 7200, np.nan]))
    assert record_highs(known, risk, None, 600).caught(1.0, 600).sum() == 2


@pytest.mark.parametrize(
    "others",
    [
        ["model=rf"],
        ["model=autoencoder", "protocol=paper"],
        ["model=departure", "alarm.false_positive_rate=0.1"],
    ],
)
def test_a_weekly_rate_is_refused_where_it_cannot_apply(others):
    with pytest.raises(ForewarnError, match="false_alarms_a_week"):
        compose(["dataset=aps_sim", "alarm.false_alarms_a_week=1", *others])


def test_train_and_promote_print_the_rate_and_say_when_the_hours_are_too_few(
    workspace, monkeypatch
):
    monkeypatch.setattr(Findings, "plot", lambda *_: None)
    time = 1.7e9 + 60.0 * np.arange(10 * 1440)
    flow = np.random.default_rng(0).normal(size=len(time))
    pd.DataFrame({"time": time, "flow": flow}).to_csv("log.csv", index=False)
    days = {"run": range(10), "start": time[::1440], "end": time[1439::1440], "fault_time": None}
    pd.DataFrame(days).to_csv("runs.csv", index=False)
    job = (
        "dataset=custom_logs",
        "dataset.path=log.csv",
        "dataset.runs=runs.csv",
        "model=departure",
    )
    printed = command("train", *job, "alarm.false_alarms_a_week=20")
    assert "in 48 h of normal test runs" in printed
    assert "too few" not in printed
    assert "Validation scores" not in printed  # there are none without a fault
    printed = command("promote", "custom_logs")
    assert "20 false alarms a week in 48.0 h of normal validation runs" in printed
    assert "in 48 h of normal test runs" in printed
    printed = command("train", *job, "alarm.false_alarms_a_week=1")
    assert "too few to set it for 1 false alarms a week, which takes 168 h" in printed
    assert "cannot confirm 1 a week. That takes at least 503 h" in printed
    # Set again for the holder's rule, any detector has as few false alarms as it is told to.
    assert "best-10min stays with v1" in command("promote", "custom_logs")
