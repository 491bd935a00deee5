"""What has been delivered to one name: a place in the file, and a row for every line."""

from __future__ import annotations

import os
from array import array

from xxhash import xxh3_64_intdigest

from tailroom.join.inbox import seen
from tailroom.platform import system
from tailroom.state import home, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from tailroom.files.chatfile import ChatFile
    from tailroom.join.inbox.seen import Calls

_CHECKED = 256 << 10


def make_mark(chat: ChatFile, offset: int, context: int) -> dict[str, int]:
    """A claim that `offset` follows the same text as now. `context` is where its message starts."""
    return {
        "offset": offset,
        "context": context if offset - context <= _CHECKED else offset,
        "check": _check(chat, offset),
        "inode": chat.stat.st_ino,
        "mtime": chat.stat.st_mtime_ns,
    }


def mark_holds(chat: ChatFile, mark: dict[str, int]) -> bool:
    offset = mark["offset"]
    if offset > chat.size or _check(chat, offset) != mark["check"]:
        return False
    # Further back than the check reaches, only the file's own attributes can tell.
    only_grew = chat.size > offset or chat.stat.st_mtime_ns == mark["mtime"]
    return offset <= _CHECKED or (chat.stat.st_ino == mark["inode"] and only_grew)


def _check(chat: ChatFile, offset: int) -> int:
    return xxh3_64_intdigest(chat.read(max(0, offset - _CHECKED), offset))


def folder(chat: str) -> str:
    return paths.readers(chat)


class Cursor:
    def __init__(self, chat: str, reader: str) -> None:
        home.make(folder(chat))
        self._base = os.path.join(folder(chat), reader.lower())
        self.reload()

    def lock(self) -> system.Lock:
        return system.Lock(self._base + ".lock")

    def reload(self) -> None:
        stored = home.load_cache(self._base + ".json")
        self.exists = bool(stored)
        # None while the unread lines are scattered through a replaced file.
        self.mark: dict[str, int] | None = stored.get("mark")
        # The mark up to which nothing mentions the reader, to spare reading it again.
        self.quiet: dict[str, Any] | None = stored.get("quiet")
        # How many words of NAME.rows hold, and of an older cursor's NAME.seen.
        self.seen_count: int = stored.get("seen_count", 0)
        self.exact_count: int = stored.get("exact_count", 0)
        self.heals: int = stored.get("heals", 0)
        self.earlier: int = stored.get("earlier", 0)
        # Where the file ended when this reader came, until it has read that far.
        self.history_end: int = stored.get("history_end", 0)
        self.ended: bool = stored.get("ended", False)
        # An end word was passed, and more lines were waiting behind it.
        self.end_owed: bool = stored.get("end_owed", False)
        # The last batch stopped inside a message, or inside a line: [its key, characters given].
        self.mid_message: bool = stored.get("mid_message", False)
        self.mid_line: list[int] | None = stored.get("mid_line")

    def save(self) -> None:
        fields = {key: value for key, value in vars(self).items() if key not in ("_base", "exists")}
        home.save(self._base + ".json", fields)
        self.exists = True

    def seen(self) -> array[int]:
        rows = self._words(".rows", self.seen_count)
        return rows[: len(rows) // 2 * 2]

    def add_seen(self, rows: Iterable[array[int]], afresh: bool = False) -> None:
        """Counts only once `save` has run, so a crash in between delivers the lines again."""
        self.seen_count = 0 if afresh else self.seen_count
        with open(os.open(self._base + ".rows", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.seek(self.seen_count * 8)
            for some in rows:
                some.tofile(file)
                self.seen_count += len(some)

    def convert(self, chat: ChatFile, calls: Calls) -> None:
        """Makes rows of an older cursor's keys, which takes the lines themselves."""
        if self.mark and mark_holds(chat, self.mark):
            self.add_seen(seen.between(chat, 0, self.mark["offset"], calls), afresh=True)
        else:
            keys = self._words(".seen", self.exact_count)
            self.add_seen([seen.from_exact_keys(keys, chat, calls)], afresh=True)
        self.exact_count = 0
        self.save()
        home.remove(self._base + ".seen")

    def _words(self, suffix: str, count: int) -> array[int]:
        with open(self._base + suffix, "a+b") as file:
            stored = os.pread(file.fileno(), 8 * count, 0)
        return array("Q", stored[: len(stored) // 8 * 8])
