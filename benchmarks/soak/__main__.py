import argparse
import tempfile
from pathlib import Path

from benchmarks import soak
from benchmarks.soak import endurance, lag, outages

PARTS = {"outages": outages.measure, "endurance": endurance.measure, "lag": lag.measure}

parser = argparse.ArgumentParser(description=soak.__doc__)
parser.add_argument("data", type=Path, help="the folder that holds weizmann/")
parser.add_argument("--only", choices=PARTS)
options = parser.parse_args()
for name in [options.only] if options.only else PARTS:
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[name](options.data, Path(scratch))
