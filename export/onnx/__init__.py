"""A bundle's forests and heads as standard ONNX graphs. docs/onnx.md describes each."""

from kinegrove.edge.errors import InputError

try:
    import onnx  # noqa: F401
except ImportError:
    raise InputError('--onnx needs the onnx package. Run: pip install "kinegrove[onnx]"') from None
