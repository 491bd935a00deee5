"""Which file system holds a path. Asking never touches the path, whose mount may hang."""

import contextlib
import os
import re
import sys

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
    return file_system(path).startswith(_REMOTE)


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
