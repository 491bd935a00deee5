"""Other processes: the agent runtime that started this one, or an older tailroom."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "ksh", "cmd", "powershell", "pwsh")

if sys.platform == "win32":
    from tailroom.platform.windows import process

    parent_pid = process.starter
else:
    parent_pid = os.getppid


def runtime_pid() -> int:
    """The nearest ancestor that is not a shell."""
    pid = parent_pid()
    while (found := _describe(pid)) and found[0] in _SHELLS and found[1] > 1:
        pid = found[1]
    return pid


def is_orphan(first_parent: int) -> bool:
    """Whether the process that started this one has exited, perhaps before this one could ask."""
    if sys.platform == "win32":
        return bool(first_parent) and not is_alive(first_parent)
    parent, session = os.getppid(), os.getsid(0)
    try:
        # A process starts in its parent's session, and can leave that only to lead its own.
        is_adopted = session not in (os.getpid(), os.getsid(parent))
    except OSError:
        is_adopted = False
    return parent != first_parent or is_adopted


def ancestors() -> Iterator[int]:
    """The nearest first."""
    pid = parent_pid()
    # On Windows a parent that has exited keeps its place, and its id is used again.
    seen = set()
    while pid and pid not in seen and (found := _describe(pid)):
        seen.add(pid)
        yield pid
        pid = found[1]


def start_time(pid: int) -> float | None:
    """In a unit of the system's choosing. It tells apart two processes that had the same id."""
    found = _describe(pid)
    return found[2] if found else None


def is_alive(pid: int) -> bool:
    return _describe(pid) is not None


def command_line(pid: int) -> list[str]:
    """Empty if there is no such process."""
    import psutil

    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error:
        return []


def terminal(pid: int) -> str | None:
    """The device of the process's terminal, if it has one."""
    if sys.platform == "win32":
        return None
    import psutil

    return psutil.Process(pid).terminal()


def kill(pid: int) -> None:
    try:
        os.kill(pid, 9)
    except OSError:
        if is_alive(pid):
            raise


def _describe(pid: int) -> tuple[str, int, float] | None:
    """A live process's name, parent and start time."""
    if sys.platform == "win32":
        found = process.describe(pid)
        return found and (os.path.basename(found[0]).lower().removesuffix(".exe"), *found[1:])
    # Importing psutil takes longer than a whole hook.
    if sys.platform == "linux":
        try:
            with open(f"/proc/{pid}/stat", errors="replace") as file:
                name, _, rest = file.read().partition("(")[2].rpartition(")")
        except OSError:
            return None
        state, parent, *more = rest.split()
        return None if state == "Z" else (name, int(parent), int(more[17]))
    import psutil

    try:
        other = psutil.Process(pid)
        if other.status() == psutil.STATUS_ZOMBIE:
            return None
        return other.name(), other.ppid(), other.create_time()
    except psutil.Error:
        return None
