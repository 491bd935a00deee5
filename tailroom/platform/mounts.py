"""Which file system holds a path. Asking that never touches the path, whose mount may hang."""

import contextlib
import os
import re
import sys

from tailroom.errors import TailroomError

# Seconds without an answer after which a mount counts as hung.
HUNG_AFTER = 2.0
_REMOTE = ("nfs", "cifs", "smb", "fuse.", "9p", "drvfs", "virtiofs", "afpfs", "macfuse")


def file_system(path: str) -> str:
    """Of a real path."""
    if sys.platform == "win32" and path.startswith("\\\\"):
        return "smb"
    below = os.path.join(path, "")
    holders = [each for each in _mounts() if below.startswith(os.path.join(each[0], ""))]
    return max(reversed(holders), key=lambda each: len(each[0]))[1] if holders else "unknown"


def is_remote(path: str) -> bool:
    """Whether another machine or a program serves it."""
    return (kind := file_system(path)) == "fuse" or kind.startswith(_REMOTE)


def points() -> set[str]:
    """The folders on which something is mounted."""
    return {folder for folder, _ in _mounts()}


def check_answers(path: str) -> None:
    """For a command with other work to do, which a mount that hangs must not hold up."""
    if not is_remote(path):
        return
    import shutil
    import threading

    def ask() -> None:
        # Unlike `stat`, this is never answered from the client's cache.
        with contextlib.suppress(OSError):
            shutil.disk_usage(os.path.dirname(path))

    (asking := threading.Thread(target=ask, daemon=True)).start()
    asking.join(HUNG_AFTER)
    if asking.is_alive():
        raise TailroomError(f"{silence(path)}; try again when it does", "storage")


def silence(path: str) -> str:
    return f"the mount of {path} does not answer"


def forget_cached(fd: int) -> None:
    """While a file is open for writing, Linux's NFS client reads others' appends as NULs."""
    if sys.platform == "linux":
        os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)


def _mounts() -> list[tuple[str, str]]:
    """Each one's folder and kind."""
    if sys.platform == "linux":
        # Importing psutil would delay the start of every background process.
        with contextlib.suppress(OSError), open("/proc/self/mounts", "rb") as table:
            rows = [row.split(b" ") for row in table]
            return [(_unescaped(row[1]), _unescaped(row[2])) for row in rows]
        return []
    import psutil

    found = psutil.disk_partitions(all=True)
    return [(each.mountpoint, each.fstype) for each in found if os.path.isabs(each.mountpoint)]


def _unescaped(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field))
