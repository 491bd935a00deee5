"""Which old line each new line is, as far as that has been settled. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tailroom.bridge.mirror.reconcile.regions import Region
from tailroom.bridge.mirror.reconcile.versions import After, Before
from tailroom.chat import diff
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import BARE, HEADER, RESUME, STARTS, Cut, Structure
from tailroom.protocol.id_set import ID_SIZE
from tailroom.state.reconcile_note import Guess

_UNIT = re.compile(rb"[HSR][BC]*|[-BC]+")


@dataclass(eq=False, slots=True)
class Unit:
    """A message, or a stretch of text under no header."""

    span: range
    region: Region
    has_header: bool
    # The keys of the lines that say something.
    words: tuple[int, ...]


class Pairing:
    def __init__(self, old: Before, new: After, room: Grammar) -> None:
        self.old, self.new, self.room = old, new, room
        count = len(new.keys)
        # For each new line. One that is never settled has no id, and so is no part of the room.
        self.ids, self.roles = bytearray(count * ID_SIZE), bytearray(b"B" * count)
        self.settled, self.used = bytearray(count), bytearray(len(old.keys))
        # Whether the room had it and the file had not.
        self.returned = bytearray(count)
        # For the new lines in regions.
        self.source: dict[int, int] = {}
        self._aside: set[int] = set()
        self.guesses: set[Guess] = set()

    def keep(self, a: int, b: int, size: int) -> None:
        self.ids[b * ID_SIZE : (b + size) * ID_SIZE] = self.old.ids_in(range(a, a + size))
        self.roles[b : b + size] = self.old.roles[a : a + size]
        self.settle(range(a, a + size), range(b, b + size))

    def settle(self, old: range, new: range) -> None:
        self.used[old.start : old.stop] = b"\1" * len(old)
        self.settled[new.start : new.stop] = b"\1" * len(new)

    def unsettle(self, old: range, new: range) -> None:
        self.used[old.start : old.stop] = bytes(len(old))
        self.settled[new.start : new.stop] = bytes(len(new))
        self.ids[new.start * ID_SIZE : new.stop * ID_SIZE] = bytes(len(new) * ID_SIZE)

    def mark_returned(self, span: range, has_returned: bool) -> None:
        self.returned[span.start : span.stop] = bytes([has_returned]) * len(span)

    def is_open_message(self, unit: Unit) -> bool:
        return unit.has_header and not self.settled[unit.span.start]

    def set_aside(self, index: int) -> None:
        """Keeps a new line in this file alone."""
        self.settled[index] = True
        self._aside.add(index)

    def is_unique(self, key: int) -> bool:
        """Whether the old version has that line once."""
        return self._counts[key] == 1

    def had(self, key: int) -> bool:
        return key in self._counts

    @cached_property
    def _counts(self) -> Counter[int]:
        return Counter(self.old.keys)

    def pair(self, a: int, b: int) -> None:
        self.keep(a, b, 1)
        self.source[b] = a

    def align(self, old: range, new: range) -> None:
        """Pairs equal lines in order. Other new lines stay open."""
        a, b, old_keys, new_keys = old.start, new.start, self.old.keys, self.new.keys
        while a < old.stop and b < new.stop:
            if old_keys[a] == new_keys[b]:
                self.pair(a, b)
                a, b = a + 1, b + 1
            elif old_keys[a] == diff.BLANK:
                self.used[a], a = True, a + 1
            else:
                b += 1

    def overlay(self, old: range, new: range) -> None:
        """Gives the old ids to text that has changed here alone."""
        for a, b in zip(old, new, strict=False):
            self.pair(a, b)
        self.settle(old, new)
        self.source[new[-1]] = old[-1]

    def restyle(self, old: range, new: range) -> None:
        self.overlay(old, new)
        self.guesses.add(Guess.FORMATTED)

    def open_stretches(self, span: range) -> Iterator[range]:
        """Unsettled lines that say something, with the blank lines among and around them."""
        at, keys = span.start, self.new.keys
        while (start := self.settled.find(0, at, span.stop)) >= 0:
            at = stop = start
            has_words = False
            while at < span.stop and at not in self._aside:
                is_word = keys[at] != diff.BLANK
                if self.settled[at] and (is_word or not has_words):
                    break
                stop = at + 1 if is_word or (at == stop and not self.settled[at]) else stop
                has_words, at = has_words or is_word, at + 1
            if has_words:
                yield range(start, stop)

    def old_units(self, region: Region, joins_parts: bool = True) -> Iterator[Unit]:
        """A later part that stands directly below its message belongs to it."""
        old, last = self.old, None
        for found in _UNIT.finditer(old.roles, region.old.start, region.old.stop):
            span = range(*found.span())
            is_part = joins_parts and old.roles[span.start] == RESUME
            if last and is_part and self._resumes(span.start, last.start):
                span = range(last.start, span.stop)
            elif last:
                yield _unit(last, region, old.roles, old)
            last = span
        if last:
            yield _unit(last, region, old.roles, old)

    def _resumes(self, part: int, message: int) -> bool:
        below, above = self.old.line(part), self.old.line(message)
        first = self.old.ids_in(range(message, message + 1))
        return below.run.parent == first or below.row == above.row

    def new_units(self, region: Region) -> list[Unit]:
        """What is known of a matched line overrules its text."""
        span, old = region.new, self.old
        lines, cuts = self.new.lines(span), {}
        # The header that the region began with may itself have been edited.
        is_loose = not region.old or old.roles[region.old.start] != HEADER
        is_after_new = False
        for index, line in enumerate(lines):
            a = region.pairs.get(span.start + index)
            has_words = self.new.keys[span.start + index] != diff.BLANK
            if a is not None and old.roles[a] in STARTS:
                is_loose = old.roles[a] != HEADER and not (
                    old.roles[a] == RESUME and not is_loose and self._continues(a)
                )
                if old.roles[a] != RESUME or is_loose:
                    cuts[index] = Cut(0, BARE if is_loose else HEADER)
            elif a is not None and has_words and is_loose and is_after_new and old.is_bare(a):
                cuts[index] = Cut(0, BARE)
            elif a is not None and self.room.match(line):
                cuts[index] = Cut(0, old.roles[a])
            is_after_new = a is None if has_words else is_after_new
        self.roles[span.start : span.stop] = Structure(lines, self.room, cuts).roles
        found = _UNIT.finditer(self.roles, span.start, span.stop)
        return [_unit(range(*each.span()), region, self.roles, self.new) for each in found]

    def _continues(self, part: int) -> bool:
        return self._resumes(part, max(self.old.roles.rfind(role, 0, part) for role in b"HS"))


def _unit(span: range, region: Region, roles: bytearray, version: Before | After) -> Unit:
    words = tuple(key for key in version.keys[span.start : span.stop] if key != diff.BLANK)
    return Unit(span, region, roles[span.start] == HEADER, words)
