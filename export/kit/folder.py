"""Writes the folder that is copied to a board."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from edge.bundle import Bundle
from edge.errors import InputError
from export.container import check_writable, replace_file
from export.kit.library import build_library, check_linker, run_module
from export.kit.wheel import EXTRAS, REQUIRES, build_wheel

TEMPLATES = ("install.sh", "README.txt", "kinegrove.service", "example.toml")
OFFLINE_PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = ("manylinux_2_28", "manylinux_2_27", "manylinux2014")  # pip does not take one to imply the older.


def _dependencies(target: str) -> dict[str, bytes]:
    platforms = [f"--platform={name}_{target}" for name in PLATFORMS]
    wanted = [*REQUIRES, *(each for needs in EXTRAS.values() for each in needs)]
    with tempfile.TemporaryDirectory() as scratch:
        for python in OFFLINE_PYTHONS:
            options = "--only-binary=:all:", f"--python-version={python}", f"--dest={scratch}", *platforms
            run_module("The dependencies could not be downloaded:", "pip", "download", *options, *wanted)
        return {f"dependencies/{path.name}": path.read_bytes() for path in Path(scratch).iterdir()}


def write_kit(model: Path, target: str, folder: Path, offline: bool, version: str, say: Callable[[str], None]) -> None:
    """Nothing is written until all is built, so a failure leaves an earlier kit whole."""
    Bundle.load(model)
    files = {"model.kgb": model.read_bytes()}
    check_writable(folder / "model.kgb")
    earlier = [*folder.glob("kinegrove-*-py3-none-manylinux_*.whl")]
    if not earlier and (taken := [name for name in TEMPLATES if (folder / name).exists()]):
        raise InputError(f"{folder} is no kit, but has its own {taken[0]} to lose. Choose another folder.")
    if not earlier and (folder / "model.kgb").exists() and not (folder / "model.kgb").samefile(model):
        raise InputError(f"{folder} is no kit, but has a model.kgb to lose. Choose another folder.")
    if earlier:
        earlier += folder.glob("dependencies/*.whl")
    check_linker()
    say(f"Compiling kernels for {target}. This takes under a minute.")
    wheel, files[wheel] = build_wheel(build_library(target), target, version)
    if offline:
        say(f"Downloading dependencies for Python {OFFLINE_PYTHONS[0]} to {OFFLINE_PYTHONS[-1]}.")
        files |= _dependencies(target)
    for name in TEMPLATES:
        text = Path(__file__).with_name(name).read_text(encoding="utf-8")
        for key, value in {"@TARGET@": target, "@WHEEL@": wheel, "@OFFLINE@": "yes" if offline else "no"}.items():
            text = text.replace(key, value)
        files[name] = text.encode()

    for name, content in files.items():
        replace_file(folder / name, content)
    (folder / "install.sh").chmod(0o755)
    for path in earlier:
        if path.relative_to(folder).as_posix() not in files:
            path.unlink()
