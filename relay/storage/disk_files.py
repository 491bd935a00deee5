"""Attachments as plain files beside a SQLite database, whose one writer they would hold up."""

import asyncio
import contextlib
import errno
import os
import shutil
import threading
from collections.abc import Callable
from typing import BinaryIO, TypeVar

from tailroom.chat import attachments
from tailroom.platform import disk
from tailroom.relay.storage.base import StoreError
from tailroom.relay.storage.files import StoredFile
from tailroom.state import attachment_store, home

_PART = ".part"
# An upload must leave the disk this much for the chat itself.
_SPARE = 64 << 20
_T = TypeVar("_T")


def folder_beside(database: str) -> str:
    return f"{database}.files"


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

    async def listed(self, room: str, files: list[str] | None = None) -> dict[str, StoredFile]:
        def work() -> dict[str, StoredFile]:
            wanted = self._names(room) if files is None else files
            return {each: found for each in wanted if (found := self._stored(room, each))}

        return await _run(work)

    async def reserved(self, rooms: list[str]) -> int:
        return await _run(
            lambda: sum(attachments.size_of(each) for room in rooms for each in self._names(room))
        )

    async def begin(self, room: str, file: str) -> None:
        def work() -> None:
            with self._changing:
                if found := self._stored(room, file):
                    os.utime(self._path(room, file if found.is_whole else file + _PART))
                    return
                disk.make_private(self._path(room))
                _check_room(self._folder, attachments.size_of(file))
                os.close(disk.open_file(self._path(room, file + _PART), os.O_CREAT, 0o600))

        await _run(work)

    async def append(self, room: str, file: str, start: int, data: bytes) -> int | None:
        return await _run(lambda: self.append_now(room, file, start, data))

    def append_now(self, room: str, file: str, start: int, data: bytes) -> int | None:
        with self._changing:
            found = self._stored(room, file)
            if not found or found.is_whole or found.size != start:
                return found.size if found else None
            _check_room(self._folder, len(data))
            with open(self._path(room, file + _PART), "ab") as part:
                return start + part.write(data)

    async def read(self, room: str, file: str, start: int, size: int) -> bytes:
        return await _run(lambda: self.read_now(room, file, start, size))

    def read_now(self, room: str, file: str, start: int, size: int) -> bytes:
        with self._opened(room, file) as found:
            return disk.pread(found.fileno(), size, start) if found else b""

    async def digest(self, room: str, file: str) -> str:
        def work() -> str:
            with self._opened(room, file) as found:
                size = attachments.size_of(file)
                return (
                    attachment_store.digest(attachment_store.pieces(found, size)) if found else ""
                )

        return await _run(work)

    def _opened(self, room: str, file: str) -> contextlib.AbstractContextManager[BinaryIO | None]:
        for ending in (_PART, ""):
            with contextlib.suppress(FileNotFoundError):
                return _reading(self._path(room, file + ending))
        return contextlib.nullcontext()

    async def seal(self, room: str, file: str) -> None:
        def work() -> None:
            path = self._path(room, file)
            with contextlib.suppress(FileNotFoundError), _reading(path + _PART) as part:
                disk.sync(part.fileno())
                with self._changing:
                    disk.rename(path + _PART, path)

        await _run(work)

    async def remove(self, room: str, file: str) -> None:
        def work() -> None:
            with self._changing:
                for ending in (_PART, ""):
                    home.remove(self._path(room, file + ending))

        await _run(work)

    async def drop(self, room: str) -> None:
        def work() -> None:
            with self._changing, contextlib.suppress(FileNotFoundError):
                shutil.rmtree(self._path(room))

        await _run(work)


def _reading(path: str) -> BinaryIO:
    """It can be renamed meanwhile."""
    return open(path, "rb", 0, opener=disk.open_file)


def _check_room(folder: str, size: int) -> None:
    if shutil.disk_usage(folder).free < size + _SPARE:
        raise OSError(errno.ENOSPC, "its disk has no room for the file")


async def _run(work: Callable[[], _T]) -> _T:
    try:
        return await asyncio.to_thread(work)
    except OSError as error:
        # Without the path, which is the operator's business.
        raise StoreError(error.strerror) from error
