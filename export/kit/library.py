"""Builds the shared library that holds every kernel for a target."""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.messages import pip_command, shell_word

ROOT = Path(sys.modules["kinegrove"].__path__[0]).parent  # Where this very package is found.

# numba must leave its IR unoptimised and free of this processor's instructions. The target's passes do the rest.
SETTINGS = {
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_OPT": "0",
    "NUMBA_LOOP_VECTORIZE": "0",
    "NUMBA_SLP_VECTORIZE": "0",
}


def run_module(failure: str, *arguments: str | Path, environment: dict[str, str] | None = None) -> None:
    """`python -m` with this installation's packages. If it fails, the last lines that it wrote end the message."""
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"{failure} " + "\n".join(done.stderr.strip().splitlines()[-2:]))


def check_linker() -> None:
    if not find_spec("ziglang"):
        raise InputError(f"Packing needs a linker. Run: {pip_command(shell_word('kinegrove[pack]'))}")


def build_library(target: str) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    with tempfile.TemporaryDirectory() as scratch:
        run_module(
            "Packing failed.", "kinegrove.export.kit.compiler", target, scratch, environment=inherited | SETTINGS
        )
        if target == "x86_64":
            probes = Path(__file__).with_name("cpuid.s"), "-o", Path(scratch, "cpuid.o")
            run_module("Assembling failed:", "ziglang", "clang", "--target=x86_64-linux-gnu", "-c", *probes)
        library, objects = Path(scratch, "kernels.so"), sorted(Path(scratch).glob("*.o"))
        run_module("Linking failed:", "ziglang", "ld.lld", "-shared", "--strip-all", "-o", library, *objects)
        return library.read_bytes()
