"""What has been delivered to one name: a place in the file, and a row for every line."""

from __future__ import annotations

import contextlib
import os

from xxhash import xxh3_64_intdigest

from tailroom.platform import disk, locks
from tailroom.state import home, migrations, paths, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Iterable
    from typing import Any, TypedDict

    from tailroom.files.chatfile import ChatFile
    from tailroom.join.inbox.seen import Calls
    from tailroom.state.positions import ReadMark

    class _CursorJson(TypedDict, total=False):
        """`Cursor.reload` explains the fields."""

        serial: int
        mark: ReadMark | None
        quiet: ReadMark | None
        seen_count: int
        exact_count: int
        heals: int
        earlier: int
        history_end: int
        ended: bool
        end_owed: bool
        early: list[list[int]]
        skipped: list[int]
        skipped_check: int
        asked: list[str]
        sums: list[int]
        next_sum: int


_CHECKED = 256 << 10
# In blocks of that size: a look checks all that was read up to 8 MiB, and of more, 1 MiB in turn.
_ALL_UP_TO, _IN_TURN = 32, 4
MAX_ASKED, _MAX_SKIPS = 4, 4
_MARK = ("offset", "context", "check", "inode", "mtime")
_COUNTS = ("serial", "seen_count", "heals", "earlier", "history_end")


def readers(chat: str) -> set[str]:
    entries = home.entries(paths.readers(chat))
    entries += map(os.path.basename, sandbox.entries(chat, ".json"))
    return {disk.name_of_file(each) for each in entries if each.endswith((".json", ".agent"))}


def make_mark(chat: ChatFile, offset: int, context: int) -> ReadMark:
    """A claim that `offset` follows the same text as now. `context` is where its message starts."""
    return {
        "offset": offset,
        "context": context if offset - context <= _CHECKED else offset,
        "check": _check(chat, offset),
        "inode": chat.stat.st_ino,
        "mtime": chat.stat.st_mtime_ns,
    }


def mark_holds(chat: ChatFile, mark: ReadMark) -> bool:
    offset = mark["offset"]
    if offset > chat.size or _check(chat, offset) != mark["check"]:
        return False
    # Further back than the check reaches, only the file's own attributes can tell.
    only_grew = chat.size > offset or chat.stat.st_mtime_ns == mark["mtime"]
    return offset <= _CHECKED or (chat.stat.st_ino == mark["inode"] and only_grew)


def _check(chat: ChatFile, offset: int) -> int:
    return xxh3_64_intdigest(chat.read(max(0, offset - _CHECKED), offset))


def _is_sound(stored: Any) -> bool:
    """Whether a cursor from a spare folder can be used without harm."""
    try:
        marks = [stored[key] for key in ("mark", "quiet") if stored[key] is not None]
        numbers = [mark[key] for mark in marks for key in _MARK] + [stored[key] for key in _COUNTS]
        for start, stop, key in stored.get("early", ()):
            numbers += start, stop, key
        skipped, asked = stored.get("skipped", []), stored.get("asked", [])
        if type(sums := stored.get("sums", [])) is not list:
            return False
        numbers += *skipped, *sums, stored.get("next_sum", 0)
        if len(skipped) % 2 or skipped != sorted(skipped) or len(skipped) > 2 * _MAX_SKIPS:
            return False
        if type(asked) is not list or len(asked) > MAX_ASKED or {*map(type, asked)} - {str}:
            return False
    except (KeyError, TypeError, ValueError):
        return False
    are_whole = all(type(number) is int and 0 <= number < 1 << 64 for number in numbers)
    return are_whole and stored["seen_count"] < 1 << 28


