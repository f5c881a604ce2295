import json
import tracemalloc
from types import SimpleNamespace

import pytest

from kinegrove.firmware_runner.telemetry import fps_log, machine, stages
from kinegrove.firmware_runner.telemetry.fps_log import FpsLog


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    for module in (fps_log, stages):
        monkeypatch.setattr(module, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(fps_log, "process_time", lambda: clock.now / 4)
    monkeypatch.setattr(fps_log, "temperature_c", lambda: 48.3)
    return clock


def play(log, clock, frames, decode, compute):
    for _ in range(frames):
        for stage, seconds in (("decode", decode), ("vfast", compute)):
            clock.now += seconds
            log.timer.lap(stage)
        log.count(compute)


def test_lines_cover_their_interval_and_the_last_the_whole_run(tmp_path, clock):
    log = FpsLog(tmp_path / "fps.jsonl")
    clock.now += 60
    log.open()
    play(log, clock, 160, 3 / 128, 1 / 128)
    play(log, clock, 40, 1 / 16, 1 / 16)
    returned = log.finish()
    log.close()
    first, second, final = map(json.loads, (tmp_path / "fps.jsonl").read_text().splitlines())
    assert final == returned
    fast, slow = pytest.approx(1000 / 128, rel=0.012), pytest.approx(62.5, rel=0.012)
    del first["rss_mb"], first["peak_rss_mb"]
    assert first == {
        "type": "fps",
        "final": False,
        "frames": 160,
        "dropped": 0,
        "skipped": 0,
        "fps": 32,
        "compute_fps": 128,
        "latency_ms": {"p50": fast, "p99": fast},
        "stages_ms": {"decode": 23.4375, "vfast": 7.8125},
        "cpu_percent": 25,
        "temperature_c": 48.3,
    }
    assert (second["frames"], second["fps"], second["compute_fps"]) == (200, 8, 16)
    assert second["latency_ms"] == {"p50": slow, "p99": slow}
    assert second["stages_ms"] == {"decode": 62.5, "vfast": 62.5}
    assert (final["final"], final["frames"], final["fps"], final["compute_fps"]) == (True, 200, 20, 53.33)
    assert final["latency_ms"] == {"p50": fast, "p99": slow}
    assert final["stages_ms"] == {"decode": 31.25, "vfast": 18.75}


def test_text_goes_to_standard_error_even_where_memory_is_unknown(clock, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(machine, "STATUS", tmp_path / "missing")
    log = FpsLog()
    log.open()
    play(log, clock, 10, 0.039, 0.001)
    record = log.finish()
    assert (record["rss_mb"], record["peak_rss_mb"]) == (None, None)
    assert capsys.readouterr() == (
        "",
        "total: 10 frames, 0 dropped | 25.0 fps, compute 1000.0 fps | latency p50 1.01 ms, p99 1.01 ms"
        " | decode 39.000, vfast 1.000 ms | CPU 25%, 48 C\n",
    )


def test_a_silent_log_of_any_latencies_stays_the_same_size(clock, capsys):
    log = FpsLog(silent=True)
    log.open()
    for latency in (0, 1e-9, 1e6):
        play(log, clock, 1, 0, latency)
    tracemalloc.start()
    play(log, clock, 20_000, 0.001, 0.001)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 50_000
    assert log.finish()["frames"] == 20_003
    assert capsys.readouterr() == ("", "")
