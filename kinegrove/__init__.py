"""Teach a small computer what to watch for. The names in `__all__` are the whole public interface."""

from edge.errors import InputError
from kinegrove._runtime import Pipeline, read_frames
from kinegrove._workstation import export_bundle, train

__all__ = ["InputError", "Pipeline", "export_bundle", "read_frames", "train"]
__version__ = "0.1.0"
