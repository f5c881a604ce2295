"""Counts the vector instructions in each kernel's machine code, to show which loops LLVM vectorised here."""

import re
from collections import Counter

import numba

import firmware_runner.pictures  # noqa: F401 (declares kernels)
import kinegrove  # noqa: F401 (declares kernels)
from edge.jit import OPTIONS, register_helpers, signature
from edge.kernel import KERNELS

# x86 instructions on 256 or 512 bits, and ARM ones on a NEON register.
VECTOR = re.compile(r"^\s+(\w+)\s.*(?:%[yz]mm\d|\bv\d+\.\d+[bhsd])", re.MULTILINE)


def main() -> None:
    for kernel in KERNELS:
        register_helpers(kernel.source)
        compiled = numba.njit(signature(kernel.source), **OPTIONS)(kernel.source)
        found = Counter(VECTOR.findall(compiled.inspect_asm(compiled.signatures[0])))
        commonest = ", ".join(f"{name} {count}" for name, count in found.most_common(6))
        print(f"{kernel.source.__name__:16}{found.total():6}  {commonest}")


if __name__ == "__main__":
    main()
