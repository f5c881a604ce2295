"""What the starter bundle, trained on Weizmann, says of KTH: another camera, other people, mostly other actions."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from kinegrove import Pipeline
from kinegrove.edge.results import ActionResult
from kinegrove.trainer.tasks.action.dataset import load_clips
from kinegrove.trainer.tasks.action.views import read_clip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kth", type=Path, help="KTH's folder, or part of it")
    pipeline = Pipeline()
    by_clip: dict[str, Counter[str]] = defaultdict(Counter)
    by_snippet: dict[str, Counter[str]] = defaultdict(Counter)
    for clip in load_clips([parser.parse_args().kth]):
        results = [result for frame in read_clip(clip) for result in pipeline.push(frame.image, frame.time)]
        sums: dict[str, float] = defaultdict(float)
        for result in results + pipeline.flush():
            if not isinstance(result, ActionResult):
                continue
            by_snippet[clip.label][result.label] += 1
            for name, score in result.scores.items():
                sums[name] += score
        by_clip[clip.label][max(sums, key=sums.__getitem__, default="idle")] += 1
    print("| KTH class | Labels of its sequences | Commonest labels of its results |")
    for label, snippets in by_snippet.items():
        clips = ", ".join(f"{name} {count}" for name, count in by_clip[label].most_common())
        shares = ", ".join(f"{name} {count / snippets.total():.0%}" for name, count in snippets.most_common(3))
        print(f"| {label} | {clips} | {shares} |")


if __name__ == "__main__":
    main()
