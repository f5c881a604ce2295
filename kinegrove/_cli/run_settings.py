"""Reads the settings file of `run`, and lays the flags over it."""

import argparse
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kinegrove._cli import PASSWORDS
from kinegrove._cli.run_options import OPTIONS, Option, RunOptions, bundle, names, region, size
from kinegrove._install import STARTER, STARTER_WORD, model_path
from kinegrove.edge.errors import InputError
from kinegrove.edge.tracking.layout import Layout
from kinegrove.firmware_runner.files.settings import SWITCH, Setting, read_settings
from kinegrove.firmware_runner.sources.webcams import is_webcam
from kinegrove.firmware_runner.video.address import is_address


def _is_plain(value: Any) -> bool:
    if isinstance(value, str):
        return bool(value.strip()) and not re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", value)
    return type(value) in (int, float)


PLAIN: Setting = _is_plain, "a number, or text on one line (put a path with backslashes in single quotes)"
LIST: Setting = (
    lambda value: _is_plain(value) or (isinstance(value, list) and bool(value) and all(map(_is_plain, value))),
    "text or a list",
)


SHAPES: Setting = (lambda value: True, "")  # Layout names their faults.


def _shapes(key: str, given: Any) -> Any:
    return getattr(Layout(**{key: given}), key)


def _shapes_in_file(path: Path, key: str, given: Any) -> Any:
    for name, value in given.items() if isinstance(given, dict) else ():
        if name in ("source", *OPTIONS) and not (isinstance(value, list) and value and isinstance(value[0], list)):
            raise InputError(f"{path}: the setting {name} stands under [{key}]. Move it above that heading.")
    try:
        return _shapes(key, given)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _is_path(source: str, folder: Path) -> bool:
    if re.fullmatch(r"-|\d+|.*://.*", source):
        return False
    return os.path.lexists(folder / source) or not (is_address(source) or is_webcam(source, by_name=True))


def _from_file(path: Path) -> dict[str, Any]:
    """A value means what its text would after a flag. Paths are relative to the file."""
    options = {"source": Option(str, "", ""), **OPTIONS}
    kinds: dict[object, Setting] = {None: SWITCH, names: LIST, region: LIST, size: LIST}
    known = {key: SHAPES if option.each else kinds.get(option.parse, PLAIN) for key, option in options.items()}
    settings = read_settings(path, known, PASSWORDS)
    for key, value in settings.items():
        if options[key].each:
            settings[key] = _shapes_in_file(path, key, value)
        elif parse := options[key].parse:
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value).strip()
            if key == "name":  # Pasted text brings no-break spaces, which would make another MQTT topic.
                text = re.sub(r"\s", " ", text)
            is_file = (parse is Path and text != "-") or (parse is bundle and text != STARTER_WORD)
            if is_file or (key == "source" and _is_path(text, path.parent)):
                beside = path.parent / os.path.expanduser(text)  # noqa: PTH111 (Path's raises on an unknown user)
                settings[key] = beside if is_file else str(beside)
                continue
            try:
                settings[key] = parse(text)
            except (argparse.ArgumentTypeError, ValueError) as error:
                cause = f"{text!r} is not a number" if isinstance(error, ValueError) else error
                raise InputError(f"{path}: {key}: {cause}.") from None
    return settings


def gather(config: Path | None, flags: dict[str, Any]) -> RunOptions:
    """Flags overrule the file: a zone or a line, the one of its name."""
    chosen = _from_file(config) if config else {}
    for key, value in flags.items():
        if value is not None and key in OPTIONS and OPTIONS[key].each:
            shapes = _shapes(key, value)
            chosen[key] = {**chosen.get(key, {}), **shapes} if isinstance(shapes, Mapping) else shapes
        elif value is not None:
            chosen[key] = value
    if "source" not in chosen:
        raise InputError("Name a SOURCE, such as a video file or 0 for a webcam, or set `source` in --config.")
    chosen |= {key: None for key in ("output", "log") if chosen.get(key) == Path("-")}
    chosen["model"] = model_path(chosen.get("model", STARTER))
    return RunOptions(**chosen)
