"""Reading a chat file in pieces, and the one way to append to it."""

from __future__ import annotations

import os
import stat
import time

from xxhash import xxh3_64_intdigest

from tailroom import names
from tailroom.chat import grammar, messages
from tailroom.errors import TailroomError
from tailroom.platform import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# A last line without a newline is taken as complete after this many seconds.
UNFINISHED = 2.0
# Enough text before or after a place to tell whether it is inside a code fence.
CONTEXT = 2 * grammar.MAX_QUOTE
_WINDOW = 128 << 10
_LOCK_WAIT = 1.0


def line_keys(text: bytes) -> list[int]:
    """A hash of each line that an editor's clean-up of blanks and line endings leaves alone."""
    return list(map(xxh3_64_intdigest, map(bytes.strip, grammar.split(text))))


def line_key(line: messages.Line) -> int:
    return line_keys(line.text.encode() + b"\n")[0]


def speakers(path: str) -> set[str]:
    """The members who have written lately."""
    with ChatFile(path) as chat:
        return {names.seat_of(each.author) for each in chat.last_messages(500) if each.author}


def write(fd: int, data: bytes) -> int:
    """Appends in one write, so that the lines stay together. Returns the offset after them."""
    # NFS and SMB only emulate O_APPEND. The lock keeps tailroom's own writers apart there.
    give_up = time.monotonic() + _LOCK_WAIT
    while not system.lock_byte(fd, system.APPEND_BYTE) and time.monotonic() < give_up:
        time.sleep(0.001)
    try:
        while data:
            data = data[os.write(fd, data) :]
        return os.lseek(fd, 0, os.SEEK_CUR)
    finally:
        system.unlock_byte(fd, system.APPEND_BYTE)


def append(path: str, data: bytes) -> int:
    """Appends whole lines, after any that is still being written. Returns the offset after them."""
    give_up = time.monotonic() + UNFINISHED
    while True:
        with ChatFile(path, os.O_RDWR | os.O_APPEND) as chat:
            finished = chat.ends_in_newline()
            if finished or chat.is_still() or time.monotonic() > give_up:
                return write(chat.fd, data if finished else b"\n" + data)
        time.sleep(0.01)


class ChatFile:
    """A chat file as it was when opened: later growth is not read."""

    def __init__(self, path: str, flags: int = os.O_RDONLY) -> None:
        self.fd = _open(path, flags | system.NO_WAIT)
        self.stat = os.fstat(self.fd)
        self.size = self.stat.st_size
        if not stat.S_ISREG(self.stat.st_mode):
            os.close(self.fd)
            raise TailroomError(f"{path} is not a regular file; name the chat file", "not_a_file")

    def __enter__(self) -> ChatFile:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)

    def read(self, start: int, end: int) -> bytes:
        return os.pread(self.fd, max(0, min(end, self.size) - start), start)

    def ends_in_newline(self) -> bool:
        return not self.size or self.read(self.size - 1, self.size) == b"\n"

    def is_still(self) -> bool:
        return time.time() - self.stat.st_mtime >= UNFINISHED

    def finished_end(self) -> int:
        """Where the complete lines end."""
        return self.size if self.is_still() else self.line_start(self.size)

    def line_start(self, offset: int) -> int:
        """The start of the line that holds `offset`."""
        step = 4096
        while offset > 0:
            start = max(0, offset - step)
            if (found := self.read(start, offset).rfind(b"\n")) >= 0:
                return start + found + 1
            offset, step = start, min(step * 4, _WINDOW)
        return 0

    def line_end(self, offset: int) -> int:
        """The end of the line that holds `offset`."""
        while offset < self.size:
            if (found := self.read(offset, offset + _WINDOW).find(b"\n")) >= 0:
                return offset + found + 1
            offset += _WINDOW
        return self.size

    def blocks(self, start: int, end: int) -> Iterator[bytes]:
        """The text between two line boundaries, in pieces of whole lines."""
        while start < end:
            stop = min(end, self.line_end(start + _WINDOW))
            yield _terminated(self.read(start, stop))
            start = stop

    def count_lines(self, start: int, end: int) -> int:
        return sum(block.count(b"\n") for block in self.blocks(start, end))

    def lines(self, start: int, end: int, context: int | None = None) -> Iterator[messages.Line]:
        """The lines between two line boundaries, parsed as they are asked for.

        `context` is where the message around `start` begins, if the caller knows.
        """
        if context is None:
            context = self.line_start(max(0, start - CONTEXT))
        header = None
        while start < end:
            stop = min(end, start + _WINDOW)
            text = _terminated(self.read(context, self.line_end(stop + CONTEXT)))
            wanted = [
                line for line in messages.parse(text, context, header) if start <= line.start < stop
            ]
            if not wanted:
                return  # The file was cut short under us.
            wanted[-1].end = min(wanted[-1].end, self.size)
            yield from wanted
            start, header = wanted[-1].end, wanted[-1].header
            near = header is not None and start - header.offset < _WINDOW
            context = header.offset if header and near else start

    def last_messages(self, count: int, end: int | None = None) -> list[messages.Message]:
        """Up to `count` messages before the line boundary `end`."""
        end = self.size if end is None else end
        span = 4096 + 128 * count
        while True:
            start = self.line_start(max(0, end - span))
            found = messages.group(self.lines(start, end, self._context_for(start)))
            if start == 0 or len(found) > count:
                return found[max(0, len(found) - count) :]
            span *= 4

    def _context_for(self, start: int) -> int | None:
        """`start` itself when no fence comes shortly before it, which spares the parsing."""
        return None if grammar.has_fence(self.read(max(0, start - CONTEXT), start)) else start


def _open(path: str, flags: int) -> int:
    # Editors and Syncthing leave a short gap between the old file and the new one.
    for _ in range(20):
        try:
            return os.open(path, flags)
        except FileNotFoundError:
            time.sleep(0.005)
    raise TailroomError(
        f"{path} does not exist; check the path, or create it with `touch`", "no_file"
    )


def _terminated(text: bytes) -> bytes:
    return text if not text or text.endswith(b"\n") else text + b"\n"
