"""An open chat file, and a verified offset in it."""

import errno
import os
import stat
import zlib

from tailroom.bridge.mirror import chunks
from tailroom.bridge.mirror.ledger import Block
from tailroom.errors import TailroomError
from tailroom.files import chatfile
from tailroom.platform import system
from tailroom.protocol import frames

_CHECKED = 4096


class Tail:
    def __init__(self, path: str, create: bool = False) -> None:
        flags = os.O_RDWR | os.O_APPEND | system.NO_WAIT | (os.O_CREAT if create else 0)
        self.path = path
        self.fd = os.open(path, flags, 0o666)
        self.offset = 0
        self._before_offset = b""
        self._in_bulk = False
        self.stat = os.fstat(self.fd)
        if not stat.S_ISREG(self.stat.st_mode):
            self.close()
            raise TailroomError(f"{path} is not a regular file", "not_a_file")

    def close(self) -> None:
        os.close(self.fd)

    def claim(self) -> None:
        """Two bridges would each take the other's appends for new lines."""
        if not system.claim(self.fd):
            raise TailroomError(
                f"another bridge already serves {self.path}, and two on one file would double its "
                "lines; use that one, since corrwait, say and tail need none of their own",
                "second_bridge",
            )

    @property
    def stamp(self) -> tuple[int, int]:
        return self.stat.st_size, self.stat.st_mtime_ns

    @property
    def unread(self) -> int:
        return self.stat.st_size - self.offset

    def refresh(self) -> None:
        self.stat = os.fstat(self.fd)

    def read(self, start: int, end: int) -> bytes:
        return os.pread(self.fd, max(0, end - start), start)

    def seek(self, offset: int) -> None:
        self.offset = offset
        self._before_offset = self.read(max(0, offset - _CHECKED), offset)

    def advance(self, text: bytes) -> None:
        self.offset += len(text)
        self._before_offset = (self._before_offset + text[-_CHECKED:])[-_CHECKED:]

    def offset_holds(self) -> bool:
        return self.read(self.offset - len(self._before_offset), self.offset) == self._before_offset

    def holds(self, block: Block) -> bool:
        text = self.read(block.start, block.end)
        return len(text) == block.size and zlib.crc32(text) == block.crc

    def ends_in_newline(self) -> bool:
        size = self.stat.st_size
        return not size or self.read(size - 1, size) == b"\n"

    def looks_whole(self) -> bool:
        """A file that is still being written ends inside a line, or at the edge of a page."""
        return self.stat.st_size % 4096 != 0 and self.ends_in_newline()

    def recent_text(self) -> bytes:
        """Whole lines before the offset, enough to tell whose message is the last."""
        start = max(0, self.offset - 2 * chatfile.CONTEXT)
        text = self.read(start, self.offset)
        return text[text.rfind(b"\n", 0, max(0, len(text) - chatfile.CONTEXT)) + 1 :]

    def next_lines(self, stride: int = frames.BATCH, until: int | None = None) -> bytes:
        """The next complete lines. A large backlog comes in pieces that end between messages."""
        end = self.stat.st_size if until is None else until
        left = end - self.offset
        self._in_bulk = left > (2 * stride if self._in_bulk else chunks.TOGETHER)
        return chunks.first(self.read, self.offset, end, stride if self._in_bulk else left)

    def append(self, data: bytes) -> int:
        """Returns the offset at which the data landed."""
        if not system.has_room(self.fd, len(data)):
            # Half a line would be glued to whatever is appended next.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.path)
        start = chatfile.write(self.fd, data) - len(data)
        self.refresh()
        return start
