"""Adds up the buffers that an object has reserved."""

import numpy as np


def array_bytes(*owners: object) -> int:
    """The size of all arrays that `owners` reach through attributes, lists, tuples and dicts, each counted once."""
    seen: set[int] = set()
    waiting, total = list(owners), 0
    while waiting:
        each = waiting.pop()
        if id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, np.ndarray):
            if isinstance(each.base, np.ndarray):
                waiting.append(each.base)
            else:
                total += each.nbytes
        elif isinstance(each, list | tuple):
            waiting += each
        else:
            waiting += (each if isinstance(each, dict) else getattr(each, "__dict__", {})).values()
    return total
