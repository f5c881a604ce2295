"""add-camera.sh, run as root over a copy of /etc and an empty /opt that only it can see."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from kinegrove._cli.run_settings import gather
from tests.programs import program

TEMPLATES = Path(__file__).parents[3] / "export/kit"
BOARD = """
mkdir etc opt; cp -a /etc/passwd /etc/group /etc/login.defs etc/; mkdir -p etc/systemd/system
mount --bind etc /etc; mount --bind opt /opt; mount -t tmpfs none /var/log; mount -t tmpfs none /run
useradd owner
mkdir -p /opt/kit/venv/bin; cd /opt/kit; cp "$0"/*.sh "$0"/*.toml "$0"/*.service .
touch model.kgb; for name in kinegrove python; do cp /bin/true venv/bin/$name; done; chown -R owner .
export SUDO_USER=owner SYSTEMD_OFFLINE=1
sh add-camera.sh door
echo "# mine" >>door.toml; echo SECRET=1 >/etc/kinegrove-door.env
for name in 8080 back-yard door; do sh add-camera.sh $name; done
for name in "" ../up "a b" example -x; do sh add-camera.sh "$name" 2>/dev/null || echo "refused with $?"; done
chmod 700 .; sh add-camera.sh hidden 2>/dev/null || echo "refused with $?"; chmod 755 .
cd /; "$1" verify kinegrove@door.service 2>&1
"""


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    if sys.platform != "linux" or os.geteuid() or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs root on Linux, and a mount namespace")
    folder = tmp_path_factory.mktemp("board")
    command = ["unshare", "--mount", "sh", "-ec", BOARD, TEMPLATES, program("systemd-analyze")]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, umask=0o022)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder, done.stdout


def test_cameras_share_no_file_name_or_port(board, tmp_path):
    cameras = []
    for name in "door", "8080", "back-yard":
        lines = (board[0] / f"opt/kit/{name}.toml").read_text().splitlines()
        (tmp_path / "all.toml").write_text("\n".join(line.removeprefix("# ") for line in lines if " = " in line))
        cameras.append(camera := gather(tmp_path / "all.toml", {}))
        assert camera.name == name
        assert {path.parent for path in (camera.output, camera.log, camera.clips)} == {
            Path(f"/var/lib/kinegrove-{name}")
        }
    assert len({port for camera in cameras for port in (camera.metrics, camera.preview)}) == 6


def test_adding_again_keeps_settings_and_passwords(board):
    settings, passwords = board[0] / "opt/kit/door.toml", board[0] / "etc/kinegrove-door.env"
    assert settings.read_text().endswith("# mine\n")
    assert settings.stat().st_uid == settings.parent.stat().st_uid != 0
    assert (passwords.read_text(), passwords.stat().st_mode & 0o777) == ("SECRET=1\n", 0o600)


def test_the_unit_is_valid_and_only_the_owner_joins_its_group(board):
    folder, said = board
    assert said.endswith("refused with 2\n" * 6)  # After that, systemd-analyze had nothing to say.
    unit = dict(re.findall(r"^(\w+)=(.*)", (folder / "etc/systemd/system/kinegrove@.service").read_text(), re.M))
    assert unit["ExecStart"] == "/opt/kit/venv/bin/kinegrove run --config /opt/kit/%i.toml"
    assert (unit["StateDirectory"], unit["EnvironmentFile"]) == ("kinegrove-%i", "-/etc/kinegrove-%i.env")
    assert int(unit["StateDirectoryMode"], 8) & 0o777 == 0o777 & ~int(unit["UMask"], 8) == 0o770
    assert re.search(rf"^{unit['User']}:.:\d+:owner$", (folder / "etc/group").read_text(), re.M)
