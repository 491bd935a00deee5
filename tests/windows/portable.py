"""Runs tests of the suite under Wine: `python -m tests.windows.portable [PYTEST ARGUMENTS]`."""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.wheels import ROOT
from tests.support.wine import WindowsHome, Wine

# Those that use files, locks and watchers most for the time that they take.
CHOSEN = ["tests/core/test_watchers.py", "tests/healing/test_reconciling.py"]
WIDER = [*CHOSEN, "tests/attention/test_position.py", "tests/waiting/test_cursor.py"]
# The wheel's package is imported first, or the checkout's folder of that name would hide it.
_PYTEST = "import sys, tailroom, pytest; sys.exit(pytest.main())"


def run(wine, folder, arguments):
    """Whether they passed, and pytest's output."""
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, folder, ignore=left_out, dirs_exist_ok=True)
    home = WindowsHome(folder, wine, PYTHONUTF8="")
    options = ["-q", "--tb=short", "-m", "not outside and not posix"]
    options += ["--basetemp", folder / ".temporary"]
    child = home.popen("-P", "-c", _PYTEST, *options, *arguments, program="python")
    output = "".join(child.communicate())
    return child.returncode == 0, output


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Wine(Path(scratch, "wine")) as started:
        has_passed, printed = run(started, Path(scratch, "tests"), sys.argv[1:] or WIDER)
    print(printed)
    sys.exit(not has_passed)
