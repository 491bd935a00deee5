"""`tailroom service`, with a stand-in for systemctl that starts what the unit says."""

import os
import plistlib
import subprocess
import sys
from pathlib import Path

import pytest

from tailroom.join.service import managers
from tests.support.homes import BIN, content, is_gone
from tests.support.peers import program

SYSTEMCTL = f"""#!{sys.executable}
import os, pathlib, shlex, subprocess, sys
home = pathlib.Path.home()
with open(home / "calls", "a") as calls:
    print(pathlib.Path(sys.argv[0]).name, *sys.argv[1:], file=calls)
if os.environ.get("REFUSE") in sys.argv:
    sys.exit("Access denied")
if "restart" in sys.argv:
    unit = (home / ".config/systemd/user" / sys.argv[-1]).read_text().replace("%%", "%")
    def values(key):
        lines = [line for line in unit.splitlines() if line.startswith(key + "=")]
        return [word for line in lines for word in shlex.split(line.partition("=")[2])]
    env = dict(each.split("=", 1) for each in values("Environment"))
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    (home / "pid").write_text(str(subprocess.Popen(values("ExecStart"), env=env, **quiet).pid))
"""


@pytest.fixture
def user(machines, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("systemctl", "loginctl"):
        (tmp_path / "bin" / name).write_text(SYSTEMCTL)
        (tmp_path / "bin" / name).chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    return machines('an "odd" 100% $user', PATH=path, XDG_CONFIG_HOME="")


def test_install_hands_over_the_rooms_and_uninstall_takes_them_back(user):
    chat, before = user.host(), user.pid
    installed = user.json("service", "install")
    unit = Path(installed["file"])
    assert is_gone(before) and installed["pid"] == int(content(user.folder / "pid"))
    assert content(user.folder / "calls").decode().splitlines() == [
        "systemctl --user daemon-reload",
        f"systemctl --user enable {unit.name}",
        f"systemctl --user restart {unit.name}",
        "loginctl --no-ask-password enable-linger",
    ]
    user.settled(chat)
    assert user.run("service", "show").stdout == unit.read_text()
    verify = [program("systemd-analyze"), "verify", unit]
    checked = subprocess.run(verify, capture_output=True, text=True)
    assert checked.returncode == 0 and unit.name not in checked.stderr, checked.stderr

    assert user.json("service", "uninstall")["removed"] and not unit.exists()
    assert f"disable --now {unit.name}" in content(user.folder / "calls").decode()
    user.settled(chat)
    assert not user.json("service", "uninstall")["removed"]


@pytest.mark.outside
def test_a_manager_that_refuses_leaves_the_rooms_up(user):
    before = user.json("up")["pid"]
    assert "Access denied" in user.fails("service", "install", env={"REFUSE": "daemon-reload"})
    assert user.pid == before
    assert "not across a reboot" in user.fails("service", "install", env={"REFUSE": "restart"})
    assert user.pid
    warned = user.run("service", "install", env={"REFUSE": "enable-linger"}).stderr
    assert "sudo loginctl enable-linger" in warned


def test_the_launchd_job_keeps_odd_paths_whole():
    command = [str(BIN / "tailroom"), "up", "--foreground"]
    job = managers.Job("tailroom", command, {"TAILROOM_HOME": "/a <b> & c"}, "/log")
    service = managers.launchd(job, "/Users/ann", 501)
    plist = plistlib.loads(service.text)
    assert (plist["ProgramArguments"], plist["EnvironmentVariables"]) == (command, job.environment)
    assert Path(service.file) == Path("/Users/ann/Library/LaunchAgents/tailroom.plist")
    assert service.start == [["launchctl", "bootstrap", "gui/501", service.file]]
