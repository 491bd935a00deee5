"""A named pipe that only this user can open, and only from this machine.

Anyone can make a pipe under a name that is free. So the name is random, stands in a private file,
and counts only while its server holds that file's lock.
"""

import contextlib
import errno
import msvcrt
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from ctypes import byref

from tailroom.platform import disk, locks
from tailroom.platform.windows import api, privacy

assert sys.platform == "win32"

_create = api.Function("CreateNamedPipeW", "snnnnnnp", "p")
_accept = api.Function("ConnectNamedPipe", "pp").unchecked
_flush = api.Function("FlushFileBuffers", "p").unchecked

_DUPLEX, _FIRST_INSTANCE, _REJECT_REMOTE, _UNLIMITED, _BUFFER = 3, 0x8_0000, 8, 255, 1 << 16
_BUSY = 231


def ask(path: str, request: bytes, timeout: float, meanwhile: Callable[[], object]) -> bytes:
    if not locks.is_locked(path):
        raise ConnectionRefusedError(errno.ECONNREFUSED, "nothing is listening", path)
    with open(path, "rb", opener=disk.open_file) as file:
        fd = _connect(file.read().decode(), timeout)
    reply = bytearray()

    def exchange() -> None:
        with contextlib.suppress(OSError), open(fd, "rb") as pipe:
            os.write(fd, request)
            reply.extend(pipe.readline())

    # A pipe's read has no timeout of its own.
    (thread := threading.Thread(target=exchange, daemon=True)).start()
    meanwhile()
    give_up = time.monotonic() + timeout
    while thread.is_alive() and time.monotonic() < give_up:
        thread.join(0.2)  # Ctrl-C does not interrupt it.
    return bytes(reply)


def _connect(name: str, timeout: float) -> int:
    give_up, access = time.monotonic() + timeout, api.GENERIC_READ | api.GENERIC_WRITE
    while True:
        try:
            handle = api.create_file(name, access, 0, None, api.OPEN_EXISTING, 0, None)
            return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
        except OSError as error:
            if error.winerror != _BUSY or time.monotonic() > give_up:
                raise
        time.sleep(0.002)


@contextlib.contextmanager
def serving(path: str, answer: Callable[[bytes], bytes], limit: int) -> Iterator[None]:
    """Calls `answer` with each client's line, in a thread of its own."""
    name, is_over = rf"\\.\pipe\tailroom-{os.urandom(16).hex()}", threading.Event()

    def instance(flags: int = 0) -> int:
        sizes, rights = (_UNLIMITED, _BUFFER, _BUFFER), byref(privacy.attributes())
        return _create(name, _DUPLEX | flags, _REJECT_REMOTE, *sizes, 0, rights)

    def serve(handle: int) -> None:
        fd = msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
        with contextlib.suppress(OSError), open(fd, "rb") as pipe:
            if request := pipe.readline(limit):
                os.write(fd, answer(request))
                _flush(handle)

    def accept(waiting: int) -> None:
        while not is_over.is_set():
            _accept(waiting, None)
            connected, waiting = waiting, instance()
            threading.Thread(target=serve, args=[connected], daemon=True).start()
        api.close(waiting)

    threading.Thread(target=accept, args=[instance(_FIRST_INSTANCE)], daemon=True).start()
    try:
        with open(path, "wb", opener=lambda at, flags: disk.open_file(at, flags, 0o600)) as file:
            file.write(name.encode())
        with locks.Lock(path):
            yield
    finally:
        is_over.set()
        with contextlib.suppress(OSError):
            os.close(_connect(name, 1))
