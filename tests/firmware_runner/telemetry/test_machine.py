import platform
import subprocess
import sys

import pytest

from kinegrove.firmware_runner.telemetry import machine


@pytest.mark.skipif(sys.platform != "linux", reason="memory is known only on Linux")
def test_peak_memory_is_the_process_s_own():
    ballast = b"x" * (200 << 20)
    code = "from kinegrove.firmware_runner.telemetry.machine import *; b'x' * (50 << 20); print(*memory_mb().values())"
    rss, peak = map(float, subprocess.check_output([sys.executable, "-c", code]).split())
    assert peak - rss == pytest.approx(50, abs=5)
    assert peak < len(ballast) >> 20


@pytest.mark.parametrize(
    ("zones", "expected"),
    [({}, None), ({"acpitz": "27800", "cpu-thermal": "61320\n"}, 61.3), ({"board": "-5000"}, -5), ({"soc": ""}, None)],
)
def test_the_processors_temperature_is_preferred(tmp_path, monkeypatch, zones, expected):
    monkeypatch.setattr(machine, "THERMAL", tmp_path)
    for number, (kind, reading) in enumerate(zones.items()):
        (zone := tmp_path / f"thermal_zone{number}").mkdir()
        (zone / "type").write_text(kind)
        (zone / "temp").write_text(reading)
    assert machine.temperature_c() == expected


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc keeps it")
def test_what_is_free_amid_the_heap_is_given_back():
    code = """
from kinegrove.firmware_runner.telemetry.machine import *
kept = [b"x" * size for size in [50_000] * 1000][::100]
before = memory_mb()["rss_mb"]
trim_heap()
print(before - memory_mb()["rss_mb"])
"""
    assert float(subprocess.check_output([sys.executable, "-c", code])) > 35
