"""Adding to a chat that others add to, from this machine or another."""

import errno
import os
import sys

from tailroom.platform import disk, locks

# Seconds for the lock. A bridge has other rooms to serve, and tries again later.
_WAIT, _BRIEF_WAIT = 60.0, 0.02
_is_smb: dict[int, bool] = {}

if sys.platform == "win32":
    from tailroom.platform.windows import files


def append(fd: int, data: bytes, wait: bool = True) -> int:
    """Appends in one write to a file opened for APPENDING. Returns the offset after the data.

    Raises BlockingIOError, having written nothing, if another program keeps the file or its lock.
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
    patience = _WAIT if wait else _BRIEF_WAIT
    if not locks.wait_until(lambda: locks.lock_byte(fd, locks.APPEND_BYTE), patience, 0.001):
        why = "another program keeps it locked; close it there, and try again"
        raise BlockingIOError(errno.EAGAIN, why, disk.path_of(fd))
    try:
        # Linux's SMB client appends at the size that it last saw. This makes it ask the server.
        os.lseek(fd, 0, os.SEEK_END)
        while data:
            data = data[os.write(fd, data) :]
        if _unlocks_early(fd):
            disk.sync(fd)
        return os.lseek(fd, 0, os.SEEK_CUR)
    finally:
        locks.unlock_byte(fd, locks.APPEND_BYTE)


def _unlocks_early(fd: int) -> bool:
    """Linux's SMB client can give up a lock while what was written is still on its way."""
    device = os.fstat(fd).st_dev
    # No mount of a server has a disk's device number.
    if sys.platform != "linux" or os.major(device):
        return False
    if device not in _is_smb:
        from tailroom.platform import mounts

        _is_smb[device] = mounts.file_system(disk.path_of(fd)).startswith(("cifs", "smb"))
    return _is_smb[device]
