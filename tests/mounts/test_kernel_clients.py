"""Linux's own SMB and NFS clients, in a User-Mode Linux that runs inside.py."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.homes import content
from tests.support.peers import program, running

HERE = Path(__file__).parent


@pytest.mark.parametrize("kind", ["smb", "nfs"])
def test_racing_writers_the_folder_route_and_a_hang(tmp_path, kind):
    script, log = tmp_path / "tests.sh", tmp_path / "console"
    tests = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--color=no", "-k", kind]
    command = shlex.join([*tests, "-p", "no:cacheprovider", str(HERE / "inside.py")])
    script.write_text(f"{command} && echo ALL PASSED")
    root = ["rootfstype=hostfs", "ro", f"init={HERE / 'init'}", f"TESTS={script}"]
    console = ["quiet", "con=null", "con0=null,fd:1", f"uml_dir={tmp_path}"]
    # It signals its whole process group as it ends.
    apart = {"stdin": subprocess.DEVNULL, "start_new_session": True}
    with running(program("linux.uml"), "mem=1G", *root, *console, log=log, **apart) as kernel:
        kernel.wait()
    printed = content(log).decode(errors="replace")
    assert "ALL PASSED" in printed, printed
