import io
import json
import sys

import pytest

from kinegrove.edge.results import ActionResult, Event
from kinegrove.firmware_runner.sinks.files.results import JsonLinesSink
from kinegrove.firmware_runner.telemetry.status import Status, iso_time


def test_the_file_is_replaced_and_lines_are_there_at_once(tmp_path):
    path = tmp_path / "results.jsonl"
    path.write_text("earlier\n" * 100)
    results = [ActionResult(0.2, label, 0.9, {label: 0.9}) for label in ("手を振る", "T\udcfcr")]
    sink = JsonLinesSink(path)
    sink.open()
    sink.write(None, results)
    assert [json.loads(line) for line in path.read_bytes().splitlines()] == [r.to_dict() for r in results]
    sink.close()


def test_standard_output_is_utf8_in_any_locale_and_stays_open(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding="ascii"))
    sink = JsonLinesSink()
    sink.open()
    sink.write(None, [ActionResult(0.2, "Tür", 0.5, {})])
    sink.close()
    expected = '{"type": "action", "time": 0.2, "label": "Tür", "confidence": 0.5, "scores": {}, "actors": []}\n'
    assert written.getvalue() == expected.encode()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_reported_with_the_path():
    sink = JsonLinesSink("/dev/full")
    sink.open()
    with pytest.raises(OSError, match=r"No space left.*/dev/full"):
        sink.write(None, [ActionResult(0.2, "wave", 0.5, {})])
    sink.close()


def test_a_live_run_appends_events_alone_with_their_timestamps(tmp_path):
    path, status, event = tmp_path / "events.jsonl", Status(origin=1e9), Event(2.5, "wave", "start")
    for _ in range(2):
        sink = JsonLinesSink(path, status, rotate_bytes=1000, events_only=True)
        sink.open()
        sink.write(None, [ActionResult(2.5, "wave", 0.5, {}), event])
        sink.close()
    expected = event.to_dict() | {"timestamp": iso_time(1e9 + 2.5)}
    assert [json.loads(line) for line in path.read_bytes().splitlines()] == [expected] * 2
