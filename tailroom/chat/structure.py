"""Where each message starts and ends. This is the only place that decides it. No I/O.

Text alone cannot tell whether a bare line was written with the message above it. Where that was
observed, a `Cut` says so, and overrules the text.
"""

from __future__ import annotations

import re
from itertools import accumulate, pairwise

from tailroom.chat import grammar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    from tailroom.chat.grammar import Grammar, Head

# A fence that holds a header must close within this many bytes, or it counts as never closed.
MAX_QUOTE = 32 << 10
# A number is found in bytes several times as fast as bytes are.
_BACKTICK, _TILDE = b"`~"
_MAX_INNER_FENCES = 64

# A line's role, as one byte. Roles are stored, and travel with the lines.
HEADER = ord("H")
# The first line of a message that has no header.
BARE = ord("S")
# The first line of a later part of a message, which was written apart from the rest.
RESUME = ord("R")
BODY = ord("B")
CODE = ord("C")
# Filler between messages, or a marker that a bridge added.
OUTSIDE = ord("-")
# A tombstone, in a store.
FORGOTTEN = ord("X")
STARTS = bytes((HEADER, BARE, RESUME))
_BY_TRUTH = bytes.maketrans(b"\0\1", b"BH")


class Cut:
    """The role that the line at `offset` is known to have, and what goes with it."""

    __slots__ = ("author", "edited", "fence", "indented", "late", "offset", "parent", "role")

    def __init__(
        self,
        offset: int,
        role: int,
        author: str = "",
        parent: int = -1,
        fence: bytes = b"",
        edited: bool = False,
        indented: bool = False,
        late: bool = False,
    ) -> None:
        self.offset, self.role = offset, role
        # Of text without a header. Empty if nobody is known to have written it.
        self.author = author
        # The offset of the message that this one resumes, repeats, or is a new version of.
        self.parent = parent
        # The marker of the fence that a resumed message had left open.
        self.fence = fence
        self.edited = edited
        # A bridge indented the line, so that it cannot pass for another's message.
        self.indented = indented
        # A message was resumed after a pause, so someone else may have written this part.
        self.late = late

    @property
    def replaces(self) -> bool:
        """Whether its message is a new version of its parent, or a repeat of it."""
        return self.parent >= 0 and (self.edited or self.role != RESUME)


class Structure:
    """The role of each line. `cuts` are by line number.

    `above` is the dialect of the message that the first line stands under, if there is one.
    """

    def __init__(
        self,
        lines: list[bytes],
        room: Grammar,
        cuts: Mapping[int, Cut] | None = None,
        above: str | None = None,
    ) -> None:
        self.lines, self.cuts = lines, cuts or {}
        joined = b"\n".join(lines)
        # A match for each line that opens a message, and for each marker.
        self.heads = heads = room.match_all(lines, joined)
        # The line and the marker of a fence that a later line could still close.
        self.open_fence: tuple[int, bytes] | None = None
        for index, cut in self.cuts.items():
            # Text that was nobody's may have been written before the room had its header.
            is_signed = cut.role == BARE and not cut.author and room.is_own(heads[index])
            if cut.role not in (HEADER, OUTSIDE) and not is_signed:
                heads[index] = None
            # A formatter indents what stands below a list, as if it went on with the last item.
            if cut.role == HEADER and not heads[index]:
                heads[index] = room.match(lines[index].lstrip(b" "))
            if index and cut.role in STARTS and lines[index - 1].endswith(b"\xa9"):
                marker = room.match(lines[index - 1].lstrip(b" "))
                if grammar.is_marker(marker) and index - 1 not in self.cuts:
                    heads[index - 1] = marker
        in_fence = grammar.has_fence(joined) or any(cut.fence for cut in self.cuts.values())
        blocks = list(self._code_blocks()) if in_fence else []
        if grammar.holds(joined, b"[X]", rare=1):
            self._drop_checkboxes(above == "initials")
        self.roles = roles = bytearray(map(bool, heads)).translate(_BY_TRUTH)
        for block in blocks:
            first = block.start + bool(heads[block.start])
            roles[first : block.stop] = b"C" * (block.stop - first)
        self._mark_bare_starts(joined, above)

    def _mark_bare_starts(self, joined: bytes, above: str | None) -> None:
        roles, heads = self.roles, self.heads
        # The lines before which a message is known to have ended.
        ends = [] if above else [0]
        if above == "round":
            ends += self._round_end(0)
        if grammar.holds(joined, b"Round"):
            for index, head in enumerate(heads):
                if head and head.lastgroup == "round":
                    ends += self._round_end(index + 1)
        if grammar.may_hold_added(joined):
            for index in [index for index, head in enumerate(heads) if grammar.is_marker(head)]:
                roles[index] = OUTSIDE
                ends.append(index + 1)
        for index, cut in self.cuts.items():
            if cut.role == OUTSIDE:
                ends.append(index)
            elif not heads[index]:
                roles[index] = BARE if cut.role == HEADER else cut.role
        for index in ends:
            while index < len(roles) and roles[index] in b"BC":
                is_filler = grammar.is_inert(self.lines[index])
                roles[index] = OUTSIDE if is_filler else BARE
                index = index + 1 if is_filler else len(roles)

    def _round_end(self, start: int) -> list[int]:
        for index in range(start, len(self.lines)):
            if self.heads[index] or index in self.cuts:
                break
            if self.roles[index] == BODY and self.lines[index].rstrip() == b"---":
                return [index + 1]
        return []

    def _drop_checkboxes(self, among_initials: bool) -> None:
        """`[X]` is an author only among other initials."""
        for index, head in enumerate(self.heads):
            if head and head[0] == b"[X]" and not among_initials and index not in self.cuts:
                self.heads[index] = None
            elif head:
                among_initials = grammar.has_initials(head)

    def _code_blocks(self) -> Iterator[range]:
        """No fence reaches across a cut, unless the cut says that it does."""
        heads = self.heads
        walls = sorted(index for index, cut in self.cuts.items() if cut.role in STARTS and index)
        # The lines of the last fence that a part left open, and its marker.
        waiting = range(0), b""
        for start, stop in pairwise([0, *walls, len(heads)]):
            resumed = [cut.fence] if (cut := self.cuts.get(start)) and cut.fence else []
            if resumed and waiting[0] and resumed[0] == waiting[1]:
                yield waiting[0]
                waiting = range(0), b""
            shift = start - len(resumed)
            blocks, left = _fenced(
                resumed + self.lines[start:stop], [None] * len(resumed) + heads[start:stop]
            )
            if resumed and not (blocks and blocks[0].start == 0):
                until = next((index for index in range(start, stop) if heads[index]), stop)
                blocks.insert(0, range(until - shift))
            for block in blocks:
                heads[block.start + 1 + shift : block.stop + shift] = [None] * (len(block) - 1)
                if max(start, block.start + shift) < block.stop + shift:
                    yield range(max(start, block.start + shift), block.stop + shift)
            self.open_fence = left and (max(start, left[0] + shift), left[1])
            if self.open_fence:
                opener, marker = self.open_fence
                until = next((index for index in range(opener + 1, stop) if heads[index]), stop)
                waiting = range(opener, until), marker


