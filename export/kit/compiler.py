"""Compiles every declared kernel for a target: python -m kinegrove.export.kit.compiler TARGET FOLDER

It writes an object file for each kernel and processor. It needs a process of its own, with
`export.kit.library.SETTINGS` in its environment, because numba fixes its processor when it is imported.
"""

import pkgutil
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from kinegrove.edge.errors import InputError
from kinegrove.edge.kernels.kernel import KERNELS
from kinegrove.edge.kernels.native import symbol
from kinegrove.edge.kernels.processor import PROCESSORS
from kinegrove.export.kit.entry_points import ENTRY, PYTHON, portable_ir

# LLVM writes calls to these for simple loops. Every process has them, and they allocate nothing.
ALLOWED = ("llvm.", "memcpy", "memmove", "memset")

FEATURES = {
    "cortex-a53": "-crypto,-aes,-sha2",  # A Raspberry Pi's lacks the optional cryptography that LLVM assumes.
    "x86-64-v4": "-prefer-256-bit",  # Or LLVM uses half of each register.
}

# numba calls libm for square roots, which both targets do in one instruction, and in vectors too.
ROOTS = """
define float @sqrtf(float %x) {
  %root = call float @llvm.sqrt.f32(float %x)
  ret float %root
}
define double @sqrt(double %x) {
  %root = call double @llvm.sqrt.f64(double %x)
  ret double %root
}
"""


def runtime_kernels() -> list[Callable[..., Any]]:
    """The source of every kernel that a module of the device's packages declares."""
    for package in ("kinegrove.edge", "kinegrove.firmware_runner"):
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if ".sinks." not in module.name:  # They have none, and need optional packages.
                import_module(module.name)
    return [kernel.source for kernel in KERNELS]


def _machine(target: str, processor: str) -> Any:
    return llvm.Target.from_triple(f"{target}-unknown-linux-gnu").create_target_machine(
        cpu=processor, features=FEATURES.get(processor, ""), opt=3, reloc="pic", codemodel="small"
    )


def _parsed(ir: str, machine: Any) -> Any:
    module = llvm.parse_assembly(ir)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return module


def _optimised(kernel: str, entry: str, name: str, machine: Any) -> Any:
    """Once all but the entry point is internal, the optimiser drops whatever no path can reach."""
    module = _parsed(kernel, machine)
    module.link_in(_parsed(entry, machine))
    module.link_in(_parsed(ROOTS, machine))
    for value in (*module.functions, *module.global_variables):
        if value.name == ENTRY:
            value.name = name
        elif not value.is_declaration:
            value.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def _refusal(source: Callable[..., Any], cause: str) -> InputError:
    return InputError(
        f"The kernel {source.__module__}.{source.__name__} cannot go in a kit: {cause}.\n"
        "A kernel must not allocate, raise, or call Python or any other library."
    )


def compile_kernel(source: Callable[..., Any], target: str) -> Iterator[tuple[str, Any, Any]]:
    """For each of the target's processors: the entry point's name, the LLVM target machine and the module."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        kernel, entry = portable_ir(source)
    except Exception as error:  # numba has no one class for all that it refuses.
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        cause = next((line for line in lines if not line.startswith("Failed in")), type(error).__name__)
        raise _refusal(source, f"it does not compile without Python or allocation ({cause[:200]})") from None
    for processor in PROCESSORS[target]:
        name, machine = symbol(source, processor), _machine(target, processor)
        module = _optimised(kernel, entry, name, machine)
        outside = [value.name for value in (*module.functions, *module.global_variables) if value.is_declaration]
        if needed := [each for each in outside if not each.startswith(ALLOWED) and each not in PYTHON]:
            raise _refusal(source, f"it needs {', '.join(needed[:4])}")
        yield name, machine, module


def main(target: str, folder: Path) -> None:
    for source in runtime_kernels():
        for name, machine, module in compile_kernel(source, target):
            (folder / f"{name}.o").write_bytes(machine.emit_object(module))


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except InputError as error:
        sys.exit(str(error))
