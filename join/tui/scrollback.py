"""A chat file as lines to walk from any place. Only the pages that are looked at get parsed."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack

from tailroom.chat.messages import Line
from tailroom.errors import TailroomError
from tailroom.files import chatfile
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.cursor import make_mark, mark_holds
from tailroom.join.inbox.newest import is_newest_first

_PAGE = 16 << 10
_PAGES_KEPT = 64
# How far to look for a line that has moved, to count new messages, and for edits.
_REACH = 2 << 20


class Scrollback:
    """The file as of the last `refresh`, up to `end`."""

    def __init__(self, chat: str) -> None:
        self.chat = chat
        self._pages: dict[int, list[Line]] = {}
        self._held = ExitStack()
        self._hold(chatfile.LastingChatFile(chat))
        self._replaced = self._edited_since(0)

    def close(self) -> None:
        self._held.close()

    def refresh(self) -> range | None:
        """The bytes that were appended, or None if the file changed in another way."""
        before, mark = self.end, self._mark
        try:
            self._hold(chatfile.LastingChatFile(self.chat))
        except (TailroomError, OSError):
            return range(before, before)  # It is being replaced, or will be restored.
        if self.end < before or not mark_holds(self._file, mark):
            self._pages.clear()
            self._replaced = self._edited_since(0)
            return None
        if self.end > before:
            self._replaced |= self._edited_since(before)
            # A fence that closes now changes what the lines before it are.
            settled = (before - chatfile.CONTEXT) // _PAGE
            self._pages = {at: page for at, page in self._pages.items() if at < settled}
        return range(before, self.end)

    def forward(self, offset: int) -> Iterator[Line]:
        """The lines from the line boundary `offset` on."""
        while offset < self.end:
            page = self._page(offset)
            at = bisect_left(page, offset, key=lambda line: line.start)
            if at == len(page):
                return
            yield from page[at:]
            offset = page[-1].end

    def backward(self, offset: int) -> Iterator[Line]:
        """The lines before the line boundary `offset`, nearest first."""
        while offset > 0:
            page = self._page(self._file.line_start(offset - 1))
            at = bisect_left(page, offset, key=lambda line: line.start)
            if not at:
                return
            yield from reversed(page[:at])
            offset = page[0].start

    def count_messages(self, span: range) -> int:
        lines = self._file.lines(
            span.start, min(span.stop, self._file.line_end(span.start + _REACH))
        )
        return sum(line.starts for line in lines)

    def is_replaced(self, line: Line) -> bool:
        """Whether a later version of its message stands further down."""
        return line.part in self._replaced

    def is_newest_first(self) -> bool:
        return is_newest_first(self._file, self.end)

    def local_time(self, stamp: str) -> str:
        return self._file.style.for_reader(stamp)

    def locate(self, line: Line) -> int:
        """Where a line of an earlier version of the file now starts, or a place near it."""
        start = max(0, min(line.start, self.end) - _REACH)
        text = self._file.read(start, min(self.end, line.start + _REACH))
        wanted, was = line.text.encode(), line.start - start
        found = [
            at
            for at in (text.find(wanted, was), text.rfind(wanted, 0, was + len(wanted)))
            if at >= 0
        ]
        nearest = min(found, key=lambda at: abs(at - was), default=was)
        return self._file.line_start(min(start + nearest, self.end))

    def _edited_since(self, offset: int) -> set[int]:
        cuts = self._file.cuts(max(offset, self.end - _REACH), self.end)
        return {cut.parent for cut in cuts if cut.edited and cut.parent >= 0}

    def _hold(self, file: ChatFile) -> None:
        self._held.close()
        self._file = self._held.enter_context(file)
        file.observe()
        self.end = file.finished_end()
        self._mark = make_mark(file, self.end, self.end)

    def _page(self, offset: int) -> list[Line]:
        """The lines that start in the same page as `offset`."""
        number, file = offset // _PAGE, self._file
        if number not in self._pages:
            if len(self._pages) >= _PAGES_KEPT:
                del self._pages[next(iter(self._pages))]
            start = file.line_end(number * _PAGE - 1) if number else 0
            stop = file.line_end((number + 1) * _PAGE - 1)
            self._pages[number] = list(file.lines(start, min(self.end, stop)))
        return self._pages[number]
