"""Which file system holds a path. Asking that never touches the path, whose mount may hang."""

import contextlib
import errno
import os
import re
import sys

from tailroom.errors import TailroomError

# Seconds without an answer after which a mount counts as hung.
HUNG_AFTER = 2.0
# These are answers. With any other error, the mount has given up on its server.
_ANSWERS = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.ESTALE, errno.ENOSYS)
_REMOTE = ("nfs", "cifs", "smb", "fuse.", "9p", "drvfs", "virtiofs", "afpfs", "macfuse")


def file_system(path: str, table: list[tuple[str, str]] | None = None) -> str:
    """Of a real path. Whoever asks of many paths gives `listed()` as the `table`."""
    if sys.platform == "win32" and path.startswith("\\\\"):
        return "smb"
    below = os.path.join(path, "")
    holders = [each for each in table or listed() if below.startswith(os.path.join(each[0], ""))]
    return max(reversed(holders), key=lambda each: len(each[0]))[1] if holders else "unknown"


def is_remote(path: str, table: list[tuple[str, str]] | None = None) -> bool:
    """Whether another machine or a program serves it."""
    return (kind := file_system(path, table)) == "fuse" or kind.startswith(_REMOTE)


def is_up(path: str) -> bool:
    """Whether the mount that holds a file answers. Blocks while it hangs."""
    import shutil

    try:
        # Unlike `stat`, this is never answered from the client's cache.
        shutil.disk_usage(os.path.dirname(path))
    except OSError as error:
        return error.errno in _ANSWERS
    return True


def check_answers(path: str) -> None:
    """For a command with other work to do, which a mount that hangs must not hold up."""
    if not is_remote(path):
        return
    import threading

    (asking := threading.Thread(target=is_up, args=[path], daemon=True)).start()
    asking.join(HUNG_AFTER)
    if asking.is_alive():
        raise TailroomError(f"{silence(path)}; try again when it does", "storage")


def silence(path: str) -> str:
    return f"the mount of {path} does not answer"


def forget_cached(fd: int) -> None:
    """While a file is open for writing, Linux's NFS client reads others' appends as NULs."""
    if sys.platform == "linux":
        os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)


def listed() -> list[tuple[str, str]]:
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
