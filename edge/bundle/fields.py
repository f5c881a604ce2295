"""Typed, checked reading of a bundle's maps. Kernels trust whatever passes here."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError

Scalar = TypeVar("Scalar", bound=np.generic)


class Fields:
    """A map from a bundle. `path` names it in errors, as in `action.textons`."""

    def __init__(self, content: object, path: str) -> None:
        self.path = path
        self.require(isinstance(content, dict), "is missing or not a map")
        self.content: dict[str, Any] = content  # type: ignore[assignment]

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            raise InputError(f"{self.path} {fault}")

    def section(self, key: str) -> "Fields":
        return Fields(self.content.get(key), f"{self.path}.{key}")

    def sections(self, key: str, low: int, high: int) -> list["Fields"]:
        value: Any = self.content.get(key)
        self.require(isinstance(value, list) and low <= len(value) <= high, f"needs `{key}`, a list of {low} to {high}")
        return [Fields(each, f"{self.path}.{key}[{number}]") for number, each in enumerate(value)]

    def integers(self, key: str, count: int) -> list[int]:
        value: Any = self.content.get(key)
        whole = isinstance(value, list) and len(value) == count and all(type(each) is int for each in value)
        self.require(whole, f"needs `{key}`, a list of {count} integers")
        return list(value)

    def integer(self, key: str, low: int, high: int) -> int:
        value = self.content.get(key)
        self.require(type(value) is int and low <= value <= high, f"needs `{key}`, an integer from {low} to {high}")
        return int(self.content[key])

    def number(self, key: str, low: float, high: float) -> float:
        value = self.content.get(key)
        self.require(type(value) is float and low <= value <= high, f"needs `{key}`, a float from {low} to {high}")
        return float(self.content[key])

    def choice(self, key: str, options: tuple[str, ...]) -> str:
        self.require(self.content.get(key) in options, f"needs `{key}`, one of {', '.join(options)}")
        return str(self.content[key])

    def names(self, key: str, low: int, high: int) -> list[str]:
        value = self.content.get(key)
        self.require(
            isinstance(value, list)
            and low <= len(value) <= high
            and all(isinstance(name, str) and name for name in value)
            and len(set(value)) == len(value),
            f"needs `{key}`, a list of {low} to {high} different names",
        )
        return list(self.content[key])

    def array(self, key: str, dtype: type[Scalar], *shape: int | None) -> NDArray[Scalar]:
        """A non-empty, finite array of this type and shape, where None allows any length."""
        value: Any = self.content.get(key)
        self.require(
            isinstance(value, np.ndarray)
            and value.dtype == dtype
            and value.ndim == len(shape)
            and value.size
            and all(wanted in (None, length) for wanted, length in zip(shape, value.shape, strict=True))
            and (value.dtype.kind != "f" or np.isfinite(value).all()),
            f"needs `{key}`, an array of {np.dtype(dtype).name} with shape {shape}".replace("None", "any"),
        )
        array: NDArray[Scalar] = value
        return array

    def within(self, values: NDArray[Any], low: float, high: float, what: str) -> None:
        self.require(low <= values.min() and values.max() <= high, f"has {what} outside {low} to {high}")
