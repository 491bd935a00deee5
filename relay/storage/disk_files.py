"""Attachments as plain files beside a SQLite database, whose one writer they would hold up."""

import asyncio
import contextlib
import errno
import os
import shutil
import threading
from collections.abc import Callable, Coroutine
from typing import Any, BinaryIO, ParamSpec, TypeVar

from tailroom.chat import attachments
from tailroom.platform import disk
from tailroom.relay.storage.base import StoreError
from tailroom.relay.storage.files import StoredFile
from tailroom.state import attachment_store, home

_PART = ".part"
# An upload must leave the disk this much for the chat itself.
_SPARE = 64 << 20
_T = TypeVar("_T")
_P = ParamSpec("_P")


def folder_beside(database: str) -> str:
    return f"{database}.files"


def _in_thread(work: Callable[_P, _T]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    async def run(*args: _P.args, **options: _P.kwargs) -> _T:
        try:
            return await asyncio.to_thread(work, *args, **options)
        except OSError as error:
            # Without the path, which is the operator's business.
            raise StoreError(error.strerror) from error

    return run


class DiskFiles:
    def __init__(self, database: str) -> None:
        self._folder = folder_beside(database)
        self._changing = threading.Lock()

    def _path(self, room: str, file: str = "") -> str:
        return os.path.join(self._folder, room, file)

    def _names(self, room: str) -> list[str]:
        return [name.removesuffix(_PART) for name in home.entries(self._path(room))]

    def _stored(self, room: str, file: str) -> StoredFile | None:
        # In the order of a file's life, so that one that is being sealed is not missed.
        for ending in (_PART, ""):
            with contextlib.suppress(FileNotFoundError):
                found = os.stat(self._path(room, file + ending))
                return StoredFile(found.st_size, not ending, found.st_mtime)
        return None

    @_in_thread
    def listed(self, room: str, files: list[str] | None = None) -> dict[str, StoredFile]:
        wanted = self._names(room) if files is None else files
        return {each: found for each in wanted if (found := self._stored(room, each))}

    @_in_thread
    def reserved(self, rooms: list[str]) -> int:
        return sum(attachments.size_of(each) for room in rooms for each in self._names(room))

    @_in_thread
    def begin(self, room: str, file: str) -> None:
        with self._changing:
            if found := self._stored(room, file):
                os.utime(self._path(room, file if found.is_whole else file + _PART))
                return
            disk.make_private(self._path(room))
            _check_room(self._folder, attachments.size_of(file))
            os.close(disk.open_file(self._path(room, file + _PART), os.O_CREAT, 0o600))

    def append_now(self, room: str, file: str, start: int, data: bytes) -> int | None:
        with self._changing:
            found = self._stored(room, file)
            if not found or found.is_whole or found.size != start:
                return found.size if found else None
            _check_room(self._folder, len(data))
            with open(self._path(room, file + _PART), "ab") as part:
                return start + part.write(data)

    append = _in_thread(append_now)

    def read_now(self, room: str, file: str, start: int, size: int) -> bytes:
        with self._opened(room, file) as found:
            return disk.pread(found.fileno(), size, start) if found else b""

    read = _in_thread(read_now)

    @_in_thread
    def digest(self, room: str, file: str) -> str:
        with self._opened(room, file) as found:
            size = attachments.size_of(file)
            return attachment_store.digest(attachment_store.pieces(found, size)) if found else ""

    def _opened(self, room: str, file: str) -> contextlib.AbstractContextManager[BinaryIO | None]:
        for ending in (_PART, ""):
            with contextlib.suppress(FileNotFoundError):
                return _reading(self._path(room, file + ending))
        return contextlib.nullcontext()

    @_in_thread
    def seal(self, room: str, file: str) -> None:
        path = self._path(room, file)
        with contextlib.suppress(FileNotFoundError), _reading(path + _PART) as part:
            disk.sync(part.fileno())
            with self._changing:
                disk.rename(path + _PART, path)

    @_in_thread
    def remove(self, room: str, file: str) -> None:
        with self._changing:
            for ending in (_PART, ""):
                home.remove(self._path(room, file + ending))

    @_in_thread
    def drop(self, room: str) -> None:
        with self._changing, contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self._path(room))


def _reading(path: str) -> BinaryIO:
    """It can be renamed meanwhile."""
    return open(path, "rb", 0, opener=disk.open_file)


def _check_room(folder: str, size: int) -> None:
    if shutil.disk_usage(folder).free < size + _SPARE:
        raise OSError(errno.ENOSPC, "its disk has no room for the file")
