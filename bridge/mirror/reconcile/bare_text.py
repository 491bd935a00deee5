"""Pairing text under no header, which has no messages to go by. No I/O."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import compress, count
from typing import NamedTuple

from tailroom.bridge.mirror.reconcile import losses
from tailroom.bridge.mirror.reconcile.pairing import Pairing, Unit
from tailroom.bridge.mirror.reconcile.regions import MANY, Region, stands_out
from tailroom.bridge.mirror.reconcile.versions import has_words, worded
from tailroom.chat.diff import BLANK
from tailroom.chat.structure import OUTSIDE, STARTS


class _Stretch(NamedTuple):
    """Old and new lines that agree, around a new one that they were found by."""

    old: range
    new: range
    anchor: int
    # They are all of a write of several lines.
    is_whole: bool


class BareText:
    """`units` has what the new version holds in each of the regions in which it has anything."""

    def __init__(
        self, pairing: Pairing, regions: list[Region], units: dict[Region, list[Unit]]
    ) -> None:
        self._pairing, self._units = pairing, units
        self._old, self._new = pairing.old, pairing.new
        self._olds = [unit for region in regions for unit in pairing.old_units(region, False)]
        # The lines that a new message has not taken with it.
        self._open = [
            (b, unit.region)
            for unit in (unit for found in units.values() for unit in found)
            if not unit.has_header or pairing.settled[unit.span.start]
            for b in unit.span
            if not pairing.settled[b]
        ]

    def keep_writes(self) -> None:
        """Each that is there whole, and has a line that stands out. So its labels stay with it."""
        for each in self._stretches([b for b, _ in self._open], anchors=1):
            if each.is_whole and any(map(self._stands_out, each.new)):
                self._keep(each)

    def keep_parts(self) -> None:
        """A copy may have a part of a write, and may have it under another's header."""
        for each in self._stretches([b for region in self._units for b in region.new], None):
            if each.is_whole or self._stands_out(each.anchor):
                self._keep(each)

    def _stretches(self, among: list[int], anchors: int | None) -> Iterator[_Stretch]:
        """Each old write is looked for by that many of its rarest lines."""
        keys = self._new.keys
        lines = [b for region in self._units for b in worded(keys, region.new)]
        places: dict[int, list[int]] = defaultdict(list)
        for j in compress(count(), map(set(among).__contains__, lines)):
            places[keys[lines[j]]].append(j)
        for old in (unit for unit in self._olds if not unit.has_header):
            olds = worded(self._old.keys, old.span)
            for i in sorted(range(len(olds)), key=lambda i: len(places[old.words[i]]))[:anchors]:
                for j in places[old.words[i]][:MANY]:
                    up, down = (self._agreeing(olds, i, lines, j, way) for way in (-1, 1))
                    if up:
                        was = range(olds[i - up + 1], olds[i + down - 1] + 1)
                        now = range(lines[j - up + 1], lines[j + down - 1] + 1)
                        yield _Stretch(was, now, lines[j], up + down - 1 == len(olds) > 1)

    def _keep(self, stretch: _Stretch) -> None:
        """With the blank lines below it."""
        pairing, a, b = self._pairing, stretch.old.stop, stretch.new.stop
        pairing.align(stretch.old, stretch.new)
        while [*self._old.keys[a : a + 1], *self._new.keys[b : b + 1]] == [BLANK, BLANK]:
            if pairing.used[a] or pairing.settled[b]:
                break
            pairing.pair(a, b)
            a, b = a + 1, b + 1

    def _stands_out(self, b: int) -> bool:
        return stands_out(self._new.line(b), self._pairing.room)

    def _agreeing(self, olds: list[int], i: int, news: list[int], j: int, way: int) -> int:
        """How many open lines are equal in the two lists, going up or down from two places."""
        pairing, size = self._pairing, 0
        while 0 <= i < len(olds) and 0 <= j < len(news):
            a, b = olds[i], news[j]
            if pairing.used[a] or pairing.settled[b] or self._old.keys[a] != self._new.keys[b]:
                break
            i, j, size = i + way, j + way, size + 1
        return size

    def keep_in_place(self) -> None:
        """As the diff has matched them."""
        pairing = self._pairing
        for b, region in self._open:
            if (a := region.pairs.get(b)) is not None and not (
                pairing.settled[b] or pairing.used[a]
            ):
                pairing.pair(a, b)

    def keep_anywhere(self) -> None:
        """A copy may have lines in any order. A label is not taken from a text that it lacks."""
        pairing, old, new = self._pairing, self._old, self._new
        left = [b for b, _ in self._open if not pairing.settled[b]]
        keys = {new.keys[b] for b in left}
        pool: dict[int, deque[int]] = defaultdict(deque)
        for unit in self._olds if left else ():
            missing = [a for a in worded(old.keys, unit.span) if not pairing.used[a]]
            for a in missing if all(old.keys[a] in keys for a in missing) else ():
                pool[old.keys[a]].append(a)
        for b in left:
            if found_at := pool.get(new.keys[b]):
                pairing.pair(found_at.popleft(), b)

    def keep_moved(self) -> None:
        """A short line has moved if all that left its place turns up, and nothing else with it."""
        pairing, old, new = self._pairing, self._old, self._new
        stretches = [each for region in self._units for each in pairing.open_stretches(region.new)]
        stretches = [each for each in stretches if len(each) <= MANY]
        opened = {new.keys[b] for each in stretches for b in each}
        pool: dict[int, list[int]] = defaultdict(list)
        for span in losses.unused(pairing, range(old.placed)) if opened else ():
            lines = worded(old.keys, span) if len(span) <= MANY else []
            lines = [a for a in lines if old.roles[a] != OUTSIDE]
            keys = {old.keys[a] for a in lines}
            # A stale save loses whole writes, and may well have a `done` of its own.
            may_be_lost = old.is_end and not has_words(old.keys, range(span.stop, old.placed))
            may_be_lost = may_be_lost and len(keys) == 1 and old.roles[lines[0]] in STARTS
            if keys <= opened and not may_be_lost and all(map(old.stands_alone, lines)):
                for a in lines:
                    pool[old.keys[a]].append(a)
        for stretch in stretches:
            lines = worded(new.keys, stretch)
            wanted = Counter(new.keys[b] for b in lines)
            if any(len(pool[key]) < times for key, times in wanted.items()):
                continue
            # Yesterday's line is trimmed from the top, and today's says the same.
            first = pool[new.keys[lines[0]]][0]
            is_trimmed = old.is_top and len(wanted) == 1 and pairing.used.find(1, 0, first) < 0
            if not (is_trimmed and old.is_end and stretch.stop == len(new.keys)):
                for b in lines:
                    pairing.pair(pool[new.keys[b]].pop(0), b)
