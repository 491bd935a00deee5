"""How unlikely it is that a new text is an edit of an old one. No I/O."""

from itertools import takewhile

from tailroom.bridge.mirror.reconcile import likeness
from tailroom.bridge.mirror.reconcile.costs import TEAR, TIMED, Costs, letters
from tailroom.bridge.mirror.reconcile.likeness import Likeness
from tailroom.bridge.mirror.reconcile.old_versions import OldVersions
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.versions import next_words, worded
from tailroom.chat import diff, grammar, times
from tailroom.chat.entries import DATED
from tailroom.chat.structure import HEADER
from tailroom.protocol import lineid

# On the scale of `costs`. The first is below a deletion and an insertion, and the second just
# above a stale save and an append.
EDIT = {
    Likeness.NONE: 6,
    Likeness.FAINT: 3.2,
    Likeness.HALF: 2.5,
    Likeness.MOST: 1.5,
    Likeness.SURE: -6,
}
_OPENING = 40


class EditCosts:
    def __init__(self, pairing: Pairing, costs: Costs, earlier: OldVersions) -> None:
        self._pairing, self._costs, self._earlier = pairing, costs, earlier
        self._old, self._new = pairing.old, pairing.new

    def of(self, unit: range, span: range, is_last: bool) -> float | None:
        """None if it cannot be one. `is_last`: nothing old stands below the new text."""
        old, new = self._old, self._new
        was, now = worded(old.keys, unit), worded(new.keys, span)
        pairs = zip(was, now, strict=False)
        agreeing = sum(takewhile(bool, (old.keys[a] == new.keys[b] for a, b in pairs)))
        if agreeing == len(now):
            kept = self._costs.retyping(range(unit.start, was[agreeing - 1] + 1), span)
            return min(EDIT[Likeness.MOST], TEAR - kept) if agreeing < len(was) else None
        before, after = self._said(was, now)
        alike: Likeness | None
        if likeness.is_redacted(before) and self._earlier.replaces(unit, span):
            alike = Likeness.SURE
        elif lineid.is_tombstone(old.line(unit.start).text):
            alike = Likeness.NONE if agreeing or len(was) == len(now) else None
            own = {old.keys[a] for a in was[1:] if not old.is_repeated(a)}
            is_sure = likeness.is_redacted(after) or any(new.keys[b] in own for b in now)
            alike = Likeness.SURE if is_sure else alike
        elif old.roles[unit.start] == HEADER != self._pairing.roles[span.start]:
            alike = Likeness.SURE  # A placeholder.
        elif self._is_renamed(unit, span):
            is_same = before.split() == after.split() and likeness.stands_out(before)
            is_fix = is_same and self.has_same_time(unit, span) and self._is_in_place(unit, span)
            alike = Likeness.SURE if is_fix and not old.seats else None
        elif self._is_retimed(unit, span):
            alike = likeness.of_retimed(before, after, not self._is_in_place(unit, span))
        elif self._is_retitled(unit, span):
            alike = Likeness.MOST
        elif old.roles[unit.start] == HEADER:
            alike = likeness.of_messages(before, after, self._is_only_one(unit.start))
        else:
            alike = likeness.of_lines(before, after, opens=not self._costs.is_inside(unit.start))
        # In a copy, messages stand in each other's places for no reason.
        if not alike or (alike == Likeness.NONE and self._pairing.is_copy):
            return None
        is_last |= unit.start >= old.placed and not self._pairing.is_copy
        may_be_next = is_last and alike < Likeness.SURE and self._may_be_next(unit, span)
        if alike < Likeness.HALF or may_be_next:
            return EDIT[alike]
        lines = {new.keys[b] for b in now[1:]}
        same = (a for a in was[1:] if old.keys[a] in lines and not old.is_repeated(a))
        by_lines = sum(letters(old.line(a).text) for a in same)
        return EDIT[alike] - max(by_lines, letters(likeness.shared_words(before, after)))

    def _said(self, was: list[int], now: list[int]) -> tuple[bytes, bytes]:
        """Without the header, and the labels that some writers put in every message."""
        old, new = self._old, self._new
        labels = {old.keys[a] for a in was[1:] if old.is_repeated(a)}
        before = b"\n".join(old.line(a).text for a in was if old.keys[a] not in labels)
        after = b"\n".join(new.line(b) for b in now if new.keys[b] not in labels)
        header_of = self._pairing.header_of
        return before[len(header_of(before)) :], after[len(header_of(after)) :]

    def _may_be_next(self, unit: range, span: range) -> bool:
        """A stale save's new entry can share most words with one that it lost, and then only a
        time in its header tells them apart."""
        if unit.start >= self._old.placed:
            return True
        is_stale = self._old.end_of(unit.start) < self._old.placed
        return is_stale and not (
            self.has_same_time(unit, span) or self._costs.is_inside(unit.start)
        )

    def _is_in_place(self, unit: range, span: range) -> bool:
        """Whether both stand below the top, and just above a message that nobody typed anew."""
        if self._pairing.is_copy or not (below := self._same_below(unit, span)):
            return False
        was, now = (range(at, at + 1) for at in below)
        return unit.start != self._old.first_entry and self._costs.retyping(was, now) > TIMED

    def _is_retitled(self, unit: range, span: range) -> bool:
        """Whether both are the file's title, just above the same message or lesser heading."""
        old, new = self._old, self._new
        lines = old.line(unit.start).text, new.line(span.start)
        if old.roles[unit.start] == HEADER or not all(each.startswith(b"# ") for each in lines):
            return False
        if not (below := self._same_below(unit, span)):
            return False
        a, b = below
        is_alone = old.roles[a] == HEADER or new.line(b).startswith(b"##")
        return is_alone and old.opens_file(unit.start) and not likeness.is_next(*lines)

    def _same_below(self, unit: range, span: range) -> tuple[int, int] | None:
        """The next line that says something in each version, if they say the same."""
        old, new = self._old, self._new
        a = next_words(old.keys, range(unit.stop, old.placed))
        b = next_words(new.keys, range(span.stop, len(new.keys)))
        is_same = a != old.placed and b != len(new.keys) and old.keys[a] == new.keys[b]
        return (a, b) if is_same else None

    def _is_renamed(self, unit: range, span: range) -> bool:
        lines = self._old.line(unit.start).text, self._new.line(span.start)
        heads = filter(None, map(self._pairing.head, lines))
        return len({grammar.author(head) for head in heads}) > 1

    def _is_retimed(self, unit: range, span: range) -> bool:
        """Whether they open with other headers, or with other times where they have none."""
        lines = self._old.line(unit.start).text, self._new.line(span.start)
        before, after = (diff.words(self._pairing.header_of(line) + b"\n") for line in lines)
        is_dated = unit.start == self._old.first_entry and all(map(DATED.match, lines))
        is_other = before != after if self._old.roles[unit.start] == HEADER else is_dated
        return is_other and not self.has_same_time(unit, span)

    def has_same_time(self, unit: range, span: range) -> bool:
        """In their headers, or else where they open."""
        lines = self._old.line(unit.start).text, self._new.line(span.start)
        openings = (self._pairing.header_of(line) or line[:_OPENING] for line in lines)
        before, after = (times.stamp(grammar.decode(each)) for each in openings)
        return bool(before) and before == after

    def _is_only_one(self, a: int) -> bool:
        """Whether its header has a time, and tells the message from those beside it."""
        old, line, header_of = self._old, self._old.line(a).text, self._pairing.header_of
        beside = (old.roles.rfind(HEADER, 0, a), old.roles.find(HEADER, a + 1))
        others = (header_of(old.line(each).text) for each in beside if each >= 0)
        return self._costs.has_time(line) and not (old.is_repeated(a) or header_of(line) in others)
