"""Counts the instructions that each kernel executes for a frame on Cortex-A53, x86-64-v2 and x86-64-v3, under qemu.

The video is run here, once to time every kernel call and once to record a few, drawn in proportion to their time.
Those are replayed in the two kits, which must be packed from this checkout. So ratios compare the very same calls,
while totals are estimates. The C library's memset and memcpy are not counted. An instruction is not a cycle.
"""

import argparse
import ctypes
import marshal
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from time import thread_time_ns
from typing import Any

import numpy as np

from benchmarks import replay_calls
from benchmarks.vectors import extract_library
from kinegrove import read_frames
from kinegrove._install import STARTER
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.kernels.kernel import KERNELS, Kernel
from kinegrove.edge.kernels.signature import declared
from kinegrove.edge.pipeline import Pipeline

# An address, bytes and a mnemonic. The bytes of a long x86 instruction run on to a line that has none.
INSTRUCTION = re.compile(rb"0x\w+:  \w+(?: \w\w)*  +\S")

Call = tuple[str, list[bytes], list[Any]]  # The kernel, the buffers that its arrays lie in, and its arguments.


def run_video(video: Path, tasks: list[str], frames: int, around: Callable[..., Any]) -> int:
    """Run with `around(kernel, *arguments)` in place of each call. Returns the number of frames."""
    pipeline, usual = Pipeline(Bundle.load(STARTER), tasks), vars(Kernel)["__call__"]
    Kernel.__call__ = around  # type: ignore[method-assign]
    try:
        pictures = islice(read_frames(video, grey=not pipeline.uses_colour), frames)
        return len([pipeline.push(each.image, each.time) for each in pictures])
    finally:
        Kernel.__call__ = usual  # type: ignore[method-assign]


def snapshot(source: Callable[..., Any], values: tuple[Any, ...]) -> Call:
    """Views keep their place in the array that owns them, since kernels work a little beyond a row's end."""
    buffers: dict[tuple[int, int], int] = {}
    arguments: list[Any] = []
    for layout, value in zip(declared(source)[0], values, strict=True):
        if layout.ndim:
            owner = value.base if isinstance(value.base, np.ndarray) else value
            low, high = np.lib.array_utils.byte_bounds(owner)
            buffer = buffers.setdefault((low, high), len(buffers))
            arguments.append((buffer, value.ctypes.data - low, value.shape, value.flags.num, value.dtype.num))
        else:
            arguments.append(float(value) if layout.dtype == "float64" else int(value))
    return f"{source.__module__}.{source.__name__}", [ctypes.string_at(a, b - a) for a, b in buffers], arguments


def sample(video: Path, tasks: list[str], frames: int, draws: int) -> list[tuple[Call, float]]:
    """Up to `draws` calls of each kernel, each with the number of calls a frame that it stands for."""
    times: dict[Any, list[int]] = defaultdict(list)

    def timed(kernel: Any, *values: Any) -> Any:
        code, start = kernel.bind(), thread_time_ns()
        result = code(*values)
        times[kernel].append(thread_time_ns() - start)
        return result

    frames = run_video(video, tasks, frames, timed)
    weights: Counter[tuple[Any, int]] = Counter()
    for kernel, spent in times.items():
        order, step = np.argsort(spent), sum(spent) / draws
        for call in order[np.searchsorted(np.cumsum(np.sort(spent)), (np.arange(draws) + 0.5) * step)]:
            weights[kernel, call] += step / spent[call] / frames
    numbers, calls = {kernel: count() for kernel in KERNELS}, []

    def recorded(kernel: Any, *values: Any) -> Any:
        if weight := weights[kernel, next(numbers[kernel])]:
            calls.append((snapshot(kernel.source, values), float(weight)))
        return kernel.bind()(*values)

    run_video(video, tasks, frames, recorded)
    return calls


def executed(log: Path) -> Iterator[int]:
    """The instructions of each call. qemu lists a block when it first meets it, and writes a line whenever it runs."""
    lengths: dict[bytes, int] = {}
    listed = total = 0
    with log.open("rb") as lines:
        for line in lines:
            if line.startswith(b"Trace"):
                if listed:
                    lengths[line], listed = listed, 0
                total += lengths[line]
            elif INSTRUCTION.match(line):
                listed += 1
            elif line == replay_calls.END:
                yield total
                total = 0


def replay(qemu: list[str], python: Path, library: Path, calls: Path, processor: str) -> list[int]:
    program, log = [str(python), "-BIS", replay_calls.__file__, str(library)], calls.with_name("log")
    code = subprocess.check_output([*qemu, *program], text=True)
    with log.open("wb") as file:
        options = "-d", "in_asm,exec,nochain", "-dfilter", code.strip()
        if subprocess.check_output([*qemu, *options, *program, calls, processor], stderr=file, text=True) != code:
            sys.exit("qemu loaded the library at another address the second time, so nothing was counted.")
    return list(executed(log))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("arm_kit", type=Path, help="made by `kinegrove pack --target aarch64`")
    parser.add_argument("x86_kit", type=Path, help="made by `kinegrove pack --target x86_64`")
    parser.add_argument("arm_root", type=Path, help="made by .ci/arm-root")
    parser.add_argument("--tasks", default="action,detector,pose")
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--draws", type=int, default=3, help="calls of each kernel to replay")
    args = parser.parse_args()

    calls, weights = zip(*sample(args.video, args.tasks.split(","), args.frames, args.draws), strict=True)
    arm = ["qemu-aarch64-static", "-cpu", "cortex-a53", "-L", str(args.arm_root)], args.arm_root / "usr/bin/python3"
    x86 = ["qemu-x86_64-static", "-cpu", "max"], Path(sys.executable)
    with tempfile.TemporaryDirectory() as scratch:
        (recording := Path(scratch, "calls")).write_bytes(marshal.dumps(calls))
        counts = [
            replay(qemu, python, extract_library(kit, Path(scratch)), recording, processor)
            for processor, (qemu, python), kit in (
                ("cortex-a53", arm, args.arm_kit),
                ("x86-64-v2", x86, args.x86_kit),
                ("x86-64-v3", x86, args.x86_kit),
            )
        ]
    rows: dict[str, Any] = defaultdict(float)
    for (name, *_), weight, each in zip(calls, weights, np.transpose(counts), strict=True):
        for row in ".".join(name.split(".")[-2:]), "all":
            rows[row] += weight * each
    print(f"{'Instructions a frame':32}{'A53':>13}{'v2':>13}{'v3':>13}{'share':>8}{'A53/v2':>8}{'A53/v3':>8}")
    for name, (a53, v2, v3) in sorted(rows.items(), key=lambda row: -row[1][0]):
        print(f"{name:32}{a53:13,.0f}{v2:13,.0f}{v3:13,.0f}{a53 / rows['all'][0]:8.1%}{a53 / v2:8.2f}{a53 / v3:8.2f}")


if __name__ == "__main__":
    main()
