"""Trains the starter bundle that ships in the package: python -m scripts.make_starter DATA"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.pose_sets import training_files
from export.run_folder import load_run, save_run
from kinegrove import export_bundle, train
from kinegrove._install import STARTER

TERMS = "research data; use this bundle for research and for trying kinegrove"

INRIA = "INRIA negatives: Dalal and Triggs, CVPR 2005"
CREDITS = {
    "action": "Weizmann actions: Gorelick, Blank, Shechtman, Irani and Basri, Actions as Space-Time Shapes, TPAMI 2007",
    "pose": "Buffy: Ferrari, Marin-Jimenez and Zisserman, CVPR 2008, with joints by Yang and Ramanan, CVPR 2011; "
    f"Leeds Sports Pose Extended: Johnson and Everingham, CVPR 2011; {INRIA}",
    "detector": f"Penn-Fudan pedestrians: Wang, Shi, Song and Shen, ACCV 2007; {INRIA}",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets that docs/benchmarks.md describes")
    root, runs = parser.parse_args().data, []
    with tempfile.TemporaryDirectory() as folder:
        data = {
            "action": [root / "weizmann/clips.csv"],
            "pose": training_files(root, Path(folder)),
            "detector": [root / "pennfudan/train.json"],
        }
        for task, credit in CREDITS.items():
            negatives = None if task == "action" else root / "no-people"
            runs.append(train(task, data[task], Path(folder, task), negatives=negatives))
            checkpoint = load_run(runs[-1])
            checkpoint["provenance"][task] |= {"data": credit, "terms": TERMS}
            save_run(runs[-1], checkpoint)
        print(export_bundle(runs, STARTER))


if __name__ == "__main__":
    main()
