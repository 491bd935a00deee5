"""What a relay needs in order to keep attachments. A file goes by its room and its id."""

from collections.abc import AsyncIterator
from typing import NamedTuple, Protocol

from tailroom.chat import attachments
from tailroom.protocol.file_calls import MAX_PIECE


class StoredFile(NamedTuple):
    size: int
    is_whole: bool
    # When it was last offered or added to.
    at: float


class FileStore(Protocol):
    async def listed(self, room: str, files: list[str] | None = None) -> dict[str, StoredFile]:
        """Those of `files` that exist, or else all."""

    async def reserved(self, rooms: list[str]) -> int:
        """The bytes that these rooms' files take once they are whole."""

    async def begin(self, room: str, file: str) -> None:
        """Makes the file, with no bytes, unless it exists."""

    async def append(self, room: str, file: str, start: int, data: bytes) -> int | None:
        """Adds nothing unless the file ends at `start`. Gives its size, or None if it is gone."""

    async def read(self, room: str, file: str, start: int, size: int) -> bytes:
        """Fewer bytes if it has no more."""

    async def digest(self, room: str, file: str) -> str:
        """The hash of the bytes that it has."""

    async def seal(self, room: str, file: str) -> None:
        """Marks the file as whole, once it is on disk."""

    async def remove(self, room: str, file: str) -> None: ...


async def pieces(store: FileStore, room: str, file: str, start: int = 0) -> AsyncIterator[bytes]:
    """They end early if the file is removed meanwhile."""
    while start < attachments.size_of(file) and (
        data := await store.read(room, file, start, MAX_PIECE)
    ):
        start += len(data)
        yield data
