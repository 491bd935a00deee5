"""Adding to a chat that others add to, from this machine or another."""

import contextlib
import functools
import os
import sys

from tailroom.platform import disk, locks

# Seconds for the lock. Over SMB a busy writer can keep it from another for many. A bridge, which
# has other rooms to serve, waits less.
_APPEND_WAIT, _BRIEF_APPEND_WAIT = 60.0, 1.0

if sys.platform == "win32":
    from tailroom.platform.windows import files
else:
    import fcntl


def append(fd: int, data: bytes, wait: bool = True) -> int:
    """Appends in one write to a file opened for APPENDING. Returns the offset after the data.

    On Windows another program can hold the file against writers: that is a BlockingIOError.
    """
    if sys.platform == "win32":
        with files.writing(fd, wait) as writable:
            return _append(writable, data, wait)
    if sys.platform == "darwin":
        from tailroom.platform import macos

        with macos.opened_again(fd, disk.path_of(fd)) as writable:
            return _append(writable, data, wait)
    return _append(fd, data, wait)


def _append(fd: int, data: bytes, wait: bool) -> int:
    # NFS and SMB only emulate O_APPEND. The lock keeps tailroom's own writers apart there.
    patience = _APPEND_WAIT if wait else _BRIEF_APPEND_WAIT
    locks.wait_until(lambda: locks.lock_byte(fd, locks.APPEND_BYTE), patience, 0.001)
    try:
        # Linux's SMB client appends at the size that it last saw. This makes it ask the server.
        end = os.lseek(fd, 0, os.SEEK_END)
        if sys.platform == "linux" and _is_smb(os.fstat(fd).st_dev):
            return _write_at_true_end(fd, data, end)
        while data:
            data = data[os.write(fd, data) :]
        return os.lseek(fd, 0, os.SEEK_CUR)
    finally:
        locks.unlock_byte(fd, locks.APPEND_BYTE)


if sys.platform == "linux":

    @functools.cache
    def _is_smb(device: int) -> bool:
        number = f"{os.major(device)}:{os.minor(device)}".encode()
        with contextlib.suppress(OSError), open("/proc/self/mountinfo", "rb") as mounts:
            rows = (row for row in mounts if row.split()[2] == number)
            return any(row.partition(b" - ")[2].startswith((b"cifs ", b"smb3 ")) for row in rows)
        return False

    def _write_at_true_end(fd: int, data: bytes, end: int) -> int:
        """A late answer to another process's `stat` can set the client's idea of the size back."""
        while more := os.pread(fd, 1 << 16, end):
            end += len(more)
        flags = fcntl.fcntl(fd, fcntl.F_GETFL)
        fcntl.fcntl(fd, fcntl.F_SETFL, flags & ~os.O_APPEND)
        try:
            while data:
                written = os.pwrite(fd, data, end)
                data, end = data[written:], end + written
        finally:
            fcntl.fcntl(fd, fcntl.F_SETFL, flags)
        return end
