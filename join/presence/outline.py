"""Where the messages around a place start, for a process that asks again with every append."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from tailroom import names
from tailroom.chat import diff, messages
from tailroom.files.chatfile import CONTEXT, ChatFile
from tailroom.join.inbox.cursor import make_mark, mark_holds

if TYPE_CHECKING:
    from tailroom.state.positions import ReadMark

# The bytes that are parsed at first, the lines looked at below a place, and the places kept.
_STEP, _BELOW, _PLACES = 4096, 2000, 256


def key_of(message: messages.Message) -> str:
    """Names a message in any mirror. Offsets differ between them."""
    return format(diff.exact_key(message.lines[0].text), "x")


class Opening(NamedTuple):
    start: int
    author: str | None
    key: str


class _Surroundings:
    def __init__(self, mark: ReadMark, above: list[Opening]) -> None:
        self.mark, self.above = mark, above
        # How far the lines below have been read, how many they were, and each author's first.
        self.read_to, self.lines, self.firsts = mark, 0, dict[str, int]()


class Outline:
    """What it has parsed holds until the file is rewritten, so each place builds on one above."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._places: dict[int, _Surroundings] = {}

    def above(self, file: ChatFile, offset: int) -> list[Opening]:
        """Of the last messages before a line boundary."""
        return self._place(file, offset).above

    def below(self, file: ChatFile, offset: int) -> dict[str, int]:
        """By folded name, where each author's first message after a line boundary starts."""
        place = self._place(file, offset)
        if not mark_holds(file, place.read_to):
            place = self._places[offset] = _Surroundings(place.mark, place.above)
        mark, line = place.read_to, None
        for line in islice(_lines(file, mark, file.line_start(file.size)), _BELOW - place.lines):
            place.lines += 1
            if line.starts and not line.inert:
                place.firsts.setdefault(names.fold(line.author or ""), line.start)
        if line:
            place.read_to = make_mark(file, line.end, line.message)
        return place.firsts

    def _place(self, file: ChatFile, offset: int) -> _Surroundings:
        places, known = self._places, None
        for at in sorted((each for each in places if each <= offset), reverse=True):
            if mark_holds(file, (place := places.pop(at)).mark):
                known = places[at] = place
                break
        if offset not in places:
            above = self._parsed(file, offset, known)
            places[offset] = _Surroundings(
                make_mark(file, offset, above[-1].start if above else 0), above
            )
            if len(places) > _PLACES:
                del places[next(iter(places))]
        return places[offset]

    def _parsed(self, file: ChatFile, end: int, known: _Surroundings | None) -> list[Opening]:
        top, found = known.mark["offset"] if known else 0, list[Opening]()
        step = _STEP
        while end > top and len(found) < self._count:
            start = max(top, file.message_start(end - step)) if end - step > top else top
            if known and start == top:
                lines = _lines(file, known.mark, end)
            else:
                lines = file.lines(start, end, start)
            found[:0] = (
                Opening(each.lines[0].start, each.author, key_of(each))
                for each in messages.group(lines)
                # A part that resumes a message further up belongs there.
                if each.lines[0].message >= start
            )
            end, step = start, 2 * step
        return [*(known.above if known else ()), *found][-self._count :]


def _lines(file: ChatFile, mark: ReadMark, end: int) -> Iterator[messages.Line]:
    is_near = 0 < mark["offset"] - mark["context"] < CONTEXT
    return file.lines(mark["offset"], end, mark["context"] if is_near else None)
