"""A bundle, checked in full: a model for each task that it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge.action.model import ActionModel
from edge.container import BUNDLE, damaged, read_container
from edge.detect.model import DetectorModel
from edge.errors import InputError
from edge.fields import Fields
from edge.pose.model import PoseModel
from edge.stills.model import ImageModel, SegmentModel

# In order of preference, for a caller that names no task.
MODELS = {
    "action": ActionModel,
    "pose": PoseModel,
    "detector": DetectorModel,
    "image": ImageModel,
    "segment": SegmentModel,
}


@dataclass(frozen=True)
class Bundle:
    name: str  # For messages.
    models: dict[str, Any]  # Each of its task's type in `MODELS`.
    provenance: dict[str, Any]

    @classmethod
    def load(cls, path: Path) -> "Bundle":
        return cls.check(read_container(path, BUNDLE), str(path))

    @classmethod
    def check(cls, content: dict[str, Any], name: str) -> "Bundle":
        tasks = content["tasks"]
        if foreign := [task for task in tasks if task not in MODELS]:
            raise InputError(f"{name} holds the task {foreign[0]!r}, which this release lacks. Upgrade kinegrove.")
        if not tasks:
            raise damaged(name, "it holds no task")
        try:
            models = {task: model(Fields(tasks[task], task)) for task, model in MODELS.items() if task in tasks}
        except InputError as error:
            raise damaged(name, error) from None
        return cls(name, models, content["provenance"])

    def model(self, task: str) -> Any:
        if task not in self.models:
            tasks = ", ".join(self.models)
            raise InputError(f"{self.name} has no task {task!r}. Choose from: {tasks}; or name another model.")
        return self.models[task]
