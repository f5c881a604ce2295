"""Lists the vector instructions inside the innermost loops of each kernel, as a device kit holds them."""

import argparse
import os
import re
from collections import Counter

from kinegrove.edge.kernels.processor import PROCESSORS
from kinegrove.export.kit.library import SETTINGS

# A label, and all that follows it up to a jump back to it, with no other label between.
LOOP = re.compile(r"^(\.LBB\w+):.*\n((?:[^.\n].*\n)*?).*\s\1$", re.MULTILINE)
# An instruction on NEON lanes, or one on x86's packed values.
VECTOR = re.compile(r"^\s+(?=.*\bv\d+\.\d+[bhsd]|v?(?:p\w+|\w+p[sd])\s.*%[xyz]mm)(\w+)", re.MULTILINE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=PROCESSORS)
    target = parser.parse_args().target
    os.environ.update(SETTINGS)  # Before numba is imported.
    from kinegrove.export.kit.compiler import compile_kernel, runtime_kernels

    for source in runtime_kernels():
        for name, machine, module in compile_kernel(source, target):
            loops = [VECTOR.findall(body) for _, body in LOOP.findall(machine.emit_assembly(module))]
            found = Counter(instruction for loop in loops for instruction in loop)
            print(f"{name}:", *(f"{instruction}={count}" for instruction, count in found.most_common()))


if __name__ == "__main__":
    main()
