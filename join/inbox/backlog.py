"""The stretches of a file that a reader has not passed."""

from __future__ import annotations

from tailroom.files import chatfile
from tailroom.join.inbox.cursor import make_mark, mark_holds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Iterator

    from tailroom.chat.messages import Line
    from tailroom.files.chatfile import ChatFile


class Backlog:
    """`mark` is where the reader stopped. If it no longer holds, `seen` tells the new lines.

    `restored` is given when a bridge has reconciled the file since the reader last looked.
    """

    def __init__(
        self,
        file: ChatFile,
        end: int,
        mark: dict[str, int] | None,
        seen: Callable[[], array[int]],
        restored: range | None,
    ) -> None:
        self.file, self.end = file, end
        self.restored = restored or range(0)
        self.only_grew = restored is None and mark is not None and mark_holds(file, mark)
        self._context = None
        if mark and self.only_grew:
            self.end = max(end, mark["offset"])
            self._spans = [range(mark["offset"], self.end)]
            self._context = mark["context"]
            self.worth_passing = self.end > mark["offset"]
        else:
            from tailroom.join.inbox.after_rewrite import unseen_spans

            spans, intact = unseen_spans(b"".join(file.blocks(0, end)), seen(), self.restored)
            self._spans = [range(span.start, min(span.stop, end)) for span in spans]
            # While the last lines seen are missing they may come back, as when an editor is
            # halfway through saving. Passing now would make them look new.
            self.worth_passing = intact

    def lines(self) -> Iterator[Line]:
        spans, at = self._spans, 0
        while at < len(spans):
            # Spans close together are parsed as one, so that the work stays linear.
            span = at
            while (
                at + 1 < len(spans) and spans[at + 1].start - spans[at].stop < 2 * chatfile.CONTEXT
            ):
                at += 1
            for line in self.file.lines(spans[span].start, spans[at].stop, self._context):
                if line.start >= spans[span].stop:
                    span += 1
                if line.start >= spans[span].start:
                    yield line
            at += 1

    def count_from(self, offset: int) -> int:
        return sum(
            self.file.count_lines(max(span.start, offset), span.stop) for span in self._spans
        )

    def text_until(self, offset: int) -> Iterator[bytes]:
        for span in self._spans:
            yield from self.file.blocks(span.start, min(span.stop, offset))

    def mark_at(self, offset: int, nearby: Line | None) -> dict[str, int] | None:
        """A mark for `offset`, unless lines that were seen lie beyond it."""
        last = self._spans[-1] if self._spans else range(0)
        if offset < self.end and not (last.start <= offset and last.stop == self.end):
            return None
        context = min(offset, nearby.message_start) if nearby else offset
        # What follows a line that was taken unfinished is read on its own.
        finished = not offset or self.file.read(offset - 1, offset) == b"\n"
        return make_mark(self.file, offset, context if finished else offset)
