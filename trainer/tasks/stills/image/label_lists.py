"""Finds cells that hold a list of labels, which would otherwise be learned as one class."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from kinegrove.trainer.problems import quote

ONE_A_ROW = "Put each label on a row of its own, with the same path"

_CERTAIN = re.compile(r"[;|\uff1b]|^\[['\"].*\]$")  # The last is a list, as Python or JSON prints it.
_COMMA = re.compile(r"[,\uff0c\u3001]")


def _parts(label: str) -> set[str]:
    return {part.strip().casefold() for part in _COMMA.split(label)} - {""}


def find_lists(uses: Iterable[tuple[str, str]]) -> Iterator[str]:
    """A problem for each such label among (label, place) pairs, at its first place.

    Commas and spaces occur in names too ("Smith, John", "hot dog"). So commas make a list only if a part recurs in
    another label, and spaces only if every word is a label.
    """
    places: dict[str, str] = {}
    for label, where in uses:
        places.setdefault(label, where)
    whole = {label.casefold() for label in places}
    counts = Counter(part for label in whole for part in _parts(label))
    for label, where in places.items():
        parts, words = _parts(label), label.casefold().split()
        by_commas = _COMMA.search(label) and any(counts[part] > 1 for part in parts)
        if _CERTAIN.search(label) or by_commas or (len(words) > 1 and whole.issuperset(words)):
            yield (
                f"{where}: {quote(label)} looks like a list of labels. {ONE_A_ROW}; "
                "if it is one name, join its parts with _."
            )
