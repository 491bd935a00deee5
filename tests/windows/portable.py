"""Runs tests of the suite under Wine: `python -m tests.windows.portable [PYTEST ARGUMENTS]`."""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.wheels import ROOT
from tests.support.wine import WindowsHome, Wine

# For `make test-all`: those that use files, locks, watchers and processes most for their time.
CHOSEN = [
    "tests/agents/test_hooks.py::test_an_answer_that_cannot_be_written_leaves_the_mention",
    "tests/agents/test_idle.py::test_one_waiter_a_session_and_the_next_starts_when_it_is_killed",
    "tests/agents/test_idle.py::test_a_waiter_ends_with_its_runtime_its_seat_and_its_room",
    "tests/agents/test_presence.py::test_an_agent_that_joins_in_its_shell_is_woken_by_its_hook",
    "tests/agents/test_setup.py::test_the_commands_that_it_writes_work_with_no_path",
    "tests/core/test_append_lock.py",
    "tests/core/test_watchers.py",
    "tests/healing/test_reconciling.py",
    "tests/mirroring/test_commands.py::test_a_second_home_cannot_bridge_the_same_file",
    "tests/mirroring/test_lines.py::test_awkward_bytes_cross_unchanged_both_ways",
    "tests/waiting/test_waking.py::test_a_change_that_sends_no_event_still_wakes",
    "tests/waiting/test_waking.py::test_the_end_marker_ends_a_wait",
]
# All that have been seen to pass here. The GitHub workflow runs the same on Windows.
TRIED = ["@tests/windows/tried.txt"]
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
        has_passed, printed = run(started, Path(scratch, "tests"), sys.argv[1:] or TRIED)
    print(printed)
    sys.exit(not has_passed)
