"""Where read positions are stored: a JSON file, and beside it a row for each line that was read."""

from __future__ import annotations

import contextlib
import os
from array import array

from tailroom.platform import disk, locks
from tailroom.state import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import NotRequired, TypedDict

    class ReadMark(TypedDict):
        """Where a reader stopped. `cursor.make_mark` makes one."""

        offset: int
        context: int
        check: int
        inode: int
        mtime: int
        # In a cursor's `quiet`: the end word that was looked for.
        end_word: NotRequired[str]

    class StoredPosition(TypedDict, total=False):
        chat: str
        # The file as last looked at: its inode, size and times, where it ended, and its header.
        stat: list[int]
        mark: ReadMark
        header: str
        heals: int
        # Whether its holder has ever marked anything read.
        is_used: bool
        # Until then, where the history ends that was there before its holder.
        history: int
        # Each stretch of unread bytes: its start, its end, and how many messages open in it.
        unread: list[tuple[int, int, int]]
        needs: list[tuple[int, int, str, str | None, str, bool]]


_FOLDER = "positions"
_ROW = 16


class PositionFile:
    def __init__(self, chat: str, holder: str) -> None:
        self._base = os.path.join(folder(chat), disk.file_name(holder))

    def lock(self) -> locks.Lock:
        home.make(os.path.dirname(self._base))
        return locks.Lock(self._base + ".lock")

    def load(self) -> StoredPosition:
        return home.load_cache(self._base + ".json")

    def save(self, stored: StoredPosition) -> None:
        home.save(self._base + ".json", stored)

    def rows(self) -> array[int]:
        stored = b""
        with contextlib.suppress(FileNotFoundError), open(self._base + ".rows", "rb") as file:
            stored = file.read()
        return array("Q", stored[: len(stored) // _ROW * _ROW])

    def add_rows(self, rows: Iterable[array[int]]) -> None:
        with open(
            disk.open_file(self._base + ".rows", os.O_WRONLY | os.O_CREAT, 0o600), "wb"
        ) as file:
            file.seek(os.fstat(file.fileno()).st_size // _ROW * _ROW)
            file.writelines(rows)

    def replace_rows(self, rows: Iterable[array[int]]) -> None:
        home.replace_file(self._base + ".rows", b"".join(rows))


def folder(chat: str) -> str:
    return os.path.join(home.state_folder(chat), _FOLDER)


def holders(chat: str) -> list[str]:
    """The folded names that have a position. One kept for a purpose is nobody's."""
    parts = (each.partition(".") for each in home.entries(folder(chat)))
    return [disk.name_of_file(name) for name, _, ending in parts if ending == "json"]


def local_chats(but: Iterable[str]) -> list[str]:
    """The other chats in which someone has a position."""
    files, known, found = home.path("files"), set(map(home.state_folder, but)), []
    for state in (os.path.join(files, name) for name in home.entries(files)):
        names = [] if state in known else home.entries(os.path.join(state, _FOLDER))
        paths = (os.path.join(state, _FOLDER, name) for name in names if name.endswith(".json"))
        found += [home.cached(path, "chat", "") for path in paths]
    return sorted(filter(os.path.isfile, set(found)))