class Cursor:
    """It is stored in the home, and by sandboxed commands in a spare folder. The later counts."""

    def __init__(self, chat: str, reader: str) -> None:
        self._chat = chat
        self._checked: object = None
        self._in_home = os.path.join(paths.readers(chat), disk.file_name(reader.lower()))
        self.reload()

    def lock(self) -> locks.Lock:
        if not sandbox.is_inside():
            home.make(paths.readers(self._chat))
        return sandbox.lock(self._chat, self._in_home + ".lock")

    def reload(self) -> None:
        # The path that it was read from, without a suffix.
        self._base = self._in_home
        stored: _CursorJson = home.load_cache(self._in_home + ".json")
        for base in sandbox.copies(self._chat, self._in_home):
            copy: _CursorJson = sandbox.load(base + ".json", migrations.CURSOR, 1 << 20)
            if _is_sound(copy) and copy["serial"] > stored.get("serial", 0):
                self._base, stored = base, copy | {"exact_count": 0}
        self.exists = bool(stored)
        # How often it has been saved.
        self.serial = stored.get("serial", 0)
        # None while the unread lines are scattered through a replaced file.
        self.mark = stored.get("mark")
        # The mark up to which nothing mentions the reader, to spare reading it again.
        self.quiet = stored.get("quiet")
        # How many words of NAME.rows hold, and of an older cursor's NAME.seen.
        self.seen_count = stored.get("seen_count", 0)
        self.exact_count = stored.get("exact_count", 0)
        self.heals = stored.get("heals", 0)
        self.earlier = stored.get("earlier", 0)
        # Where the file ended when this reader came, until it has read that far.
        self.history_end = stored.get("history_end", 0)
        self.ended = stored.get("ended", False)
        # An end word was passed, and more lines were waiting behind it.
        self.end_owed = stored.get("end_owed", False)
        # The messages past the mark that were given out of order, as `Early` keeps them.
        self.early = stored.get("early", [])
        # Where each stretch starts and stops that was passed without being given. An older cursor
        # does not tell, and so vouches for nothing.
        self.skipped = stored.get("skipped", [0, self.mark["offset"]] if self.mark else [])
        self.skipped_check = stored.get("skipped_check", 0)
        # The keys of the reader's questions whose answers it may not have had.
        self.asked = stored.get("asked", [])
        # A checksum of each whole block before the mark, and whose turn it is to be checked.
        self.sums, self.next_sum = stored.get("sums", []), stored.get("next_sum", 0)

    def move(self, chat: ChatFile, mark: ReadMark | None, only_grew: bool = False) -> None:
        kept = self.sums if only_grew else []
        ends = range(_CHECKED, mark["offset"] + 1 if mark else 0, _CHECKED)
        self.mark, self.sums = mark, kept + [_check(chat, end) for end in ends[len(kept) :]]

    def finds_edit(self, chat: ChatFile) -> bool:
        """Beyond the mark's own check. Only reading shows a save in place that an append hides."""
        if not (self.sums and self.mark and chat.size > self.mark["offset"]):
            return False
        count = len(self.sums)
        due = count if count <= _ALL_UP_TO else _IN_TURN
        blocks = [(self.next_sum + step) % count for step in range(due)]
        # A waiter looks again and again at a file that has not changed.
        checked = chat.size, chat.stat.st_mtime_ns, blocks
        for at in blocks if checked != self._checked else ():
            if _check(chat, (at + 1) * _CHECKED) != self.sums[at]:
                return True
        self._checked, self.next_sum = checked, (blocks[-1] + 1) % count
        return False

    def note_skipped(self, chat: ChatFile, spans: Iterable[range]) -> None:
        """Of too many, the oldest become one, with what lies between them."""
        bounds = self.skipped
        for span in filter(None, spans):
            start = span.start
            while bounds and bounds[-1] >= span.start:
                start = min(start, bounds[-2])
                del bounds[-2:]
            bounds += start, span.stop
        del bounds[1 : 1 - 2 * _MAX_SKIPS]
        self.skipped_check = _check(chat, bounds[-1]) if bounds else 0

    def follow_rewrite(self, chat: ChatFile, passed: Iterable[range]) -> None:
        """If the skipped text has moved, any of what is `passed` in the new file may be it."""
        if self.skipped and _check(chat, self.skipped[-1]) != self.skipped_check:
            self.skipped = []
            self.note_skipped(chat, passed)

    def save(self) -> None:
        self._take_over()
        self.serial += 1
        fields = {key: value for key, value in vars(self).items() if key[0] != "_"}
        del fields["exists"]
        sandbox.save(self._base + ".json", fields, migrations.CURSOR)
        self.exists = True

    def _take_over(self) -> None:
        """Brings the rows to the place that this command writes."""
        if (own := sandbox.writable(self._chat, self._in_home)) != self._base:
            rows = self.seen()
            home.replace_file(own + ".rows", rows.tobytes())
            self._base, self.seen_count = own, len(rows)

    def seen(self) -> array[int]:
        rows = self._words(".rows", self.seen_count)
        return rows[: len(rows) // 2 * 2]

    def add_seen(self, rows: Iterable[array[int]], afresh: bool = False) -> None:
        """Counts only once `save` has run, so a crash in between delivers the lines again."""
        self.seen_count = 0 if afresh else self.seen_count
        self._take_over()
        with open(
            disk.open_file(self._base + ".rows", os.O_WRONLY | os.O_CREAT, 0o600), "wb"
        ) as file:
            file.seek(self.seen_count * 8)
            for some in rows:
                some.tofile(file)
                self.seen_count += len(some)

    def convert(self, chat: ChatFile, calls: Calls) -> None:
        """Makes rows of an older cursor's keys, which takes the lines themselves."""
        from tailroom.join.inbox import seen

        if self.mark and mark_holds(chat, self.mark):
            self.add_seen(seen.between(chat, 0, self.mark["offset"], calls), afresh=True)
        else:
            keys = self._words(".seen", self.exact_count)
            self.add_seen([seen.from_exact_keys(keys, chat, calls)], afresh=True)
        self.exact_count = 0
        self.save()
        home.remove(self._base + ".seen")

    def _words(self, suffix: str, count: int) -> array[int]:
        from array import array

        stored = b""
        with (
            contextlib.suppress(FileNotFoundError),
            sandbox.open_either(self._base + suffix) as file,
        ):
            stored = file.read(min(8 * count, os.fstat(file.fileno()).st_size))
        return array("Q", stored[: len(stored) // 8 * 8])
