"""How unlikely each thing is that a save may have done. No I/O.

The figures are rough bits, and only their sums count. A stale save and an append are cheap, so in
doubt lines are restored and sent again: twice is better than never.
"""

from functools import cache

from tailroom.bridge.mirror.reconcile import losses, passages
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.versions import MANY, has_words, worded
from tailroom.chat import diff, grammar, times
from tailroom.chat.entries import HEADING
from tailroom.chat.structure import HEADER, OUTSIDE, STARTS

# Adding at the end, losing the newest lines, adding or removing at the top, and doing so elsewhere.
APPEND, STALE, TOP, INSERT, DELETE = 1, 2, 2, 2.5, 4
# Both in one place. It takes more than a kept `[10:00 ann] ok` below them to outweigh a stale save.
REPLACE = 8
# Starting or ending a change in the middle of an entry.
TEAR = 4
# Typing a line anew: one that the file repeats, the least for one under no header, a header, one
# with a time, and what only another machine writes.
COMMON, SHORT, CURT, TIMED, FOREIGN = 0.7, 0.9, 2, 4.5, 100
# Each letter costs this too, past the few that an `ok` or a `thanks` has.
_LETTER, _FEW_LETTERS = 0.5, 8


def letters(text: bytes) -> float:
    return _LETTER * max(0, len(diff.words(text + b"\n")) - 1 - _FEW_LETTERS)


class Costs:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing, self._old, self._new = pairing, pairing.old, pairing.new
        self.is_inside = cache(lambda at: not passages.opens(self._old, at))

    def retyping(self, old: range, new: range) -> float:
        """Of equal lines, if the new are not the old."""
        lines = zip(worded(self._old.keys, old), worded(self._new.keys, new), strict=True)
        each = [self._line(a, b) for a, b in lines]
        if self._old.roles[old.start] != HEADER:
            return sum(each)
        return each[0] + sum(cost for cost in each[1:] if cost != COMMON)

    def _line(self, a: int, b: int) -> float:
        old, is_copy, role = self._old, self._pairing.is_copy, self._old.roles[a]
        if role == OUTSIDE:
            return COMMON if is_copy else FOREIGN
        if role == HEADER and (is_copy or not old.is_own(old.line(a).run.by)):
            return FOREIGN
        if old.is_placing and a >= old.placed and role in STARTS:
            return FOREIGN
        cost = COMMON if old.is_repeated(a) else self._rare(self._new.line(b), role)
        is_unseen = old.is_unseen(a) and not (is_copy or old.is_placing)
        return cost - DELETE * is_unseen

    def _rare(self, line: bytes, role: int) -> float:
        if role != HEADER:
            return max(SHORT, letters(line))
        said = line[len(self._pairing.header_of(line)) :]
        return (TIMED if self.has_time(line) else CURT) + letters(said)

    def has_time(self, line: bytes) -> bool:
        return bool(times.stamp(grammar.decode(self._pairing.header_of(line))))

    def change(self, gone: range, added: range) -> float:
        """Of a difference above a line that is kept."""
        if not (gone or added):
            return 0
        is_top = self._old.opens_file(gone.start)
        if is_top and not (gone and added):
            return TOP
        if gone and added and losses.is_newest_at_top(self._old, gone.start):
            return STALE + APPEND
        tears = self.is_inside(gone.start) + self.is_inside(gone.stop)
        if not gone:
            return INSERT + tears / 2
        if tears and len(gone) <= MANY and all(map(self.is_inside, gone)):
            return DELETE  # An entry that keeps its start was edited.
        return REPLACE + TEAR * tears if added else DELETE + TEAR * tears / 2

    def ending(self, last: range, at: int, added: range) -> float:
        """Of what follows the last old lines that are kept, from the line `at`."""
        old = self._old
        end = next((each for each in (old.placed, old.held) if each >= last.stop), len(old.keys))
        if not has_words(old.keys, range(at, end)):
            return APPEND if added else 0
        # A stale save lacks the newest writes, and whole ones. A section may be overwritten.
        cost = STALE + TEAR * losses.is_put_above(old.line(at), old.line(end - 1))
        if added:
            is_torn = self.is_inside(at) and not HEADING.match(old.line(last.start).text)
            return cost + APPEND + 2 * TEAR * is_torn
        return cost + (CURT + 2 * APPEND) * self._may_be_retyped(last)

    def _may_be_retyped(self, last: range) -> bool:
        """Where a stale save ends in `[A] ack`, that may be its own."""
        if len(worded(self._old.keys, last)) != 1 or self._old.roles[last.start] != HEADER:
            return False
        line = self._old.line(last.start)
        # A line that came by a save is known to be in that editor.
        return not (line.run.found or self.has_time(line.text))
