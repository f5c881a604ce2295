"""Reads the TOML file that `--config` names."""

import difflib
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edge.errors import InputError

Setting = tuple[Callable[[Any], bool], str]  # A value's test, and what to say when it fails.

EXAMPLE = 'Write lines like `key = false` or `key = "text"`.'
SWITCH: Setting = (lambda value: isinstance(value, bool), "true or false")


def is_number(value: Any, low: float, high: float) -> bool:
    return type(value) in (int, float) and low <= value <= high


def read_settings(path: Path | None, known: dict[str, Setting], on_passwords: str = "") -> dict[str, Any]:
    """`on_passwords` is the advice for a file that has one as a setting."""
    if path is None:
        return {}
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}. {EXAMPLE}") from None
    for name, value in settings.items():
        if name not in known:
            near = difflib.get_close_matches(name.lower(), known, 1)
            fix = f"Did you mean {near[0]!r}?" if near else f"The settings, in no table, are {', '.join(known)}."
            fix = on_passwords if on_passwords and "pass" in name.lower() else fix
            raise InputError(f"{path}: there is no setting {name!r}. {fix}")
        if not known[name][0](value):
            secret = isinstance(value, dict) or re.search("@|://", repr(value))  # It may hold a password.
            raise InputError(f"{path}: {name} {'' if secret else f'is {value!r}, but '}must be {known[name][1]}.")
    return settings
