"""Pairing the messages that are unchanged, have moved, or were only added to. No I/O."""

from collections import defaultdict, deque

from tailroom.bridge.mirror.reconcile import likeness, regions
from tailroom.bridge.mirror.reconcile.pairing import Pairing, Unit
from tailroom.bridge.mirror.reconcile.regions import Region
from tailroom.bridge.mirror.reconcile.versions import worded
from tailroom.chat.structure import RESUME


class SameMessages:
    """With `is_copy`, a program put the file in place."""

    def __init__(self, pairing: Pairing, changed: list[Region], is_copy: bool) -> None:
        self._pairing, self._all, self._is_copy = pairing, changed, is_copy
        self._old, self._new = pairing.old, pairing.new

    def keep(self, news: list[Unit]) -> None:
        pairing = self._pairing
        firsts = {unit.words[0] for unit in news}
        # In another machine's copy, a message's later parts may stand elsewhere.
        olds = [
            unit
            for region in self._all
            for unit in pairing.old_units(region, joins_parts=not self._is_copy)
            if unit.words and unit.words[0] in firsts
        ]
        by_start = {worded(self._old.keys, unit.span)[0]: unit for unit in olds}
        near: dict[tuple[Region, tuple[int, ...]], deque[Unit]] = defaultdict(deque)
        anywhere: dict[tuple[int, ...], deque[Unit]] = defaultdict(deque)
        by_header: dict[int, list[Unit]] = defaultdict(list)
        bare = {key for unit in news if not unit.has_header for key in unit.words}
        for unit in olds:
            if self._is_copy and unit.has_header and len(unit.words) > 1 and unit.words[-1] in bare:
                by_header[unit.words[0]].append(unit)
            near[unit.region, unit.words].append(unit)
            anywhere[unit.words].append(unit)

        def first_free(units: deque[Unit] | None) -> Unit | None:
            while units and pairing.used[units[0].span.start]:
                units.popleft()
            return units[0] if units else None

        def in_place(new: Unit) -> Unit | None:
            old = by_start.get(new.region.pairs.get(worded(self._new.keys, new.span)[0], -1))
            return old if old and not pairing.used[old.span.start] else None

        def the_same(new: Unit) -> Unit | None:
            old = in_place(new)
            return old if not old or old.words == new.words else self._without_lost_parts(old, new)

        def moved_a_little(new: Unit) -> Unit | None:
            old = first_free(near.get((new.region, new.words)))
            is_sure = not self._is_last(new.region) or self._is_rare(new, anywhere)
            return old if old and (is_sure or self._old.is_foreign_header(old.span.start)) else None

        def moved(new: Unit) -> Unit | None:
            old = first_free(anywhere.get(new.words))
            if not old or not (
                self._is_rare(new, anywhere) or self._old.is_foreign_header(old.span.start)
            ):
                return None
            # Yesterday's message is trimmed from the top, and today's says the same.
            is_trimmed = self._old.is_top and not old.region.old.start and self._is_last(new.region)
            is_trimmed = is_trimmed and not self._old.is_foreign_header(old.span.start)
            is_trimmed = is_trimmed and pairing.used.find(1, 0, self._old.placed) >= 0
            return None if is_trimmed and is_lone and not self._is_copy else old

        def added_to(new: Unit) -> Unit | None:
            if (old := in_place(new)) and old.words == new.words[: len(old.words)]:
                return old
            sizes = range(min(len(new.words), 50), 0, -1) if self._is_copy else ()
            return next(
                filter(None, (first_free(anywhere.get(new.words[:n])) for n in sizes)), None
            )

        def split(new: Unit) -> Unit | None:
            """A copy may have the rest of a message further down, as a later part."""
            size = len(new.words)
            longer = (old for old in by_header[new.words[0]] if old.words[:size] == new.words)
            free = (old for old in longer if not pairing.used[old.span.start])
            return next((old for old in free if bare.issuperset(old.words[size:])), None)

        for find in (the_same, moved_a_little, moved, added_to, split):
            left, is_lone = [], sum(new.words in anywhere for new in news) == 1
            for new in news:
                if (old := find(new)) and not pairing.used[old.span.start]:
                    pairing.align(old.span, new.span)
                else:
                    left.append(new)
            news = left

    def _without_lost_parts(self, old: Unit, new: Unit) -> Unit | None:
        """The start of a message, if a stale save has lost its later parts and kept the rest."""
        keys, matched = self._old.keys, max(new.region.pairs.values())
        part = self._old.roles.find(RESUME, matched + 1, old.span.stop)
        if part < 0 or not self._is_last(new.region):
            return None
        kept = tuple(keys[a] for a in worded(keys, range(old.span.start, part)))
        rest = worded(self._new.keys, new.span)[len(kept) :]
        if new.words[: len(kept)] != kept or (
            rest and not likeness.is_anothers(self._old.line(part).text, self._new.line(rest[0]))
        ):
            return None
        return Unit(range(old.span.start, part), old.region, old.has_header, kept)

    def _is_last(self, region: Region) -> bool:
        return self._old.is_end and region.new.stop == len(self._new.keys)

    def _is_rare(self, new: Unit, old: dict[tuple[int, ...], deque[Unit]]) -> bool:
        if self._is_copy:
            return True
        first = worded(self._new.keys, new.span)[0]
        if new.words not in old or not old[new.words]:
            return False
        # Nobody moves a line that the file has lost, so there the same minute is not enough.
        room = self._pairing.room if old[new.words][0].span.start < self._old.placed else None
        if not (len(new.words) > 2 or regions.stands_out(self._new.line(first), room)):
            return False
        # A message that the file has had twice may well come a third time.
        return len(new.words) > 1 or self._pairing.is_unique(new.words[0])
