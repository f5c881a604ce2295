"""What a kernel takes and returns, as its annotations say."""

from collections.abc import Callable
from typing import Any, NamedTuple, get_args


class Layout(NamedTuple):
    """A C-contiguous array argument, or a scalar if `ndim` is 0."""

    dtype: str
    ndim: int
    readonly: bool = False


HELPERS: set[Callable[..., Any]] = set()  # The functions that kernels may call.


def declared(source: Callable[..., Any]) -> tuple[list[Layout], bool]:
    """The layout of each of a kernel's arguments, and whether it returns an integer."""
    plain = {int: Layout("int64", 0), float: Layout("float64", 0)}
    *arguments, result = source.__annotations__.values()
    if result not in (int, None) or len(arguments) != source.__code__.co_argcount:
        raise TypeError(f"{source.__name__} must annotate every argument, and return an int or None.")
    return [plain[each] if isinstance(each, type) else get_args(each)[1] for each in arguments], result is int
