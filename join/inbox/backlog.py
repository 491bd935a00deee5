"""The stretches of a file that a reader has not passed."""

from __future__ import annotations

from itertools import takewhile

from tailroom.chat.structure import RESUME
from tailroom.files import chatfile
from tailroom.join.inbox.cursor import make_mark, mark_holds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Iterator

    from tailroom.chat.messages import Line
    from tailroom.files.chatfile import ChatFile
    from tailroom.join.inbox.after_rewrite import Changes
    from tailroom.join.inbox.seen import Calls
    from tailroom.state.positions import ReadMark


class Backlog:
    """`mark` is where the reader stopped. If it no longer holds, `had` tells the new lines.

    `known` is given when a bridge has reconciled the file since the reader last looked.
    """

    def __init__(
        self,
        file: ChatFile,
        end: int,
        mark: ReadMark | None,
        had: Callable[[], array[int]],
        known: list[range] | None,
        calls: Calls = lambda _: False,
    ) -> None:
        self.file, self.end, self._calls, self._had = file, end, calls, had
        # Up to here a bridge is putting lines back.
        self.restored_to = known[-1].stop if known else 0
        self.only_grew = known is None and mark is not None and mark_holds(file, mark)
        self._context = None
        self._changes: Changes | None = None
        self._edits: list[tuple[range, bool]] = []
        self.put_in: dict[int, bool] = {}
        if mark and self.only_grew:
            self.end = max(end, mark["offset"])
            self._spans = [range(mark["offset"], self.end)]
            self._context = mark["context"]
            self.worth_passing = self.end > mark["offset"]
        else:
            changes = self._compared(had(), known or [])
            self._changes, self._spans, self._edits = changes, changes.spans, changes.edits
            self.put_in = changes.put_in
            # While the last lines seen are missing they may come back, as when an editor is
            # halfway through saving. Passing now would make them look new.
            self.worth_passing = changes.is_intact or (changes.may_repeat and file.is_still())

    def _compared(self, had: array[int], known: list[range]) -> Changes:
        from tailroom.files import git
        from tailroom.join.inbox.after_rewrite import Changes
        from tailroom.state import reconcile_note, room_record

        file, changed_at = self.file, self.file.stat.st_mtime
        doing = git.activity(file.path, changed_at)
        if (by_git := doing.wrote or doing.is_locked) and room_record.exists(file.path):
            reconcile_note.wait_for(file.path, changed_at)
        withheld = reconcile_note.withheld(file.path, file.read)
        pieces, cuts = file.pieces(0, self.end), file.cuts(0, self.end) if known else []
        return Changes(pieces, had, file.style.grammar, self._calls, known, by_git, cuts, withheld)

    def lines(self) -> Iterator[Line]:
        return self._with_edits(self._unread())

    def lines_from(self, mark: ReadMark) -> Iterator[Line]:
        """Only for a file that has only grown."""
        return self._with_edits(self.file.lines(mark["offset"], self.end, mark["context"]))

    def lines_near(self, needle: bytes) -> Iterator[Line]:
        """Whole messages, among them all that hold `needle`. The rest is not even parsed."""
        return self._with_edits(self._near(needle))

    def _near(self, needle: bytes) -> Iterator[Line]:
        for span in self._spans:
            passed = span.start
            for at, _, text in self.file.pieces(span.start, span.stop):
                last = at + text.rfind(needle)
                if last < max(at, passed):
                    continue
                first = at + text.find(needle, max(0, passed - at))
                start, passed = max(passed, self.file.message_start(first)), span.stop
                context = self._context if start == span.start else None
                for line in self.file.lines(start, span.stop, context):
                    if line.start > last and line.starts and line.role != RESUME:
                        passed = line.start
                        break
                    yield line

    def _unread(self) -> Iterator[Line]:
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

    def _with_edits(self, lines: Iterator[Line]) -> Iterator[Line]:
        """Edits made in this file are marked like those that a bridge appended."""
        changes, message, called = self._changes, -1, False
        for line in lines:
            if changes and changes.edits and (edit := changes.edit_at(line.start)):
                line.edited, line.called_before = True, edit[1]
                if not line.header:
                    line.message = line.part = edit[0].start
            elif line.edited:
                if line.message != message:
                    message, called = line.message, self._called_in_parent(line.message)
                line.called_before = called
            yield line

    def _called_in_parent(self, message: int) -> bool:
        parent = next((cut.parent for cut in self.file.cuts(message, message + 1)), -1)
        if parent < 0:
            from tailroom.join.inbox import seen

            first = next(self.file.lines(message, self.end)).raw + b"\n"
            rows = self._changes.rows_until(0) if self._changes else self._had()
            return seen.has_called(rows, seen.rows(first, self.file.style.grammar, self._calls))
        old = takewhile(lambda line: line.message == parent, self.file.lines(parent, message))
        return any(not line.code and self._calls(line.body) for line in old)

    def passed(self) -> list[range]:
        """The stretches between the unread ones."""
        bounds = [0, *(at for span in self._spans for at in (span.start, span.stop)), self.end]
        return list(map(range, bounds[::2], bounds[1::2]))

    def count_from(self, offset: int) -> int:
        return sum(
            self.file.count_lines(max(span.start, offset), span.stop) for span in self._spans
        )

    def text_until(self, offset: int) -> Iterator[bytes]:
        for span in self._spans:
            yield from self.file.blocks(span.start, min(span.stop, offset))

    def rows_until(self, offset: int) -> Iterator[array[int]]:
        """The rows to add to those seen if the file only grew, and else to put in their place."""
        if self._changes:
            yield self._changes.rows_until(offset)
        else:
            from tailroom.join.inbox import seen

            yield from seen.between(self.file, self._spans[0].start, offset, self._calls)

    def mark_at(self, offset: int, nearby: Line | None) -> ReadMark | None:
        """A mark for `offset`, unless what lies beyond it is not simply new."""
        last = self._spans[-1] if self._spans else range(0)
        is_plain = last.start <= offset and last.stop == self.end
        if offset < self.end and (not is_plain or any(s.stop > offset for s, _ in self._edits)):
            return None
        context = min(offset, nearby.message) if nearby else self.file.message_start(offset)
        # What follows a line that was taken unfinished is read on its own.
        finished = not offset or self.file.read(offset - 1, offset) == b"\n"
        return make_mark(self.file, offset, context if finished else offset)
