"""Brings the content of an older format up to the newest, which is all that other code knows."""

from typing import Any


def _rename(section: Any, old: str, new: str) -> Any:
    """Returns the value. What is missing or damaged is left for the models to name."""
    if isinstance(section, dict) and old in section:
        return section.setdefault(new, section.pop(old))
    return None


def migrate(tasks: dict[str, Any], version: int) -> None:
    """In place."""
    if version < 2:
        pose = tasks.get("pose")
        _rename(pose, "warmth", "temperature")
        for detector in (tasks.get("detector"), isinstance(pose, dict) and pose.get("detector")):
            components = _rename(detector, "finders", "components")
            for component in components if isinstance(components, list) else ():
                _rename(component, "judge", "rescorer")
