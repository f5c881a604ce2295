"""Trains the starter bundle that ships in the package: python scripts/make_starter.py DATA"""

import argparse
import tempfile
from pathlib import Path

from export.run_folder import load_run, save_run
from kinegrove import export_bundle, train
from kinegrove._install import STARTER

TERMS = "research data; use this bundle for research and for trying kinegrove"

# Each task's data, its negatives, and their credit.
SOURCES = {
    "action": (
        "weizmann/clips.csv",
        None,
        "Weizmann actions: Gorelick, Blank, Shechtman, Irani and Basri, Actions as Space-Time Shapes, TPAMI 2007",
    ),
    "detector": (
        "pennfudan/train.json",
        "no-people",
        "Penn-Fudan pedestrians: Wang, Shi, Song and Shen, ACCV 2007; INRIA negatives: Dalal and Triggs, CVPR 2005",
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets that docs/benchmarks.md describes")
    root, runs = parser.parse_args().data, []
    with tempfile.TemporaryDirectory() as folder:
        for task, (data, negatives, credit) in SOURCES.items():
            runs.append(train(task, root / data, Path(folder, task), negatives=negatives and root / negatives))
            checkpoint = load_run(runs[-1])
            checkpoint["provenance"][task] |= {"data": credit, "terms": TERMS}
            save_run(runs[-1], checkpoint)
        print(export_bundle(runs, STARTER))


if __name__ == "__main__":
    main()
