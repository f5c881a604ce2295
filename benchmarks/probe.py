"""Times a pipeline on a video, a second of it for each line of input. It needs no more than a device kit has.

Arguments: a bundle, tasks and the video. At the end of input, it prints its times as JSON.
"""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from time import perf_counter

from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.pipeline import Pipeline
from kinegrove.edge.results import Poses
from kinegrove.firmware_runner.video.reading import Frame, read_frames

RATE = 25


class Laps(dict[str, float]):
    last = 0.0

    def __call__(self, stage: str) -> None:
        began, self.last = self.last, perf_counter()
        self[stage] = self.get(stage, 0) + self.last - began


def endless(video: str, grey: bool) -> Iterator[Frame]:
    while True:
        yield from read_frames(video, grey=grey)


def main(model: str, tasks: str, video: str) -> None:
    lap = Laps()
    pipeline = Pipeline(Bundle.load(Path(model)), tasks.split(","), lap).bind()
    frames, times, people = endless(video, not pipeline.uses_colour), list[float](), 0
    for _ in sys.stdin:
        lap.last = perf_counter()
        for frame in islice(frames, RATE):
            lap("decode")
            began, results = lap.last, pipeline.push(frame.image, len(times) / RATE)
            lap("other")
            times.append(lap.last - began)
            people += sum(len(each.xyxy) for each in results if isinstance(each, Poses))
        print(flush=True)
    stages = {name: total / len(times) for name, total in lap.items()}
    print(json.dumps({"times": times, "stages": stages, "people": people / len(times)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
