"""The device's wheel: the runtime's Python files, and the kernel library in place of numba."""

import base64
import hashlib
import io
import zipfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from kinegrove.edge.kernels.processor import LIBRARY

PACKAGES = ("kinegrove", "kinegrove._cli", "kinegrove.edge", "kinegrove.firmware_runner")
REQUIRES = ("av>=18.1,<20", "msgpack>=1.0", "numpy>=1.24")
EXTRAS = {"mqtt": ("paho-mqtt>=2",), "metrics": ("prometheus-client>=0.20",), "preview": ()}


def _sources(package: str) -> Iterator[tuple[str, bytes]]:
    """Its code and pages, by their names in a wheel. Of the top package, only those that lie in its own folder."""
    folder = Path(import_module(package).__path__[0])
    for path in sorted(folder.glob("**/*" if "." in package else "*")):
        if path.suffix in (".py", ".html", ".css", ".js"):
            yield Path(*package.split("."), path.relative_to(folder)).as_posix(), path.read_bytes()


def build_wheel(library: bytes, target: str, version: str) -> tuple[str, bytes]:
    """The wheel's file name and content. It suits any Python 3, since the library calls nothing of Python's."""
    tag, info = f"py3-none-manylinux_2_17_{target}", f"kinegrove-{version}.dist-info"
    files = {name: content for package in PACKAGES for name, content in _sources(package)}
    del files["kinegrove/edge/kernels/jit.py"]
    files |= {f"kinegrove/edge/kernels/{LIBRARY.name}": library, "kinegrove/py.typed": b""}
    for name, lines in {
        "METADATA": [
            "Metadata-Version: 2.1",
            "Name: kinegrove",
            f"Version: {version}",
            "Summary: The kinegrove runtime, with its kernels as machine code",
            "Requires-Python: >=3.11",
            *(f"Requires-Dist: {each}" for each in REQUIRES),
            *(f"Provides-Extra: {extra}" for extra in EXTRAS),
            *(f'Requires-Dist: {each}; extra == "{extra}"' for extra, needs in EXTRAS.items() for each in needs),
        ],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: kinegrove", "Root-Is-Purelib: false", f"Tag: {tag}"],
        "entry_points.txt": ["[console_scripts]", "kinegrove = kinegrove._cli:main"],
    }.items():
        files[f"{info}/{name}"] = "".join(f"{line}\n" for line in lines).encode()

    record = ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(content)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # Undated, so that packing twice gives the same bytes.
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return f"kinegrove-{version}-{tag}.whl", packed.getvalue()
