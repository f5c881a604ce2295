"""A bundle, checked in full: a model for each task that it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from kinegrove.edge.bundle.container import BUNDLE, damaged, read_container
from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.errors import InputError
from kinegrove.edge.tasks import TASKS, M, Model, Task


@dataclass(frozen=True)
class Bundle:
    name: str  # For messages.
    models: dict[str, Model]
    provenance: dict[str, Any]

    @classmethod
    def load(cls, path: Path) -> "Bundle":
        return cls.check(read_container(path, BUNDLE), str(path))

    @classmethod
    def check(cls, content: dict[str, Any], name: str) -> "Bundle":
        tasks = content["tasks"]
        if foreign := [task for task in tasks if task not in TASKS]:
            raise InputError(f"{name} holds the task {foreign[0]!r}, which this release lacks. Upgrade kinegrove.")
        if not tasks:
            raise damaged(name, "it holds no task")
        try:
            models = {key: task.model(Fields(tasks[key], key)) for key, task in TASKS.items() if key in tasks}
        except InputError as error:
            raise damaged(name, error) from None
        return cls(name, models, content["provenance"])

    def task(self, name: str) -> Task[Any, Any]:
        if name not in self.models:
            tasks = ", ".join(self.models)
            raise InputError(f"{self.name} has no task {name!r}. Choose from: {tasks}; or name another model.")
        return TASKS[name]

    def model(self, task: Task[M, Any]) -> M:
        return cast(M, self.models[self.task(task.name).name])
