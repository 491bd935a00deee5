"""Where one write to a chat ended and the next began, wherever its text does not show that.

The file is a JSON head with the `LastWrite`, then one row for each `Cut`, in file order. Each row
also has the keys of its line and of the lines that it refers to, to find it again after an edit.
"""

from __future__ import annotations

import contextlib
import json
import os
from functools import cache

from xxhash import xxh3_64_intdigest

from tailroom.chat import grammar, structure
from tailroom.chat.structure import BARE, Cut
from tailroom.chat.writes import Draft, LastWrite
from tailroom.platform import disk, locks
from tailroom.state import home, migrations, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator
    from struct import Struct

    from tailroom.chat.grammar import Grammar

    Read = Callable[[int, int], bytes]
    # A cut, and the keys of its line, of the line with words above it, and of its parent.
    Row = tuple[Cut, tuple[int, int, int]]

_HEAD = 4096
_CHECKED = 256
# Of a larger write, only this much at each end is looked at.
_WINDOW = 2 * structure.MAX_QUOTE
# Cuts are kept for this many lines that have left the file, since git may bring them back.
_MAX_GONE = 1000
# Seconds to wait for the lock. Whoever can read the log can hold it, in a sandbox too.
_PATIENCE = 5.0
_MAX_COPIED = 64 << 20


def path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "writes")


def newest(chat: str) -> str:
    """The log of a chat with no bridge, which sandboxed commands add to as well."""
    return max([path(chat), _mixed(chat), *sandbox.copies(chat, path(chat))], key=_changed_at)


def to_change(chat: str) -> str:
    """Where this command changes that log. What a sandbox wrote never gets into the bridge's."""
    source = newest(chat)
    target = sandbox.writable(chat, path(chat))
    if target == path(chat) != source:
        target = _mixed(chat)
    if (changed_at := _changed_at(source)) > _changed_at(target):
        with sandbox.open_either(source) as file:
            home.replace_file(target, file.read(_MAX_COPIED))
        os.utime(target, ns=(changed_at, changed_at))
    return target


def _mixed(chat: str) -> str:
    return path(chat) + ".mixed"


def _changed_at(file: str) -> int:
    try:
        return os.lstat(file).st_mtime_ns
    except OSError:
        return 0


@contextlib.contextmanager
def changing(
    chat: str, room: Grammar, read: Read, file: str = "", patience: float = _PATIENCE
) -> Iterator[WriteLog]:
    """The log, saved at the end. An append inside the block and its cuts reach readers together."""
    file = file or path(chat)
    disk.make_private(os.path.dirname(file))
    while True:
        with open(disk.open_file(file, os.O_RDWR | os.O_CREAT, 0o600), "rb", buffering=0) as held:
            is_locked = locks.lock_within(held.fileno(), patience)
            if not os.fstat(held.fileno()).st_nlink:
                continue
            if is_locked:
                log = WriteLog(chat, room, read, held.fileno())
                yield log
                log.save()
                return
            kept = held.read()
        # Whoever holds the lock is left with the old file.
        home.replace_file(file, kept)


@contextlib.contextmanager
def reading(chat: str, room: Grammar, read: Read, file: str = "") -> Iterator[WriteLog]:
    """The log as it is now. What is observed through it is not saved."""
    with contextlib.ExitStack() as stack:
        fd = None
        with contextlib.suppress(OSError):
            file = file or path(chat)
            fd = stack.enter_context(sandbox.open_either(file)).fileno()
            locks.lock_within(fd, _PATIENCE, shared=True)
        log = WriteLog(chat, room, read, fd)
        if fd is not None:
            locks.unlock(fd)
        yield log


