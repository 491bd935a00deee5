"""Which old line each new line is, as far as that has been settled. No I/O."""

import re
from array import array
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tailroom.bridge.mirror.reconcile.versions import SECTION, After, Before, following
from tailroom.chat import diff, grammar
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import BODY, CODE, HEADER
from tailroom.protocol.id_set import ID_SIZE
from tailroom.state.reconcile_note import Guess

_OPEN = re.compile(rb"\0+")


class Pair(NamedTuple):
    """An old text, the new lines that it may have become, and how unlikely that is."""

    old: range
    new: range
    cost: float
    is_same: bool


class Pairing:
    """With `is_copy`, a program put the file in place, and nobody typed what it repeats."""

    def __init__(self, old: Before, new: After, room: Grammar, is_copy: bool) -> None:
        self.old, self.new, self.room, self.is_copy = old, new, room, is_copy
        count = len(new.keys)
        # For each new line. One that is never settled has no id, and so is no part of the room.
        self.ids, self.roles = bytearray(count * ID_SIZE), bytearray(b"B" * count)
        self.settled, self.used = bytearray(count), bytearray(len(old.keys))
        # Whether the room had it and the file had not.
        self.returned = bytearray(count)
        # For each line, its partner in the other version, or -1.
        self.source, self.place = array("i", [-1]) * count, array("i", [-1]) * len(old.keys)
        # Old lines whose partners have other words.
        self.altered: set[int] = set()
        self.guesses: set[Guess] = set()
        self._aside: set[int] = set()

    def keep(self, a: int, b: int, size: int = 1) -> None:
        was, now = range(a, a + size), range(b, b + size)
        self.ids[b * ID_SIZE : now.stop * ID_SIZE] = self.old.ids_in(was)
        self.roles[b : now.stop] = self.old.roles[a : was.stop]
        self.source[b : now.stop], self.place[a : was.stop] = array("i", was), array("i", now)
        self.settle(was, now)
        self.mark_returned(now[max(0, self.old.placed - a) :])

    def settle(self, old: range, new: range) -> None:
        self.used[old.start : old.stop] = b"\1" * len(old)
        self.settled[new.start : new.stop] = b"\1" * len(new)

    def part(self, a: int) -> None:
        """Opens an old line again, and its partner."""
        if (b := self.place[a]) >= 0:
            self.reopen(range(b, b + 1))
        self.altered.discard(a)

    def reopen(self, new: range) -> None:
        for b in new:
            if (a := self.source[b]) >= 0:
                self.place[a], self.used[a] = -1, False
                self.altered.discard(a)
            self.source[b], self.settled[b], self.returned[b] = -1, False, False
            self.ids[b * ID_SIZE : (b + 1) * ID_SIZE] = bytes(ID_SIZE)

    def id_of(self, b: int) -> bytes:
        return bytes(self.ids[b * ID_SIZE : (b + 1) * ID_SIZE])

    def mark_returned(self, span: range) -> None:
        self.returned[span.start : span.stop] = b"\1" * len(span)

    def set_aside(self, index: int) -> None:
        """Keeps a new line in this file alone."""
        self.settled[index], self.roles[index] = True, BODY
        self._aside.add(index)

    def is_aside(self, index: int) -> bool:
        return index in self._aside

    def align(self, old: range, new: range) -> None:
        """Pairs equal lines in order, and the blank ones below them. Others stay open."""
        a, b, old_keys, new_keys = old.start, new.start, self.old.keys, self.new.keys
        while a < len(old_keys) and b < len(new_keys):
            is_open, is_inside = not (self.used[a] or self.settled[b]), a in old and b in new
            if is_open and old_keys[a] == new_keys[b] and (is_inside or old_keys[a] == diff.BLANK):
                self.keep(a, b)
                a, b = a + 1, b + 1
            elif not is_inside:
                break
            elif old_keys[a] == diff.BLANK or self.used[a]:
                a += 1
            else:
                b += 1

    def replace(self, old: range, new: range) -> None:
        """Settles the two with each other alone, and gives no ids."""
        for a in (*old, *(self.source[b] for b in new if self.source[b] >= 0)):
            self.part(a)
        self.settle(old, new)

    def overlay(self, old: range, new: range) -> None:
        """Gives the old ids to text that has changed here alone."""
        self.replace(old, new)
        self.keep(old.start, new.start, min(len(old), len(new)))
        self.old.join(old[len(new) :])

    def give(self, new: range, ids: list[bytes]) -> None:
        """Takes new lines for those of the room."""
        self.ids[new.start * ID_SIZE : new.stop * ID_SIZE] = b"".join(ids)
        self.settle(range(0), new)
        self.mark_returned(new)

    def give_first(self, old: range, new: range, line_id: bytes) -> None:
        """Takes the new text for another that the room has had, by the id of its first line."""
        self.replace(old, new)
        self.ids[new.start * ID_SIZE : (new.start + 1) * ID_SIZE] = line_id
        self.roles[new.start] = self.old.roles[old.start]
        self.mark_returned(new)

    def unused(self, span: range) -> list[range]:
        return [range(*each.span()) for each in _OPEN.finditer(self.used, span.start, span.stop)]

    def open_stretches(self) -> Iterator[range]:
        """Unsettled lines that say something, with the blank lines among and around them."""
        at, keys = 0, self.new.keys
        while (start := self.settled.find(0, at)) >= 0:
            at = stop = start
            has_words = False
            while at < len(keys) and at not in self._aside:
                is_word = keys[at] != diff.BLANK
                if self.settled[at] and (is_word or not has_words):
                    break
                stop = at + 1 if is_word or (at == stop and not self.settled[at]) else stop
                has_words, at = has_words or is_word, at + 1
            if has_words:
                yield range(start, stop)

    def is_under_new(self, b: int, shape: re.Pattern[bytes] | None = None) -> bool:
        """Whether only open lines lead up to a new header, or to a new line of that shape."""
        for at in islice(following(self.new.keys, b, -1), SECTION):
            if self.settled[at]:
                break
            role = self.roles[at]
            if role == HEADER or (shape and role != CODE and shape.match(self.new.line(at))):
                return True
        return False

    def header_of(self, text: bytes) -> bytes:
        """Up to where the message's own words begin."""
        return head[0] if (head := self.head(text)) else b""

    def head(self, text: bytes) -> "grammar.Head | None":
        return self.room.match(grammar.split(text.partition(b"\n")[0] + b"\n")[0])
