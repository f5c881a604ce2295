"""What Linux tells of this process's memory, and of the board's temperature. Elsewhere, both are None."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

STATUS = Path("/proc/self/status")
THERMAL = Path("/sys/class/thermal")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (OSError, TypeError):  # Python raises the second for a sensor that answers "try again".
        return b""


def memory_mb() -> dict[str, float | None]:
    """Resident memory, now and at its peak, in units of 2**20 bytes."""
    # `getrusage` would not do: its peak starts from that of the parent process.
    kilobytes = dict(re.findall(rb"^(Vm\w+):\s*(\d+) kB", _read(STATUS), re.MULTILINE))
    return {
        name: round(int(kilobytes[key]) / 1024, 1) if key in kilobytes else None
        for name, key in (("rss_mb", b"VmRSS"), ("peak_rss_mb", b"VmHWM"))
    }


@cache
def _zone(thermal: Path) -> Path | None:
    """The processor's thermal zone, or else the first."""
    zones = sorted(thermal.glob("thermal_zone*"))
    return min(zones, key=lambda zone: not re.search(rb"(?i)cpu|soc|pkg", _read(zone / "type")), default=None)


def temperature_c() -> float | None:
    if zone := _zone(THERMAL):
        with suppress(ValueError):
            return round(int(_read(zone / "temp")) / 1000, 1)
    return None