class WriteLog:
    def __init__(self, chat: str, room: Grammar, read: Read, fd: int | None) -> None:
        self._chat, self._room, self._read, self._fd = chat, room, read, fd
        self.last = LastWrite()
        self.is_relocated = False
        # The first `_count` rows of the file hold, and `_added` follow them.
        self._count = 0
        self._added: list[Row] = []
        self._check: int | None = None
        self._stored: object = None
        with contextlib.suppress(ValueError, TypeError, KeyError):
            self._load(disk.pread(fd, _HEAD, 0).partition(b"\n")[0] if fd is not None else b"")

    def _load(self, stored: bytes) -> None:
        head = json.loads(stored.decode())
        migrations.WRITE_LOG.upgrade(head, head["version"], f"the write log of {self._chat}")
        drafts = {name: Draft(**head["last"][name]) for name in ("last", "fenced")}
        vars(self.last).update(head["last"] | drafts)
        self._count, self._check = head["rows"], head["check"]
        self._stored = head

    def save(self) -> None:
        if self._fd is None or self._check is None:
            return
        if self._added:
            rows = b"".join(map(_packed, self._added))
            disk.pwrite(self._fd, rows, _HEAD + self._count * _row().size)
            self._count, self._added = self._count + len(self._added), []
        last = self.last
        state = vars(last) | {"last": {**vars(last.last)}, "fenced": {**vars(last.fenced)}}
        version = migrations.WRITE_LOG.version
        head = {"version": version, "rows": self._count, "check": self._check, "last": state}
        if head != self._stored:
            disk.pwrite(self._fd, json.dumps(head).encode() + b"\n", 0)
            self._stored = head

    def cuts(self, start: int, stop: int) -> list[Cut]:
        """Those from `start` up to `stop`."""
        rows = self._rows(self._index(start), self._index(stop)) + self._added
        return [cut for cut, _ in rows if start <= cut.offset < stop]

    @property
    def holds(self) -> bool:
        """Whether the file has only grown since it was last observed."""
        return self._check == self._check_at(self.last.offset)

    def observe(self, end: int, when: float, guests: Collection[str] = ()) -> None:
        """Takes in the whole lines up to `end`, the last of which was written at `when`."""
        last = self.last
        if self._check is None:
            if self._fd is None and not migrations.write_starts(home.state_folder(self._chat)):
                return
            self._start(end, when)
        elif not self.holds:
            # An empty file is the first half of a save.
            if end:
                self.relocate(end)
            return
        if last.offset < end:
            text = self._read(last.offset, min(end, last.offset + _WINDOW))
            is_all = last.offset + len(text) >= end
            text = text[: text.rfind(b"\n") + 1]
            self.add(last.observe(text, when, self._room, guests))
            if not is_all:
                self._skip_to_last_lines(end, when)
        self._check = self._check_at(last.offset)

    def placed(self, end: int, cuts: list[Cut], leaves_fence_open: bool) -> None:
        """Takes in lines from another machine, which nothing written here continues."""
        self.add(cuts)
        self.last.offset, self._check = end, self._check_at(end)
        self.last.has_open_fence, self.last.is_mid_message = leaves_fence_open, False
        self.last.doubts = []

    def add(self, cuts: list[Cut]) -> None:
        """Each takes the place of any other at its offset."""
        if not cuts:
            return
        first = self._index(min(cut.offset for cut in cuts))
        rows = self._rows(first, self._count) + self._added
        gone = [row for row in rows if row[0].offset < 0]
        placed = {row[0].offset: row for row in rows if row[0].offset >= 0}
        placed |= {cut.offset: (cut, self._keys(cut)) for cut in cuts}
        self._count, self._added = first, gone + [placed[each] for each in sorted(placed)]

    def remove(self, offsets: Collection[int]) -> None:
        if offsets:
            first = self._index(min(offsets))
            rows = self._rows(first, self._count) + self._added
            self._count, self._added = first, [row for row in rows if row[0].offset not in offsets]

    def relocate(self, end: int) -> None:
        """Finds each cut's line again, after an edit. What lies past `end` is not yet observed."""
        self.is_relocated = True
        if rows := self._rows(0, self._count) + self._added:
            from tailroom.chat.relocation import relocated

            found, gone = relocated(rows, self._read, end, self._room)
            self._count, self._added = 0, gone[-_MAX_GONE:] + found
        if not (self.holds and self.last.offset == end):
            seats, self.last = self.last.seats, LastWrite()
            self.last.seats, self.last.offset, self._check = seats, end, self._check_at(end)
            self.last.has_open_fence = grammar.has_fence(self._read(max(0, end - _WINDOW), end))

    def _start(self, end: int, when: float) -> None:
        """Nothing is known of how the text so far was written."""
        for at in migrations.write_starts(home.state_folder(self._chat)):
            line = self._read(at - 1, min(end, at + 200))
            is_bare = (
                line[:1] == b"\n" and line[1:].strip() and not self._room.match(line.lstrip(b"\n"))
            )
            self.add([Cut(at, BARE)] if is_bare else [])
        self._skip_to_last_lines(end, when)

    def _skip_to_last_lines(self, end: int, when: float) -> None:
        """Learns what bare text would continue, and decides nothing."""
        last = self.last
        start = max(last.offset, end - _WINDOW)
        text = self._read(start, end)
        skipped = text.find(b"\n") + 1 if start > last.offset else 0
        last.finish()
        last.offset = start + skipped
        last.observe(text[skipped:], when, self._room)
        last.offset, last.doubts = end, []
        if skipped and last.fenced.fence:
            # The text may have begun inside a fence, whose end then seemed to open one.
            last.fenced, last.is_mid_message = Draft(), False

    def _check_at(self, offset: int) -> int:
        return xxh3_64_intdigest(self._read(max(0, offset - _CHECKED), offset), offset)

    def _keys(self, cut: Cut) -> tuple[int, int, int]:
        from tailroom.chat.relocation import keys_of

        return keys_of(cut, self._read)

    def _index(self, offset: int) -> int:
        """Of the first stored row at or past an offset. Most often there is none."""
        if not self._count or self._offset_of(self._count - 1) < offset:
            return self._count
        from bisect import bisect_left

        return bisect_left(range(self._count), offset, key=self._offset_of)

    def _offset_of(self, index: int) -> int:
        packed = disk.pread(self._fd or 0, 8, _HEAD + index * _row().size)
        return int.from_bytes(packed, "little", signed=True)

    def _rows(self, start: int, stop: int) -> list[Row]:
        if self._fd is None or start >= stop:
            return []
        data = disk.pread(self._fd, (stop - start) * _row().size, _HEAD + start * _row().size)
        rows = _row().iter_unpack(data[: len(data) - len(data) % _row().size])
        return [
            (Cut(at, role, grammar.decode(by), parent, fence, edited, indented, late), (a, b, c))
            for at, parent, role, edited, indented, late, fence, by, a, b, c in rows
        ]


@cache
def _row() -> Struct:
    from struct import Struct

    return Struct("<qqB???8p76p3Q")


def _packed(row: Row) -> bytes:
    cut, keys = row
    flags = cut.edited, cut.indented, cut.late
    return _row().pack(
        cut.offset, cut.parent, cut.role, *flags, cut.fence, cut.author.encode(), *keys
    )
