"""Adds up the buffers that an object has reserved."""

import numpy as np


def array_bytes(*owners: object) -> int:
    """The size of all arrays that `owners` reach through attributes, lists, tuples and dicts, each counted once.

    An object that makes scratch for one call at a time states its `passing_bytes`. The largest is added.
    """
    seen: set[int] = set()
    waiting, total, passing = list(owners), 0, 0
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
            passing = max(passing, getattr(each, "passing_bytes", 0))
            waiting += (each if isinstance(each, dict) else getattr(each, "__dict__", {})).values()
    return total + passing
