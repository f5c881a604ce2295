"""Lists the vector instructions inside the innermost loops of each kernel of a device kit. It needs llvm-objdump."""

import argparse
import re
import subprocess
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

KERNEL = re.compile(r"^\w+ <(kinegrove\..*)>:\n((?:.+\n)*)", re.MULTILINE)
INSTRUCTION = re.compile(r"^ *(\w+):\s+(.*)", re.MULTILINE)
JUMP = re.compile(r"0x(\w+) <")
# An instruction on NEON lanes, with those of its first register, or one on x86's packed values.
VECTOR = re.compile(r"(?=.*?\bv\d+(\.\d+[bhsd])|v?(?:p\w+|\w+p[sd])\s.*%[xyz]mm)(\w+)")


def extract_library(kit: Path, folder: Path) -> Path:
    (wheel,) = kit.glob("kinegrove*.whl")
    with zipfile.ZipFile(wheel) as files:
        return Path(files.extract("kinegrove/edge/kernels/kernels.so", folder))


def disassembly(kit: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        library = extract_library(kit, Path(scratch))
        return subprocess.check_output(["llvm-objdump", "--disassemble", "--no-show-raw-insn", library], text=True)


def in_innermost_loops(listing: str) -> Iterator[str]:
    """The instructions from a jump's target up to a jump back to it, where no other jump lands between."""
    instructions = INSTRUCTION.findall(listing)
    targets, start, block = set(JUMP.findall(listing)), "", list[str]()
    for address, instruction in instructions:
        if address in targets:
            start, block = address, []
        block.append(instruction)
        if start in JUMP.findall(instruction):
            yield from block
            block = []


def vector_instructions(kit: Path) -> dict[str, Counter[str]]:
    """For each kernel and processor, how often each stands there. NEON's are named as `mla.8h`."""
    return {
        name: Counter(each.expand(r"\2\1") for each in map(VECTOR.match, in_innermost_loops(listing)) if each)
        for name, listing in KERNEL.findall(disassembly(kit))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path, help="a folder made by `kinegrove pack`")
    for name, found in vector_instructions(parser.parse_args().kit).items():
        print(f"{name}:", *(f"{instruction}={count}" for instruction, count in found.most_common()))


if __name__ == "__main__":
    main()
