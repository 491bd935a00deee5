"""Whose is the text that was just appended? Decided from what was written here before. No I/O.

Text with no header continues the last message written on this machine, while that one is fresh or
plainly unfinished. Otherwise it is the guest's, or on the host nobody's. It is never the remote
author's whose message happens to stand above it.
"""

from __future__ import annotations

import re

from tailroom import names
from tailroom.chat import grammar, structure
from tailroom.chat.structure import (
    BARE,
    BODY,
    CODE,
    HEADER,
    MAX_QUOTE,
    OUTSIDE,
    RESUME,
    Cut,
    Structure,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from tailroom.chat.grammar import Grammar

# Seconds for which bare text continues a message: any, and one that ends in a colon, has no text
# yet, or has a fence open.
FRESH = 2.0
UNFINISHED = 30.0
_MAX_DOUBTS = 16
# How the lines of a list open: as items, as the rows of a table, or with labels in bold.
_LISTED = (rb" *([-+*]|\d+[.)]) ", rb"\|", rb"\*\*[^*]+:\*\*")
_AFTERTHOUGHT = rb"(?i)[*_]*(update|edit|correction|addendum|p\.?s)\b[^:]{0,24}:"
_END_WORDS = (grammar.END_WORD.encode(), grammar.CLOSED.encode())


class Draft:
    """A message written here, which bare text may continue until the time `until`."""

    def __init__(
        self,
        start: int = -1,
        author: str = "",
        prefix: str = "",
        until: float = 0,
        fence: str = "",
    ) -> None:
        self.start, self.author, self.prefix = start, author, prefix
        self.until, self.fence = until, fence


class LastWrite:
    """What is known of a file up to `offset`."""

    def __init__(self) -> None:
        self.offset = 0
        self.time = 0.0
        # The guest seats that write to this file. Empty on a host and in a local room.
        self.seats: list[str] = []
        self.last = Draft()
        # The message that has a fence open. Another may have been written since.
        self.fenced = Draft()
        # Headers that came in one write with that fence. They are quotes if the writer goes on.
        self.doubts: list[int] = []
        # Anyone's fence is open, so that the next message needs a cut to stay out of it.
        self.has_open_fence = False
        # The writer has more to say: a header has no text yet, or a fence is open.
        self.is_mid_message = False

    def finish(self) -> None:
        """Nothing continues what has been written so far."""
        self.last.until = self.fenced.until = 0
        self.is_mid_message = False

    def observe(
        self, text: bytes, when: float, room: Grammar, guests: Collection[str] = ()
    ) -> list[Cut]:
        """Takes the next whole lines, written at the time `when`. `guests` write elsewhere."""
        if not text:
            return []
        lines, at = grammar.split(text), structure.offsets(text, self.offset)
        first = next((i for i, line in enumerate(lines) if not grammar.is_inert(line)), len(lines))
        cuts = self._opening(lines, at, first, when, room, guests)
        found = Structure(lines, room, cuts, "bare")
        doubts = self.doubts if when <= self.time + FRESH and cuts.get(0, _NONE).fence else []
        self.doubts = []
        if found.open_fence and len(text) <= MAX_QUOTE:
            found = self._with_quotes(found, at, room)
        if first < len(lines):
            self._remember(found, at, when)
        self.offset = at[-1]
        return [*(Cut(each, CODE) for each in doubts), *(c for _, c in sorted(found.cuts.items()))]

    def _opening(
        self,
        lines: list[bytes],
        at: list[int],
        first: int,
        when: float,
        room: Grammar,
        guests: Collection[str],
    ) -> dict[int, Cut]:
        """The cut that says how the text stands to what is above it."""
        # A sync tool may have brought a guest's message, which the host does not go on with.
        others = () if self.seats else guests
        drafts = (d for d in (self.fenced, self.last) if names.seat_of(d.author) not in others)
        is_open = [each for each in drafts if when <= each.until]
        # Of two unfinished messages the later goes on. Otherwise the one in a fence does.
        is_later = self.last.until > self.time + FRESH and not self.doubts
        draft = is_open[-1 if is_later else 0] if is_open else None
        head = room.match(lines[first]) if first < len(lines) else None
        filler = {0: Cut(at[0], OUTSIDE)} if first else {}
        if head and self.fenced in is_open and self._is_quote(head, lines, first, room, guests):
            draft = self.fenced
        elif head:
            needs_cut = self.has_open_fence and not grammar.is_marker(head)
            return filler | ({first: Cut(at[first], HEADER)} if needs_cut else {})
        elif len(lines) == first + 1 and lines[first].strip() in _END_WORDS:
            draft = draft if draft and draft.fence else None
        if draft:
            fence, late = draft.fence.encode(), when > self.time + FRESH
            return {0: Cut(at[0], RESUME, draft.author, draft.start, fence, late=late)}
        return filler | ({first: Cut(at[first], BARE, self._guest())} if first < len(lines) else {})

    def _is_quote(
        self,
        head: grammar.Head,
        lines: list[bytes],
        first: int,
        room: Grammar,
        guests: Collection[str],
    ) -> bool:
        """Whether a write that starts with a header, in an open fence, is the rest of the fence."""
        older = is_older(grammar.prefix(head), self.fenced.prefix)
        seat = names.seat_of(grammar.author(head))
        writes_here = seat in map(names.fold, self.seats) if self.seats else seat not in guests
        if older or (older is False and writes_here):
            return bool(older)
        inside = Structure([self.fenced.fence.encode(), *lines], room)
        return inside.roles[first + 1] == CODE

    def _with_quotes(self, found: Structure, at: list[int], room: Grammar) -> Structure:
        """A header in an open fence is a quote if it is older than the message that holds it."""
        opener = found.open_fence[0] if found.open_fence else 0
        prefix = self._draft_at(found, at, opener).prefix
        cuts = dict(found.cuts)
        for index, head in enumerate(found.heads[opener + 1 :], opener + 1):
            if head and not self.doubts and is_older(grammar.prefix(head), prefix):
                cuts[index] = Cut(at[index], CODE)
            elif head and len(self.doubts) < _MAX_DOUBTS:
                self.doubts.append(at[index])
        return Structure(found.lines, room, cuts, "bare")

    def _remember(self, found: Structure, at: list[int], when: float) -> None:
        lines = found.lines
        last = self._draft_at(found, at, len(lines) - 1)
        said = next(i for i in reversed(range(len(lines))) if not grammar.is_inert(lines[i]))
        head = found.heads[said]
        ending = grammar.rest(head) if head else lines[said].rstrip()
        is_closed = last.prefix.startswith("## Round") and lines[-1].rstrip() == b"---"
        if last.prefix and not is_closed:
            is_unfinished = not ending or ending.endswith((b":", "：".encode()))
            last.until = when + (UNFINISHED if is_unfinished else FRESH)
        if found.open_fence:
            self.fenced = self._draft_at(found, at, found.open_fence[0])
            self.fenced.until, self.fenced.fence = when + UNFINISHED, found.open_fence[1].decode()
        elif found.cuts.get(0, _NONE).fence:
            self.fenced = Draft()
        # A message that is in a fence goes on only there.
        self.last = Draft() if self.fenced.fence and last.start == self.fenced.start else last
        self.has_open_fence = found.open_fence is not None
        self.is_mid_message = self.has_open_fence or not ending
        self.time = when

    def _draft_at(self, found: Structure, at: list[int], index: int) -> Draft:
        """The message that holds a line."""
        start = max(found.roles.rfind(role, 0, index + 1) for role in structure.STARTS)
        if start >= 0 and (head := found.heads[start]):
            return Draft(at[start], grammar.author(head), grammar.prefix(head)[:120])
        cut = found.cuts.get(start, _NONE)
        for draft in (self.fenced, self.last):
            if cut.role == RESUME and cut.parent == draft.start:
                return Draft(draft.start, draft.author, draft.prefix)
        return Draft(at[max(start, 0)], cut.author)

    def _guest(self) -> str:
        """Of several seats, the one that wrote last."""
        wrote = (seat for seat in self.seats if names.fold(seat) == names.seat_of(self.last.author))
        return next(wrote, self.seats[0] if self.seats else "")


_NONE = Cut(-1, BODY)


def is_older(header: str, than: str) -> bool | None:
    """By the times in two headers. None if either has none."""
    from tailroom.chat import times

    (day, second, _), (other_day, other, _) = (times.moment(times.stamp(h)) for h in (header, than))
    if day and other_day and day != other_day:
        return day < other_day
    if second is None or other is None:
        return None
    # Without dates, 00:01 follows 23:59.
    return second < other if day and other_day else 0 < (other - second) % 86400 < 20 * 3600


def goes_on(above: bytes, line: bytes) -> bool:
    """Whether a line that was put below another is plainly part of its message, and no answer."""
    is_next = any(re.match(shape, above) and re.match(shape, line) for shape in _LISTED)
    is_led_into = line[:1].isspace() or above.rstrip().endswith(b":")
    return is_led_into or is_next or re.match(_AFTERTHOUGHT, line) is not None
