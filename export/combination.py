"""Several models as one. A task's section and provenance are complete in themselves, so they move as they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinegrove.edge.bundle.container import BUNDLE
from kinegrove.edge.errors import InputError
from kinegrove.export.bundle import read_model
from kinegrove.export.container import pack_container


@dataclass(frozen=True, eq=False)
class Source:
    name: str  # For messages.
    path: Path
    content: dict[str, Any]

    def packed(self, task: str) -> bytes:
        return pack_container(self.content["tasks"][task], BUNDLE)

    def terms(self, task: str) -> str | None:
        record = self.content["provenance"].get(task)
        return str(record["terms"]) if isinstance(record, dict) and record.get("terms") else None


class Combination:
    """Of each task, the first among run folders and bundles. Each has a name and a path, and all are read at once."""

    def __init__(self, models: Sequence[tuple[str, Path]]) -> None:
        if not models:
            raise InputError("Name at least one run folder or bundle to export.")
        self._sources = [Source(name, path, read_model(path)) for name, path in models]
        self._kept: dict[str, Source] = {}
        for source in self._sources:
            for task in source.content["tasks"]:
                self._kept.setdefault(task, source)

    def content(self) -> dict[str, Any]:
        return {
            key: {task: source.content[key][task] for task, source in self._kept.items() if task in source.content[key]}
            for key in ("provenance", "tasks")
        }

    def displaced(self, loser: Path, winner: Path) -> list[str]:
        """The tasks of the source `loser` that give way to another model from the source `winner`."""
        return [
            task
            for source in self._sources
            if source.path.resolve() == loser.resolve()
            for task in source.content["tasks"]
            if (kept := self._kept[task]).path.resolve() == winner.resolve()
            if kept.packed(task) != source.packed(task)
        ]

    def account(self) -> Iterator[str]:
        """A line for each source: what came from it, on what terms, and what was left out."""
        for source in self._sources:
            taken = [task for task in source.content["tasks"] if self._kept[task] is source]
            left = [
                f"{task} (taken from {self._kept[task].name})" for task in source.content["tasks"] if task not in taken
            ]
            line = f"From {source.name}: {', '.join(taken) or 'nothing'}."
            if terms := dict.fromkeys(filter(None, map(source.terms, taken))):
                line += f" Terms: {'; '.join(terms)}."
            yield line + (f" Left out: {', '.join(left)}." if left else "")
