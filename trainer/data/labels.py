"""Checks the names that users give to classes and groups."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import BACKGROUND
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.problems import OverLimit, quote

MAX_LABEL_LENGTH = 200
MAX_LISTED = 12

# Pasted text brings these, and they would make two classes that look like one.
_UNSEEN = str.maketrans("\u00a0\u202f", "  ", "\u200b\ufeff")


def tidy(text: str) -> str:
    """Stripped, with plain spaces and its accents composed."""
    return unicodedata.normalize("NFC", text).translate(_UNSEEN).strip()


def parse_name(text: str) -> str:
    """A class's name, tidied. It may be blank."""
    name = tidy(text)
    if len(name) > MAX_LABEL_LENGTH:
        raise InputError(f"the label {quote(name)} is over {MAX_LABEL_LENGTH} characters long. Shorten it.")
    # Cs: the bytes of a folder name that is not UTF-8, which no bundle could store.
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        raise InputError(f"the label {quote(name)} holds a control character or a stray byte. Retype it.")
    return name


def parse_label(text: str) -> str:
    """As `parse_name`, with background in the spelling of the class that --negatives joins."""
    label = parse_name(text)
    return BACKGROUND if label.casefold() == BACKGROUND else label


def case_clashes(field: str, uses: Iterable[tuple[str, str]]) -> Iterator[str]:
    """A problem for each further spelling among (name, place) pairs, which may or may not be meant as the same."""
    places: dict[str, str] = {}
    for text, where in uses:
        places.setdefault(text, where)
    spellings: dict[str, str] = {}
    for text, where in places.items():
        if (first := spellings.setdefault(text.casefold(), text)) != text:
            yield (
                f"{where}: the {field} {quote(text)} differs only in case from {quote(first)} "
                f"({places[first]}). Spell them alike, or rename one."
            )


def lookalikes(uses: Iterable[tuple[str, str]]) -> Iterator[str]:
    """A problem for each label, among (label, place) pairs, that is another with a full stop or in other glyphs."""
    firsts: dict[str, tuple[str, str]] = {}
    reported = set()
    for text, where in uses:
        first, place = firsts.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip("."), (text, where))
        if first.casefold() != text.casefold() and text not in reported:
            reported.add(text)
            yield f"{where}: the label {quote(text)} looks like {quote(first)} ({place}). Spell them alike, or apart."


def check_class_count(count: int, most: int) -> None:
    if count > most:
        raise OverLimit(f"The data has {count:,} classes, and a model holds at most {most}. Merge or remove some.")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_LISTED:,} more" if len(names) > MAX_LISTED else ""
    return ", ".join(map(quote, names[:MAX_LISTED])) + more


def check_known(source: object, used: Sequence[str], known: Sequence[str], workers: Workers) -> None:
    """Warn of test classes that a model lacks, or refuse if it lacks them all."""
    if strange := [name for name in used if name not in known]:
        words = f"{source} labels {listed(strange)}, but the model knows {listed(known)}"
        if len(strange) == len(used):
            raise InputError(f"{words}. Rename the classes to match.")
        workers.say(f"Warning: {words}. Those count as missed.")
