"""Other processes: the agent runtime that started this one, or an older tailroom."""

import os
import sys

_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "ksh")


def runtime_pid() -> int:
    """The nearest ancestor that is not a shell."""
    pid = os.getppid()
    while (found := _describe(pid)) and found[0] in _SHELLS and found[1] > 1:
        pid = found[1]
    return pid


def is_alive(pid: int) -> bool:
    return _describe(pid) is not None


def command_line(pid: int) -> list[str]:
    """Empty if there is no such process."""
    import psutil

    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error:
        return []


def kill(pid: int) -> None:
    try:
        os.kill(pid, 9)
    except ProcessLookupError:
        return


def _describe(pid: int) -> tuple[str, int] | None:
    """A live process's name and parent. psutil alone takes longer to import than a hook may."""
    if sys.platform == "linux":
        try:
            with open(f"/proc/{pid}/stat", errors="replace") as file:
                name, _, rest = file.read().partition("(")[2].rpartition(")")
        except OSError:
            return None
        state, parent = rest.split()[:2]
        return None if state == "Z" else (name, int(parent))
    import psutil

    try:
        process = psutil.Process(pid)
        return process.name(), process.ppid()
    except psutil.Error:
        return None
