"""Unix sockets. For requests, a named pipe takes their place on Windows."""

import contextlib
import errno
import os
import socket
import stat
import struct
import sys
from collections.abc import Callable, Iterator

from tailroom.errors import TailroomError


def new() -> socket.socket:
    if sys.platform == "win32":
        raise TailroomError("Python has no Unix sockets on Windows; use HOST:PORT", "usage")
    return socket.socket(socket.AF_UNIX)


def ask(path: str, request: bytes, timeout: float, meanwhile: Callable[[], object]) -> bytes:
    """Sends a line to `event_loop.answering`, and returns the line that it answers."""
    if sys.platform == "win32":
        from tailroom.platform.windows import pipe

        return pipe.ask(path, request, timeout, meanwhile)
    with new() as connection:
        connection.settimeout(timeout)
        connection.connect(path)
        connection.sendall(request)
        meanwhile()
        return connection.makefile("rb").readline()


@contextlib.contextmanager
def listening(path: str, backlog: int = 100) -> Iterator[socket.socket]:
    """A socket of mode 0600, in place of one that a dead process left."""
    with new() as probe:
        is_stale = probe.connect_ex(path) == errno.ECONNREFUSED
    if is_stale and stat.S_ISSOCK(os.lstat(path).st_mode):
        os.unlink(path)
    with new() as listener:
        listener.bind(path)
        try:
            # Nobody can connect before `listen`.
            os.chmod(path, 0o600)
            listener.listen(backlog)
            yield listener
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)


def peer(accepted: socket.socket) -> dict[str, int] | None:
    """The process at the other end, or None for a socket of another family."""
    if sys.platform == "win32":
        return None
    if accepted.family != socket.AF_UNIX:
        return None
    if sys.platform == "darwin":
        # LOCAL_PEERPID and LOCAL_PEERCRED, at SOL_LOCAL.
        try:
            pid = accepted.getsockopt(0, 2)
            _, uid = struct.unpack_from("II", accepted.getsockopt(0, 1, 76))
        except OSError:
            return None  # macOS forgets a peer that has closed.
    else:
        credentials = accepted.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        pid, uid, _ = struct.unpack("iII", credentials)
    return {"pid": pid, "uid": uid}
