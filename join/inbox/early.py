"""The messages past a reader's cursor that it was given early, out of order."""

from __future__ import annotations

from bisect import bisect_right

from xxhash import xxh3_64_intdigest

from tailroom.chat import diff, passages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tailroom.chat.messages import Line
    from tailroom.join.inbox.backlog import Backlog


class Early:
    """Each of `marks` has a message's two offsets, and a hash that finds it again after a save."""

    def __init__(self, marks: list[list[int]], backlog: Backlog) -> None:
        self._file = backlog.file
        self.marks: list[list[int]] = []
        moved = []
        for mark in marks:
            if self._mark(mark[0], mark[1]) == mark:
                self.marks.append(mark)
            else:
                moved.append(mark[2])
        for lines in passages.by_message(backlog.lines()) if moved else ():
            if (found := self._mark_of(lines)) and found[2] in moved:
                moved.remove(found[2])
                self.marks.append(found)
        self.marks.sort()

    def covers(self, line: Line) -> bool:
        at = bisect_right(self.marks, line.start, key=lambda mark: mark[0])
        # A last line may since have got its newline.
        return at > 0 and line.start < self.marks[at - 1][1] >= line.end - 1

    def add(self, lines: Iterable[Line]) -> None:
        self.marks += filter(None, map(self._mark_of, passages.by_message(lines)))
        self.marks.sort()

    def after(self, offset: int) -> list[list[int]]:
        return [mark for mark in self.marks if mark[1] > offset]

    def count_from(self, offset: int) -> int:
        return sum(self._file.count_lines(start, stop) for start, stop, _ in self.after(offset))

    def _mark_of(self, lines: list[Line]) -> list[int] | None:
        said = [line for line in lines if not line.inert or line.opens]
        is_new = said and not self.covers(said[0])
        return self._mark(said[0].start, said[-1].end) if is_new else None

    def _mark(self, start: int, stop: int) -> list[int]:
        text = b"".join(self._file.blocks(start, min(stop, self._file.size)))
        return [start, stop, xxh3_64_intdigest(diff.words(text))]
