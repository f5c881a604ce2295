"""Reads the TOML file that `--config` names."""

import difflib
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edge.errors import InputError

Setting = tuple[Callable[[Any], bool], str]  # A value's test, and what to say when it fails.

SWITCH: Setting = (lambda value: isinstance(value, bool), "true or false")


def is_number(value: Any, low: float, high: float) -> bool:
    return type(value) in (int, float) and low <= value <= high


def read_settings(path: Path | None, known: dict[str, Setting]) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}. Write lines like `mirror = false`.") from None
    for name, value in settings.items():
        if name not in known:
            near = difflib.get_close_matches(name.lower(), known, 1)
            fix = f"Did you mean {near[0]!r}?" if near else f"The settings, in no table, are {', '.join(known)}."
            raise InputError(f"{path}: there is no setting {name!r}. {fix}")
        if not known[name][0](value):
            raise InputError(f"{path}: {name} is {value!r}, but must be {known[name][1]}.")
    return settings
