"""Notice of changes in folders. watchfiles gets the same events, but hands them on by a timer."""

import contextlib
import ctypes
import os
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from ctypes import byref, c_uint32

from tailroom.platform.windows import api

assert sys.platform == "win32"

_read_changes = api.Function("ReadDirectoryChangesW", "ppnnnppp")
_result = api.Function("GetOverlappedResult", "pppn").unchecked
_cancel = api.Function("CancelIoEx", "pp").unchecked
_create_event = api.Function("CreateEventW", "pnns", "p")

_LIST, _OVERLAPPED, _CANCELLED = 1, 0x4000_0000, 995
# The names of files and folders, sizes, and times of writing.
_EVENTS = 0x1 | 0x2 | 0x8 | 0x10
_ENTRY = struct.Struct("III")


class FolderWatcher:
    """A thread for each folder, which reports through a socket. `lost` stands for any path."""

    def __init__(self, lost: str) -> None:
        self._readable, self._writable = socket.socketpair()
        self._readable.setblocking(False)
        self._writable.setblocking(False)
        self._writable.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._folders: dict[str, _Folder] = {}
        self._changed: set[str] = set()
        self._lost = lost

    def fileno(self) -> int:
        return self._readable.fileno()

    def add(self, folder: str) -> None:
        if folder not in self._folders or not self._folders[folder].is_alive():
            self._folders[folder] = _Folder(folder, self._report)

    def changes(self) -> set[str]:
        with contextlib.suppress(BlockingIOError):
            self._readable.recv(1 << 16)
        return {self._changed.pop() for _ in range(len(self._changed))}

    def close(self) -> None:
        for folder in self._folders.values():
            folder.close()
        self._readable.close()
        self._writable.close()

    def _report(self, paths: list[str]) -> None:
        self._changed.update(paths or [self._lost])
        with contextlib.suppress(BlockingIOError):
            self._writable.send(b".")


class _Folder(threading.Thread):
    def __init__(self, path: str, report: Callable[[list[str]], None]) -> None:
        super().__init__(daemon=True)
        self._path, self._report, self._is_wanted = path, report, True
        how = api.OPEN_EXISTING, api.BACKUP_SEMANTICS | _OVERLAPPED
        self._folder = api.create_file(path, _LIST, api.SHARE_ALL, None, *how, None, path=path)
        self._pending = api.Overlapped(event=_create_event(None, True, False, None))
        self._buffer, self._turn = ctypes.create_string_buffer(1 << 15), threading.Lock()
        try:
            # Not in the thread, or a change just after `add` would be missed.
            self._ask()
        except OSError:
            self._release()
            raise
        self.start()

    def close(self) -> None:
        with self._turn:
            if self._is_wanted:
                self._is_wanted = False
                _cancel(self._folder, None)
        self.join()

    def run(self) -> None:
        size = c_uint32()
        # It fails once the folder is gone. The caller's timer still finds every change.
        with contextlib.suppress(OSError):
            while (
                _result(self._folder, byref(self._pending), byref(size), True)
                # As it also is when the thread that asked has ended.
                or ctypes.get_last_error() == _CANCELLED
            ):
                names = list(_names(ctypes.string_at(self._buffer, size.value)))
                with self._turn:
                    if not self._is_wanted:
                        break
                    self._ask()
                self._report([os.path.join(self._path, name) for name in names])
        self._release()

    def _ask(self) -> None:
        into = self._buffer, len(self._buffer)
        _read_changes(self._folder, *into, False, _EVENTS, None, byref(self._pending), None)

    def _release(self) -> None:
        with self._turn:
            self._is_wanted = False
            api.close(self._folder)
            api.close(self._pending.event)


def _names(entries: bytes) -> Iterator[str]:
    at = 0
    while at < len(entries):
        step, _, size = _ENTRY.unpack_from(entries, at)
        start = at + _ENTRY.size
        yield entries[start : start + size].decode("utf-16-le", "surrogatepass")
        at += step or len(entries)
