"""A chat file as pages of messages. A message's place is one more than its offset.

Later parts and new versions stand further down in the file. They are shown where it began.
"""

import time
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, pairwise, takewhile

from tailroom.chat import diff, grammar, keys, messages
from tailroom.chat.messages import Line, Message
from tailroom.chat.search import Query
from tailroom.chat.structure import RESUME
from tailroom.files.chatfile import ChatFile
from tailroom.join.history import file_search, lookup
from tailroom.relay.rooms.history import PAGE_BYTES
from tailroom.relay.web import days
from tailroom.relay.web.calls import Span
from tailroom.relay.web.source import Placed, Window
from tailroom.state import forgotten

_SPAN = 2 * messages.MAX_UNSIGNED


class FilePages:
    """The file's whole lines, among its first `size` bytes."""

    def __init__(self, file: ChatFile, size: int) -> None:
        self._file, self._end = file, file.line_start(min(size, file.size))
        self._forgotten = forgotten.keys(file.path)
        # By the offset of each part that was read: where the next that shows begins. -1 is the top.
        self._stops: dict[int, int] = {}

    def before(self, place: int | None, limit: int) -> Window:
        end = self._file.line_start(min(place - 1, self._end)) if place else self._end
        span = _SPAN + 64 * limit
        while True:
            start = self._file.message_start(max(0, end - span))
            found = self._starting_in(start, end)
            if not start or len(found) > limit or (len(found) > 1 and span > PAGE_BYTES):
                break
            span *= 4
        # The first may have begun further up.
        kept = found[bool(start) :][-limit:]
        return Window(self._placed(kept), len(kept) < len(found), end)

    def after(self, place: int, limit: int) -> Window:
        start, span = (
            self._file.message_start(max(0, min(place, self._end) - 1)),
            _SPAN + 64 * limit,
        )
        while True:
            end = min(self._end, self._file.line_end(place + span))
            found = self._starting_in(start, end)
            new = [each for each in found if each[0] >= place]
            if end == self._end or len(new) > limit or (len(new) > 1 and span > PAGE_BYTES):
                break
            span *= 4
        # The last may go on further down.
        kept = new[: len(new) - (end < self._end)][:limit]
        position = new[len(kept)][0] if len(kept) < len(new) else end
        grown = {at: each for at, each in found if at < place < each.lines[-1].end}
        for at, first in self._firsts.items():
            if first < place <= at < position and (whole := self._whole(first)):
                grown[first] = whole
        updated = self._placed(sorted(grown.items()))
        return Window(self._placed(kept), position < self._end, position, updated)

    def find(self, key: str) -> Placed:
        found = lookup.by_key(self._file, key)
        if not self._remembered(found.lines):
            raise keys.unknown(key)
        return self._placed([(self._first_of(found), found)])[0]

    def search(
        self, query: Query, before: int | None, limit: int
    ) -> tuple[list[Placed], int | None]:
        hits: list[tuple[int, Message]] = []
        end = min(before - 1, self._end) if before else self._end
        for each in file_search.newest_first(self._file, query):
            if each.lines[0].start < end and (lines := self._remembered(each.lines)):
                if len(hits) == limit:
                    return self._placed(hits), hits[-1][1].lines[0].start + 1
                hits.append((self._first_of(each), Message(*lines)))
        return self._placed(hits), None

    def at(self, places: list[int]) -> dict[int, Message]:
        """The messages that still stand at those places."""
        starts = (place - 1 for place in places if 0 < place <= self._end)
        found = {at: self._whole(at) for at in starts if self._file.line_start(at) == at}
        return {at + 1: message for at, message in found.items() if message}

    def has_edit(self, since: int) -> bool:
        return any(cut.edited for cut in self._file.cuts(since, self._end))

    def places(self, offsets: list[int]) -> list[int]:
        """Of the messages that start, or have a version that starts, at those offsets."""
        return sorted({self._firsts.get(at, at) + 1 for at in offsets})

    def edges(self, spans: list[range]) -> list[list[Line]]:
        """The first and last line of each span."""
        file = self._file
        whole = (range(span.start, file.line_start(min(span.stop, self._end))) for span in spans)
        return [
            [next(file.lines(file.line_start(at), file.line_end(at))) for at in (span[0], span[-1])]
            for span in filter(None, whole)
        ]

    @cached_property
    def _firsts(self) -> dict[int, int]:
        """By the offset of each later part or new version: where its message began."""
        firsts: dict[int, int] = {}
        for cut in self._file.cuts(0, self._end):
            if 0 <= cut.parent < cut.offset and (cut.edited or cut.role == RESUME):
                firsts[cut.offset] = firsts.get(cut.parent, cut.parent)
        return firsts

    @cached_property
    def _updates(self) -> dict[int, list[int]]:
        updates: dict[int, list[int]] = {}
        for at, first in self._firsts.items():
            updates.setdefault(first, []).append(at)
        return updates

    def _first_of(self, message: Message) -> int:
        return self._firsts.get(message.lines[0].start, message.lines[0].start)

    def _starting_in(self, start: int, end: int) -> list[tuple[int, Message]]:
        lines = self._remembered(list(self._file.lines(start, end, start)))
        shown = messages.group(line for line in lines if line.part not in self._firsts)
        starts = {each.lines[0].start for each in shown}
        starts.update(line.part for line in lines if line.part in self._firsts)
        self._stops.update(pairwise([*([] if start else [-1]), *sorted(starts), end]))
        found = []
        for message in shown:
            at = message.lines[0].start
            if whole := self._whole(at) if at in self._updates else message:
                found.append((at, whole))
        return found

    def _whole(self, first: int) -> Message | None:
        lines = [line for at in (first, *self._updates.get(first, ())) for line in self._part(at)]
        return next(reversed(messages.group(self._remembered(lines))), None)

    def _part(self, start: int) -> list[Line]:
        span = 1 << 10
        while True:
            end = min(self._end, self._file.line_end(start + span))
            lines = list(
                takewhile(lambda ln: ln.part == start, self._file.lines(start, end, start))
            )
            if not lines or lines[-1].end < end or end == self._end:
                self._stops.setdefault(start, lines[-1].end if lines else start)
                return lines
            span *= 8

    def _remembered(self, lines: list[Line]) -> list[Line]:
        """`forget` leaves the file as it is, so what it has erased is left out here."""
        if not self._forgotten:
            return lines
        kept = []
        for _, some in groupby(lines, lambda line: line.part if line.header else line.start):
            part = list(some)
            telling = b"".join(ln.raw + b"\n" for ln in part if grammar.is_telling(ln.raw))
            if not telling or not self._forgotten.issuperset(diff.exact_keys(telling)):
                kept += part
        return kept

    def _placed(self, found: list[tuple[int, Message]]) -> list[Placed]:
        placed, style = {}, self._file.style
        divider, divider_day = self._file.size + 1, ""
        for at, message in sorted(found, key=lambda each: -each[0]):
            if at < divider:
                divider, divider_day = next(self._dividers_above(at))
            stamp = message.time or ""
            day = days.in_stamp(stamp) or divider_day
            shown = style.for_reader(stamp)
            if day and shown != stamp and (moment := style.moment(stamp, day)):
                day = time.strftime("%Y-%m-%d", time.localtime(moment))
            spans = self._spans(at)
            placed[at] = Placed(at + 1, keys.of(message), message, shown, day, spans=spans)
        return [placed[at] for at, _ in found]

    def _spans(self, first: int) -> list[Span]:
        """What counts as read with a message: all its parts, and what is hidden below each."""
        starts = [first, *self._updates.get(first, ())]
        spans = [(at, self._stops[at]) for at in starts if at in self._stops]
        return [(0, first), *spans] if self._stops.get(-1) == first else spans

    def _dividers_above(self, offset: int) -> Iterator[tuple[int, str]]:
        """Nearest first, and then where the search ended."""
        for reach in (16 << 10, days.REACH):
            start = self._file.line_start(max(0, offset - reach))
            for at, day in days.dividers(self._file.read(start, offset)):
                if not next(self._file.lines(start + at, self._file.line_end(start + at))).code:
                    yield start + at, day
        yield start, ""
