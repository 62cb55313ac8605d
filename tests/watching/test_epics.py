"""With real caproto servers and clients, all on loopback."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pandas as pd
import pytest
from ioc import Ioc, loopback_settings, until
from support import FOREWARN
from watched import CHANNELS, detector

import forewarn
from forewarn.errors import ForewarnError
from forewarn.predictor.storage import save_predictor


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    sink, settings = loopback_settings()
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    # Or a client looks for a lost server only every 5 s. The variable is read at import.
    monkeypatch.setenv("CAPROTO_CLIENT_MAX_RETRY_SEARCHES_INTERVAL_SEC", "0.1")
    monkeypatch.setattr("caproto.client.common.MAX_RETRY_SEARCHES_INTERVAL", 0.1)
    with sink:
        yield


@pytest.fixture
def ioc():
    made = []
    yield lambda names: made.append(Ioc(names)) or made[-1]
    for each in made:
        each.stop()


@pytest.fixture
def client():
    from forewarn.watching.epics import Client

    with Client(timeout=30) as context:
        yield context


def shown(client, name):
    answer = client.get_pvs(f"FW:{name}")[0].read(data_type="status")
    return answer.data[0], answer.metadata.severity


def test_a_simulated_ring_gives_predicts_risks_and_its_alarm_is_read_back(
    ring, ioc, watched, client, monkeypatch
):
    from caproto import ChannelType

    from forewarn.watching import epics

    model, (run, *_), (magnet, *_) = ring
    predictor = forewarn.load(model)
    rows = run[:345]

    clock = SimpleNamespace(monotonic=time.monotonic, sleep=time.sleep)  # minutes pass in a second
    monkeypatch.setattr(epics, "time", clock)
    machine = ioc(predictor.signals)
    watch = watched(predictor, None, serve="FW:")
    assert shown(client, "ALARMS") == (0, 3)
    for number, row in enumerate(rows.to_dict("records")):
        clock.time = Mock(return_value=row.pop("time") + 0.01)
        machine.set(row)
        watch.poll(0)
        if number == 15:
            assert shown(client, "ALARMS") == shown(client, f"{magnet}:ALARM") == (0, 0)

    watch.assert_as_predicted(rows)
    assert [it["channel"] for it in watch.events if it["event"] == "alarm"] == [magnet]
    assert shown(client, "ALARMS") == shown(client, f"{magnet}:ALARM") == (1, 2)
    assert shown(client, "RISK")[0] == pytest.approx(pd.read_csv("risks.csv").risk.iloc[-1])
    assert not machine.writes

    (alarm,) = client.get_pvs(f"FW:{magnet}:ALARM")
    alarm.write(0, wait=False)
    assert alarm.read(data_type=ChannelType.STSACK_STRING).metadata.acks == 2
    alarm.write(2, data_type=ChannelType.PUT_ACKS)
    assert alarm.read(data_type=ChannelType.STSACK_STRING).metadata.acks == 0
    assert shown(client, f"{magnet}:ALARM") == (1, 2)


def test_the_command_rides_out_a_restart_of_the_machines_server(ioc, client, empty_folder):
    save_predictor(detector(tick=0.1, ages=(5, 5, 5)), Path("model"))
    machine = ioc(CHANNELS)
    machine.set({"b": 0.5}, severity=3)

    def told(*wanted):
        events = map(json.loads, Path("printed").read_text().splitlines())
        return wanted in [(it["event"], it.get("reason"), it["channel"]) for it in events]

    with Path("printed").open("w") as out:
        words = ["watch", "model", "epics", "--serve", "FW:", "--wait", "1s"]
        process = subprocess.Popen([FOREWARN, *words], stdout=out)
    try:
        until(lambda: told("fault", "absent", "b"))
        until(lambda: shown(client, "b:FAULT") == (1, 1))
        machine.stop()
        until(lambda: told("fault", "silent", None))
        until(lambda: shown(client, "ALARMS") == (0, 3))
        ioc(CHANNELS).set({"c": 9.0})
        until(lambda: told("alarm", None, "c"))
        assert told("clear", "silent", None)
        until(lambda: shown(client, "c:ALARM") == (1, 2))
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
    finally:
        process.kill()
        process.wait()


def test_it_will_not_share_an_iocs_port(ioc, watched, monkeypatch):
    ioc(CHANNELS)
    monkeypatch.delenv("EPICS_CAS_SERVER_PORT")
    with pytest.raises(ForewarnError, match="EPICS_CAS_SERVER_PORT"):
        watched(serve="FW:")


def test_the_server_stays_on_this_computer_unless_told_otherwise():
    from forewarn.watching.server import local_unless_set

    assert local_unless_set({"EPICS_CAS_INTF_ADDR_LIST": " "}) == {
        "EPICS_CAS_INTF_ADDR_LIST": "127.0.0.1",
        "EPICS_CAS_BEACON_ADDR_LIST": "127.0.0.1",
        "EPICS_CAS_AUTO_BEACON_ADDR_LIST": "NO",
    }
    assert not local_unless_set(os.environ)


def test_a_server_that_refuses_the_first_connection_is_tried_again(ioc, client):
    ioc(["FW:a"])
    real, failures = client.get_circuit_manager, [ConnectionRefusedError()]

    def connect(*arguments):
        if failures:
            raise failures.pop()
        return real(*arguments)

    client.get_circuit_manager = connect
    assert shown(client, "a") == (0, 0)
    assert not failures
