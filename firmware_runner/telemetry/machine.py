"""This process's memory, and what Linux tells of the board's temperature."""

import ctypes
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

STATUS = Path("/proc/self/status")
THERMAL = Path("/sys/class/thermal")
M_ARENA_MAX = -8
MACH_TASK_BASIC_INFO = 20  # Its first three fields are the virtual size, the resident size, and the peak of that.


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (OSError, TypeError):  # Python raises the second for a sensor that answers "try again".
        return b""


def _resident() -> list[int | None]:
    """In bytes, now and at the peak."""
    if sys.platform == "win32":
        counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS: two DWORDs, the peak, the working set.
        done = ctypes.windll.kernel32.K32GetProcessMemoryInfo(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))
        return [counters[2], counters[1]] if done else [None, None]
    elif sys.platform == "darwin":
        system, info, words = ctypes.CDLL(None), (ctypes.c_uint64 * 6)(), ctypes.c_uint(12)
        task = ctypes.c_uint.in_dll(system, "mach_task_self_")
        failed = system.task_info(task, MACH_TASK_BASIC_INFO, info, ctypes.byref(words))
        return [None, None] if failed else [info[1], info[2]]
    else:
        # `getrusage` would not do: its peak starts from that of the parent process.
        kilobytes = dict(re.findall(rb"^(Vm\w+):\s*(\d+) kB", _read(STATUS), re.MULTILINE))
        return [int(kilobytes[key]) << 10 if key in kilobytes else None for key in (b"VmRSS", b"VmHWM")]


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _call_glibc(name: str, *values: int) -> None:
    if sys.platform == "linux" and (function := getattr(_libc(), name, None)):
        function(*values)


def share_one_heap() -> None:
    """glibc would give each thread its own, and each would keep the most that its threads ever held."""
    _call_glibc("mallopt", M_ARENA_MAX, 1)


def trim_heap() -> None:
    """glibc gives back only what is free at the end of its heap, unless it is told to."""
    _call_glibc("malloc_trim", 0)


def memory_mb() -> dict[str, float | None]:
    """Resident memory, now and at its peak, in units of 2**20 bytes."""
    now, peak = (None if size is None else round(size / 2**20, 1) for size in _resident())
    return {"rss_mb": now, "peak_rss_mb": peak}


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
