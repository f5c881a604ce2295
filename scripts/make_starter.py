"""Trains the starter bundle that ships in the package: python scripts/make_starter.py DATA/weizmann/clips.csv"""

import argparse
import tempfile
from pathlib import Path

from export.run_folder import load_run, save_run
from kinegrove import export_bundle, train
from kinegrove._install import STARTER

SOURCE = {
    "data": "Weizmann actions: Gorelick, Blank, Shechtman, Irani and Basri, Actions as Space-Time Shapes, TPAMI 2007",
    "terms": "research data with no stated licence; use this bundle for research and for trying kinegrove",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weizmann", type=Path, help="the data set's manifest, with each person as a group")
    with tempfile.TemporaryDirectory() as folder:
        run = train("action", parser.parse_args().weizmann, folder)
        checkpoint = load_run(run)
        checkpoint["provenance"]["action"] |= SOURCE
        save_run(run, checkpoint)
        print(export_bundle(run, STARTER))


if __name__ == "__main__":
    main()
