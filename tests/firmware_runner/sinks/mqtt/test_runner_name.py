"""Runners that were given no --name, on one host and one broker."""

import json
import socket
import sys
from contextlib import ExitStack, contextmanager

import pytest

from kinegrove._cli.run_options import RunOptions
from kinegrove._cli.run_outputs import plan_outputs
from kinegrove.edge.results import Event
from tests.brokers import Broker
from tests.programs import wait_for

HOST = socket.gethostname()
DOOR, YARD = (f"rtsp://me:hunter2@127.0.0.1/stream?channel={number}&password=hunter2" for number in (1, 2))


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with Broker(tmp_path) as started:
        yield started


@contextmanager
def running(broker, source, label, **options):
    """A runner whose one action is `label`. It is never given a frame."""
    (sink, _), log = plan_outputs(RunOptions(source, mqtt=broker.url, **options), ("action",), live=True)
    log.status.labels = (label,)
    sink.open()
    try:
        yield sink
    finally:
        sink.close()


def devices(broker):
    """The name of the device that has each action's sensor."""
    configs = map(json.loads, broker.retained("homeassistant/+/+/+/config").values())
    return {each["name"]: each["device"]["name"] for each in configs if "_action_" in each["unique_id"]}


def together(broker, *runners):
    with ExitStack() as started:
        for source, label, options in runners:
            started.enter_context(running(broker, source, label, **options))
    return devices(broker)


@pytest.mark.parametrize(("source", "options"), [(YARD, {}), (DOOR, {"roi": (0, 0, 99, 99)})], ids=["two", "one"])
def test_names_stay_with_their_cameras_in_any_order(broker, source, options):
    door, yard = (DOOR, "knock", {}), (source, "dig", options)
    names = together(broker, door, yard)
    assert names["knock"] == HOST != names["dig"]
    broker.restart()  # It forgets all.
    assert together(broker, yard, door) == names
    assert together(broker, (source.replace("me:hunter2", "me:new"), "dig", options)) == names
    assert "hunter" not in str(broker.retained())


def test_a_runner_that_is_started_twice_clashes_with_nobody_and_keeps_its_name(broker):
    names = together(broker, (DOOR, "knock", {}), (DOOR, "dig", {}))
    assert names["knock"] == HOST != names["dig"]
    assert together(broker, (DOOR, "ring", {}))["ring"] == HOST


def test_a_lone_runner_keeps_the_hosts_name_and_its_events_at_a_new_address(broker, monkeypatch):
    assert together(broker, (DOOR, "knock", {})) == {"knock": HOST}
    subscriber = broker.subscribe()
    monkeypatch.setattr("kinegrove.firmware_runner.sinks.mqtt.runner_name.PATIENCE", 0.3)
    with running(broker, YARD, "dig") as sink:
        sink.write(None, [Event(1, "dig", "start")])
        wait_for(lambda: sink.write(None, []) or subscriber.payloads(f"kinegrove/{HOST}/events"))
    assert devices(broker) == {"dig": HOST}


def test_a_new_camera_that_is_quicker_to_start_does_not_take_the_old_ones_name(broker):
    together(broker, (DOOR, "knock", {}))
    with running(broker, YARD, "dig") as yard, running(broker, DOOR, "knock"):
        wait_for(lambda: yard.write(None, []) or "dig" in devices(broker))
    assert devices(broker)["knock"] == HOST != devices(broker)["dig"]


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for systemd")
def test_services_that_share_no_folder_and_have_no_home_keep_their_names(broker, tmp_path, monkeypatch):
    (tmp_path / "state").touch()
    found = []
    for order in (["knock", "dig"], ["dig", "knock"]):
        broker.restart()
        with ExitStack() as started:
            for label in order:
                monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / label))
                started.enter_context(running(broker, "-", label))
        found.append(devices(broker))
    assert found[0] == found[1]
    assert found[0]["knock"] == HOST != found[0]["dig"]
