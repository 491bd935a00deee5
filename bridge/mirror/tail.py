"""An open chat file, and a verified offset in it."""

import errno
import os
import stat
import zlib

from tailroom.bridge.mirror import chunks
from tailroom.bridge.mirror.ledger import Block
from tailroom.chat import grammar
from tailroom.chat.grammar import Grammar
from tailroom.errors import TailroomError
from tailroom.files import chatfile, identity
from tailroom.platform import appending, disk, locks, mounts, real_paths
from tailroom.protocol import frames

_CHECKED = 4096
_READ = 1 << 20


class Tail(chatfile.ChatFile):
    """With a `mode`, the file is made if it is missing."""

    def __init__(self, path: str, mode: int | None = None) -> None:
        if mode is not None and not os.path.lexists(path):
            os.close(real_paths.open_file(path, os.O_RDWR | os.O_CREAT, mode))
        if stat.S_ISLNK(os.lstat(path).st_mode):
            raise identity.link_problem(path)
        super().__init__(path, disk.APPENDING, wait=False)
        self.offset = 0
        self._before_offset = b""
        self._in_bulk = False
        self._is_remote = mounts.is_remote(path)

    def close(self) -> None:
        self.__exit__()

    def put_down(self) -> None:
        """Closes the file until `pick_up`, and keeps the offset and the claim."""
        self._close_file()

    def pick_up(self) -> bool:
        """False if the path has named another file since `put_down`, so this one is gone."""
        if self.fd < 0:
            try:
                self.fd = real_paths.open_file(self.path, disk.APPENDING, wait=False)
            except FileNotFoundError:
                return False
            if not os.path.samestat(os.fstat(self.fd), self.stat):
                self._close_file()
        return self.fd >= 0

    def claim(self) -> None:
        """Two bridges would each take the other's appends for new lines."""
        if not locks.claim(self.fd, self._held):
            raise TailroomError(
                f"another bridge already serves {self.path}, and two on one file would double its "
                "lines; use that one, since corrwait, say and tail need none of their own",
                "second_bridge",
            )

    @property
    def stamp(self) -> tuple[int, int]:
        return self.size, self.stat.st_mtime_ns

    @property
    def unread(self) -> int:
        """A lone NUL is the end of a line break in UTF-16, and belongs to the next line."""
        count = self.size - self.offset
        return 0 if count == 1 and self.read(self.offset, self.size) == b"\0" else count

    def refresh(self, found: os.stat_result | None = None) -> None:
        before = self.stamp
        self.stat = found or os.fstat(self.fd)
        self.size = self.stat.st_size
        if self._is_remote and self.stamp != before:
            mounts.forget_cached(self.fd)

    def read(self, start: int, end: int) -> bytes:
        return disk.pread(self.fd, max(0, end - start), start)

    def seek(self, offset: int) -> None:
        self.offset = offset
        self._before_offset = self.read(max(0, offset - _CHECKED), offset)

    def advance(self, text: bytes) -> None:
        self.offset += len(text)
        self._before_offset = (self._before_offset + text[-_CHECKED:])[-_CHECKED:]

    def offset_holds(self) -> bool:
        return self.read(self.offset - len(self._before_offset), self.offset) == self._before_offset

    def holds(self, block: Block) -> bool:
        return block.end <= self.size and self.checksum(block.start, block.end) == block.crc

    def checksum(self, start: int, end: int) -> int:
        crc = 0
        for at in range(start, end, _READ):
            crc = zlib.crc32(self.read(at, min(end, at + _READ)), crc)
        return crc

    def check_encoding(self) -> None:
        chatfile.check_encoding(self.path, self.read(0, _CHECKED))

    def looks_whole(self) -> bool:
        """A file that is still being written ends inside a line, or at the edge of a page."""
        return self.size % 4096 != 0 and self.ends_in_newline()

    def next_lines(
        self, room: Grammar, stride: int = frames.BATCH, until: int | None = None
    ) -> bytes:
        """The next complete lines. A large backlog comes in pieces that end between messages."""
        end = self.size if until is None else until
        left = end - self.offset
        self._in_bulk = left > (2 * stride if self._in_bulk else chunks.TOGETHER)
        return chunks.first(self.read, self.offset, end, stride if self._in_bulk else left, room)

    def giant_line(self) -> int:
        """The size of the next line, if it is complete and too large for `next_lines`."""
        if self.unread <= grammar.MAX_LINE or not self.ends_in_newline():
            return 0
        return self.line_end(self.offset) - self.offset

    def write(self, data: bytes) -> int:
        """Returns the offset at which the data landed."""
        if not disk.has_room(self.fd, len(data)):
            # Half a line would be glued to whatever is appended next.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.path)
        start = appending.append(self.fd, data, wait=False) - len(data)
        self.refresh()
        return start
