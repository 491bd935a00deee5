"""Finding the runtime's process from one that it started."""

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
