"""Events and clip accuracy with each group left out in turn, as `kinegrove crossval` gives them, over several seeds."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from kinegrove.trainer.jobs.workers import start_workers
from kinegrove.trainer.tasks.action.commands import crossval
from kinegrove.trainer.tasks.action.recipe import PRESETS
from kinegrove.trainer.tasks.trainer import Training

HEADER = "Data", "Actions found", "False", "Repeats", "Delay, s", "Clips right, %", "By BOST alone", "By HSRM alone"


def mean_and_range(values: Sequence[float]) -> str:
    low, high = (f"{round(each, 1):g}" for each in (min(values), max(values)))
    return f"{round(sum(values) / len(values), 1):g}" + f" ({low} to {high})" * (low != high)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    print(f"| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|")
    for manifest in options.manifests:
        rows = []
        for seed in options.seeds:
            with start_workers(options.jobs) as workers:
                summary = crossval([manifest], None, Training(preset=options.preset, seed=seed), workers)
                events, clips = summary["events"], summary["clip_accuracy"]
                rows.append([events[key] or 0 for key in ("found", "false_alarms", "repeats", "median_delay")])
                rows[-1] += [100 * clips[head] for head in ("fused", "bost", "hsrm")]
                workers.say(f"{manifest}, seed {seed}: {rows[-1]}")
        found, *rest = map(mean_and_range, zip(*rows, strict=True))
        name = f"{manifest.parent.name}/{manifest.stem}"
        print("|", " | ".join([name, f"{found} of {events['actions']}", *rest]), "|", flush=True)


if __name__ == "__main__":
    main()
