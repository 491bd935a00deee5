"""Locks between processes, on a whole file or on one byte."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import time

from tailroom.platform import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Bytes far past the end of any chat. SMB enforces locks, so locking real bytes would block writers.
APPEND_BYTE = 1 << 62
_BRIDGE_BYTE = APPEND_BYTE + 1

if sys.platform == "win32":
    from tailroom.platform.windows import files

    _FILE_BYTE = APPEND_BYTE + 2

    def _lock(fd: int, shared: bool = False, wait: bool = False) -> None:
        files.lock(fd, _FILE_BYTE, shared, wait)

else:
    import fcntl

    def _lock(fd: int, shared: bool = False, wait: bool = False) -> None:
        fcntl.flock(
            fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
        )


class Lock:
    """Holds a lock file for a `with` block. The kernel releases it if the holder dies."""

    def __init__(self, path: str, wait: bool = True, flags: int = os.O_RDWR | os.O_CREAT) -> None:
        disk.make_private(os.path.dirname(path))
        self.fd = disk.open_file(path, flags, 0o600)
        try:
            _lock(self.fd, wait=wait)
        except BaseException:
            os.close(self.fd)
            raise

    def __enter__(self) -> Lock:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)


def try_lock(path: str) -> Lock | None:
    # Those who only test the lock hold it for a moment too.
    for _ in range(20):
        with contextlib.suppress(BlockingIOError):
            return Lock(path, wait=False)
        time.sleep(0.005)
    return None


def wait_until(condition: Callable[[], object], seconds: float, pause: float = 0.01) -> bool:
    """Polls for something that sends no event. False if the time ran out."""
    give_up = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < give_up:
        time.sleep(pause)
    return bool(holds)


def lock_within(fd: int, seconds: float, shared: bool = False) -> bool:
    """Takes the lock that `Lock` takes, or gives up."""
    give_up, pause = time.monotonic() + seconds, 0.0001
    while True:
        with contextlib.suppress(BlockingIOError):
            _lock(fd, shared)
            return True
        if time.monotonic() > give_up:
            return False
        time.sleep(pause := min(pause * 1.5, 0.002))


def unlock(fd: int) -> None:
    if sys.platform == "win32":
        files.unlock(fd, _FILE_BYTE)
    else:
        fcntl.flock(fd, fcntl.LOCK_UN)


def is_locked(path: str, opener: Callable[[str, int], int] | None = None) -> bool:
    try:
        fd = (opener or disk.open_file)(path, os.O_RDONLY)
        try:
            _lock(fd, shared=True)
        finally:
            os.close(fd)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def lock_byte(fd: int, byte: int) -> bool:
    """False if another holds the byte. A file system without locks grants them all."""
    try:
        if sys.platform == "win32":
            files.lock(fd, byte)
        else:
            _set_byte(fd, byte, fcntl.F_WRLCK)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


def unlock_byte(fd: int, byte: int) -> None:
    # It may never have been locked: see lock_byte.
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            files.unlock(fd, byte)
        else:
            _set_byte(fd, byte, fcntl.F_UNLCK)


def claim(fd: int, held: contextlib.ExitStack) -> bool:
    """Marks the file as having a bridge, until it and `held` are closed. False if it has one."""
    if sys.platform == "win32":
        return files.claim(fd, held)
    return lock_byte(fd, _BRIDGE_BYTE)


if sys.platform != "win32":

    def _set_byte(fd: int, byte: int, kind: int) -> None:
        """A lock of the open file's. That of `lockf` goes when any thread closes the same file."""
        import struct

        if sys.platform == "linux":
            fcntl.fcntl(
                fd, fcntl.F_OFD_SETLK, struct.pack("hhqqi0q", kind, os.SEEK_SET, byte, 1, 0)
            )
            return
        if sys.platform == "darwin":
            try:
                # F_OFD_SETLK, which Python may not name there.
                fcntl.fcntl(fd, 90, struct.pack("qqihh", byte, 1, 0, kind, os.SEEK_SET))
                return
            except OSError as error:
                # A network mount may have only the older kind.
                if error.errno in (errno.EACCES, errno.EAGAIN):
                    raise
        how = fcntl.LOCK_UN if kind == fcntl.F_UNLCK else fcntl.LOCK_EX | fcntl.LOCK_NB
        fcntl.lockf(fd, how, 1, byte)
