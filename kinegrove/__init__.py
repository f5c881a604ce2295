"""Teach a small computer what to watch for. The names in `__all__` are the whole public interface."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if not Path(__file__).with_name("edge").is_dir():  # A checkout without symbolic links, as git makes on Windows.
    __path__.append(str(Path(__file__).parents[1]))

from kinegrove import _install
from kinegrove.edge.errors import InputError

__all__ = ["Actor", "InputError", "LineZone", "Pipeline", "PolygonZone", "export_bundle", "read_frames", "train"]
__version__ = "0.2.0"

_HOMES = {"Pipeline": "_runtime", "read_frames": "_runtime", "export_bundle": "_workstation", "train": "_workstation"}
_HOMES |= dict.fromkeys(["LineZone", "PolygonZone"], "edge.tracking.triggers")
_HOMES["Actor"] = "edge.results"

if TYPE_CHECKING:
    from kinegrove._runtime import Pipeline, read_frames
    from kinegrove._workstation import export_bundle, train
    from kinegrove.edge.results import Actor
    from kinegrove.edge.tracking.triggers import LineZone, PolygonZone
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'kinegrove' has no attribute {name!r}")
        _install.prepare()
        return getattr(import_module(f"kinegrove.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
