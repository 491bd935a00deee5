"""Builds a wheel and installs it apart from the checkout, with no network."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from tailroom.platform import locks

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, f"{command}: {done.stderr.decode()}"
    return done.stdout


def build(source):
    """Returns the wheel. Building writes in `source`, so give it a copy."""
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source)
    [wheel] = source.glob("dist/*.whl")
    return wheel


def install(wheel, venv):
    """Returns the folder of its commands. The libraries are those of this environment."""
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-deps", wheel)
    # A plain path does not bring this environment's editable install along.
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return venv / "bin"


def once(tmp_path_factory, name, fill):
    """A folder that `fill(folder)` has filled, once for all the workers of a test run."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    folder.mkdir(exist_ok=True)
    with locks.Lock(str(folder / "lock")):
        if not (folder / "filled").exists():
            fill(folder)
            (folder / "filled").touch()
    return folder
