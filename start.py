"""Sets kinegrove up in .venv beside this file, then runs the demo or the tests. Needs only Python 3.11 or later.

python start.py demo [-o DIR]
python start.py test [pytest's options]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up() -> None:
    """Install the project and its test tools, unless that was done for this pyproject.toml in this folder."""
    stamp = ENVIRONMENT / "installed-for"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. This takes a minute or two, once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test]"], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_text(wanted)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (any Python may be the one that starts this file)
        sys.exit("kinegrove needs Python 3.11 or later.")
    if sys.argv[1:2] not in (["demo"], ["test"]):
        print(__doc__, file=sys.stderr)
        return 2
    set_up()
    if sys.argv[1] == "demo":
        return subprocess.call([PYTHON, "-m", "kinegrove", *sys.argv[1:]])
    return subprocess.call([PYTHON, "-m", "pytest", *sys.argv[2:]], cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
