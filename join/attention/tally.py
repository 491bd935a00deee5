"""Bringing a stored position up to date with its file, and moving it."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain

from tailroom.files.chatfile import ChatFile
from tailroom.join.attention import recovery
from tailroom.join.attention.scan import Scan
from tailroom.join.attention.standing import Standing
from tailroom.join.inbox import seen
from tailroom.join.inbox.cursor import make_mark, mark_holds
from tailroom.state import reconcile_note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.state.positions import PositionFile, StoredPosition

# A stretch that is shorter is counted anew, and not by subtracting.
_RECOUNTED = 16 << 10
# Stored in place of the count of healings while lines that were read may still come back. It
# equals no real count, so the next look compares the file again.
_UNSETTLED = -1


class Tally:
    def __init__(self, file: ChatFile, name: str, owner: str, store: PositionFile) -> None:
        self._file, self._store = file, store
        self._scan = Scan(file, name, owner)
        self.standing = Standing()
        self.history = self._heals = 0
        # The rows of the lines that were read: those to add, or to put in place of all.
        self._read: list[range] = []
        self._gone: array[int] | None = None
        self._is_afresh = False

    @cached_property
    def end(self) -> int:
        return self._file.finished_end()

    def catch_up(
        self, stored: StoredPosition, before: Standing, at_first: Callable[[ChatFile, int], range]
    ) -> None:
        file, mark = self._file, stored.get("mark")
        heals, restored = reconcile_note.load(file.path)
        self._heals = heals if not restored or self.end >= restored[-1].stop else _UNSETTLED
        self.history = before.history
        if not mark:
            read = at_first(file, self.end)
            self._begin(recovery.between([read] if read else [], self.end))
            above = file.lines(0, self.standing.first_unread or 0)
            self.history = self.end if not read and all(line.inert for line in above) else 0
        elif (heals, file.style.header) == (stored["heals"], stored["header"]) and mark_holds(
            file, mark
        ):
            self.end = max(self.end, mark["offset"])
            self._grow(before, mark["offset"], mark["context"])
        else:
            known = restored if heals != stored["heals"] else []
            calls = self._scan.interest.is_called_in
            spans, self._gone, is_short = recovery.unread_spans(
                file, self.end, self._store.rows(), known, calls
            )
            self._begin(spans)
            # After a rewrite, this is only near its place.
            if 0 < self.history < min(self.end, mark["offset"]):
                self.history = file.message_start(self.history)
            elif self.history:
                self.history = self.end
            self._heals = _UNSETTLED if is_short else self._heals

    def pass_over(self, span: range) -> None:
        stretches = []
        for start, stop, count in self.standing.stretches:
            read = range(max(start, span.start), min(stop, span.stop))
            if not read:
                stretches.append((start, stop, count))
                continue
            self._read.append(read)
            rest = sorted(recovery.without([range(start, stop)], read), key=len)
            for part in rest:
                if part is rest[-1] and len(part) > max(_RECOUNTED, len(read)):
                    within = max(1, count - self._scan.count(read.start, read.stop))
                else:
                    within = self._scan.count(part.start, part.stop)
                    count -= within
                stretches += self._stretch(part, within)
        needs = [need for need in self.standing.needs if need.is_question or need.line not in span]
        self.standing = Standing(sorted(stretches), needs)

    def save(self, stat: list[int], is_used: bool) -> None:
        file = self._file
        if self._is_afresh:
            self._store.replace_rows(chain([self._gone] if self._gone else [], self._rows()))
        elif self._read:
            self._store.add_rows(self._rows())
        self._store.save(
            {
                "chat": file.path,
                # A last line that is not finished will be, by time alone.
                "stat": stat if self.end == file.size else [],
                "mark": make_mark(file, self.end, file.message_start(max(0, self.end - 1))),
                "header": file.style.header,
                "heals": self._heals,
                "is_used": is_used,
                "history": 0 if is_used else self.history,
                "unread": self.standing.stretches,
                "needs": [need.row() for need in self.standing.needs],
            }
        )

    def _begin(self, unread: list[range]) -> None:
        self._is_afresh, self._read = True, recovery.between(unread, self.end)
        self.standing = Standing(self._counted(unread))
        self.standing.needs = self._scan.needs(self.standing, 0, self.end)

    def _grow(self, before: Standing, old_end: int, last_message: int) -> None:
        self.standing = before
        if self.end == old_end:
            return
        if before.stretches and before.stretches[-1][1] == old_end:
            start, _, count = before.stretches.pop()
            before.stretches.append((start, self.end, count + self._scan.count(old_end, self.end)))
        else:
            before.stretches += self._counted([range(old_end, self.end)])
        before.needs = self._scan.needs(before, last_message, self.end)

    def _counted(self, spans: Iterable[range]) -> Iterator[tuple[int, int, int]]:
        for span in spans:
            yield from self._stretch(span, self._scan.count(span.start, span.stop))

    def _stretch(self, span: range, count: int) -> list[tuple[int, int, int]]:
        start = self._scan.first_news(span.start, span.stop)
        if start > span.start:
            self._read.append(range(span.start, start))
        return [(start, span.stop, count)] if start < span.stop else []

    def _rows(self) -> Iterator[array[int]]:
        for span in sorted(self._read, key=lambda each: each.start):
            yield from seen.between(
                self._file, span.start, span.stop, self._scan.interest.is_called_in
            )
