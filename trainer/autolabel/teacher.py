"""An object detector of Hugging Face's `transformers`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.messages import pip_command, shell_word
from kinegrove.trainer.data.boxes.geometry import overlaps
from kinegrove.trainer.data.paths import is_folder
from kinegrove.trainer.problems import quote

DEFAULT, MEASURED = "PekingU/rtdetr_v2_r50vd", "facebook/detr-resnet-50"
PACKAGES = "torch", "torchvision", "timm", "transformers"
SIZE = "With CUDA it takes over 5 GB; docs/detection.md has a smaller way."
# The scores from which a box is doubtful, and sure. A softmax with a class for nothing gives far higher scores than
# the sigmoids of later networks.
SOFTMAX, SIGMOID = (0.5, 0.9), (0.25, 0.5)
RIVAL = 0.05  # The least share of a softmax that makes a box doubtful for a class that did not win it.
# In the list of 91 that COCO first planned, and that DETR keeps, but never labelled.
UNTAUGHT = {"street sign", "hat", "shoe", "eye glasses", "plate", "mirror", "window", "desk", "door", "blender"}
SAME_OBJECT = 0.7  # The overlap of two boxes of one class.


class Labelled(NamedTuple):
    label: str
    xyxy: tuple[float, ...]
    score: float
    doubtful: bool


def distinct(found: Sequence[Labelled]) -> list[Labelled]:
    """Surest first, without those that repeat a surer box of their class, or have no area."""
    kept: list[Labelled] = []
    for each in sorted(found, key=lambda each: -each.score):
        left, top, right, bottom = each.xyxy
        others = np.array([own.xyxy for own in kept if own.label == each.label]).reshape(-1, 4)
        if (
            min(right - left, bottom - top) >= 1
            and overlaps(np.array([each.xyxy]), others).max(initial=0) < SAME_OBJECT
        ):
            kept.append(each)
    return kept


class Teacher:
    """Reads only its settings at first, so that a wrong class costs no download. No code is taken from the hub."""

    def __init__(self, name: str) -> None:
        if missing := [each for each in PACKAGES if not find_spec(each)]:
            command = pip_command(" ".join(PACKAGES))
            raise InputError(
                f"autolabel needs the extra `autolabel`, and {missing[0]} is missing. {SIZE} Run: {command}"
            )
        import transformers

        transformers.logging.set_verbosity_error()
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        self._given, self._local = name, is_folder(name)
        self.name = Path(name).resolve().name if self._local else name  # A bundle names no path.
        with self._loading():
            self._config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if type(self._config) not in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
            raise InputError(f"{name} is no object detector with classes of its own. Choose one such as {MEASURED}.")
        absent = {"N/A", *(UNTAUGHT if self._config.num_labels == 91 else ())}
        self._names: dict[int, str] = {n: own for n, own in self._config.id2label.items() if own not in absent}
        self.sure = SOFTMAX[1]

    def known(self, classes: Sequence[str]) -> list[str]:
        """The classes in its own spelling."""
        names = {own.casefold(): own for own in self._names.values()}
        if strange := [each for each in classes if each.casefold() not in names]:
            raise InputError(
                f"{self.name} does not know {', '.join(map(quote, strange))}. Choose from: "
                f"{', '.join(sorted(names.values()))}. For anything else, name another --teacher."
            )
        return list(dict.fromkeys(names[each.casefold()] for each in classes))

    def load(self) -> str:
        """Fetches the weights if need be. Returns the kind of device that it runs on."""
        import torch
        import transformers

        with self._loading():
            self._processor = transformers.AutoImageProcessor.from_pretrained(self._given, trust_remote_code=False)
            model = transformers.AutoModelForObjectDetection.from_pretrained(self._given, trust_remote_code=False)
        self._device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        self._model = model.eval().to(self._device, memory_format=torch.channels_last)
        return str(self._device.type)

    def __call__(self, image: NDArray[np.uint8], classes: Sequence[str]) -> list[Labelled]:
        """The objects of those classes in a BGR image."""
        import torch

        rgb, (height, width) = np.ascontiguousarray(image[..., ::-1]), image.shape[:2]
        inputs = self._processor(images=rgb, input_data_format="channels_last", return_tensors="pt")
        with torch.inference_mode():
            outputs = self._model(**inputs.to(self._device))
        logits, wanted = outputs.logits[0].float().cpu(), [n for n, name in self._names.items() if name in classes]
        softmax = logits.shape[-1] > self._config.num_labels
        least, self.sure = SOFTMAX if softmax else SIGMOID
        found: dict[str, Any] = self._processor.post_process_object_detection(outputs, -1, [(height, width)])[0]
        labels, scores = found["labels"].cpu(), found["scores"].cpu()
        likely = scores >= least
        if softmax:  # It gives each box one class. A van that might be a car must not be learned as no car.
            shares = logits.softmax(-1)
            scores, best = shares[:, wanted].max(-1)
            labels, likely = torch.tensor(wanted)[best], (1 - shares[:, -1] >= least) & (scores >= RIVAL)
        boxes = found["boxes"].cpu().numpy().astype(float).clip(0, (width, height) * 2).round(1)
        rows = compress(zip(labels.tolist(), boxes.tolist(), scores.tolist(), strict=True), likely.tolist())
        return distinct([Labelled(self._names[n], tuple(box), p, p < self.sure) for n, box, p in rows if n in wanted])

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The hub, its client and each file format raise kinds of their own.
            cause = str(error).strip().partition("\n")[0]
            if self._local:
                fix = "Give a folder as `save_pretrained` or `hf download` leaves it."
            else:
                other = f", or try --teacher {MEASURED}" * (self._given != MEASURED)
                fix = (
                    f"Check the name and the connection{other}. On a computer with no internet, fetch it elsewhere "
                    f"with `hf download {shell_word(self._given)} --local-dir FOLDER`, and give --teacher FOLDER."
                )
            raise InputError(f"The teacher {self._given} cannot be loaded: {cause}\n{fix}") from None