def _fenced(
    lines: list[bytes], heads: list[Head | None]
) -> tuple[list[range], tuple[int, bytes] | None]:
    """The lines of each closed fence, and the last fence if it is open."""
    from bisect import bisect_right

    fences = [
        (index, fence)
        for index, (line, head) in enumerate(zip(lines, heads, strict=True))
        if (_BACKTICK in line or _TILDE in line)
        and (fence := grammar.fence().match(line, head.end() if head else 0))
    ]
    heads_before = [0, *accumulate(map(bool, heads))]
    messages = [heads_before[index + 1] for index, _ in fences]
    bytes_before = [0, *accumulate(map(len, lines))]

    # How far each marker's openers have searched in vain, so that no fence is looked at twice.
    searched: dict[tuple[bytes, int], int] = {}

    def closer_of(at: int) -> int | None:
        start, opener = fences[at]
        kind, stop = (opener[2], heads_before[start + 1]), min(at + _MAX_INNER_FENCES, len(fences))
        for later in range(max(at + 1, searched.get(kind, 0)), stop):
            index, fence = fences[later]
            quotes = heads_before[index + 1] > heads_before[start + 1]
            if not fence[2].startswith(opener[2]):
                continue
            if not quotes and not fence[3]:
                return later
            if quotes:
                # It may be a later message's own fence, and this one was left open.
                plausible = (
                    not (fence[3] or heads[index])
                    and len(opener[1]) < 2
                    and len(fence[1]) < 2
                    and bytes_before[index] - bytes_before[start] + index - start <= MAX_QUOTE
                    and fences_left_in_message(later) % 2 == 0
                    and not any(
                        heads[each] and lines[each].count(opener[2]) % 2
                        for each in range(start + 1, index)
                    )
                )
                return later if plausible else None
        searched[kind] = stop
        return None

    def fences_left_in_message(at: int) -> int:
        return min(bisect_right(messages, messages[at], at) - at - 1, _MAX_INNER_FENCES)

    blocks, left_open = [], None
    at = 0
    while at < len(fences):
        closer = closer_of(at)
        if closer is None:
            left_open = fences[at][0], fences[at][1][2]
        else:
            blocks.append(range(fences[at][0], fences[closer][0] + 1))
            at = closer
        at += 1
    return blocks, left_open


def by_line(text: bytes, offset: int, cuts: list[Cut]) -> dict[int, Cut]:
    """The cuts that fall on a line of `text`, which lies at `offset`, by line number."""
    found, index, passed = {}, 0, 0
    for cut in cuts:
        at = cut.offset - offset
        if 0 <= at < len(text) and (not at or text[at - 1] == 10):
            index, passed = index + text.count(b"\n", passed, at), at
            found[index] = cut
    return found


def numbered_matches(pattern: bytes, pieces: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each match in pieces of whole lines, with the number of the line on which it starts."""
    at = 0
    for text in pieces:
        passed = 0
        for found in re.finditer(pattern, text):
            at, passed = at + text.count(b"\n", passed, found.start()), found.start()
            yield at, found[0]
        at += text.count(b"\n", passed)


def offsets(text: bytes, offset: int) -> list[int]:
    """Where each line starts, and then where the last ends."""
    return list(accumulate([len(line) + 1 for line in text.split(b"\n")[:-1]], initial=offset))
