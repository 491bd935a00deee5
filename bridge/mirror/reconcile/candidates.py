"""What each new line may be: the start of an old message, or an old line under no header, as it
was or changed. No I/O."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter

from tailroom.bridge.mirror.reconcile.costs import Costs
from tailroom.bridge.mirror.reconcile.edit_costs import EDIT, EditCosts
from tailroom.bridge.mirror.reconcile.likeness import Likeness, is_placeholder
from tailroom.bridge.mirror.reconcile.pairing import Pair, Pairing
from tailroom.bridge.mirror.reconcile.regions import Region
from tailroom.bridge.mirror.reconcile.versions import MANY, REACH, next_words, worded
from tailroom.chat import diff, grammar
from tailroom.chat.structure import HEADER, OUTSIDE
from tailroom.protocol import lineid

_UNIT = re.compile(rb"H[BC]{0,%d}|." % REACH)
# How many old texts one new line is compared with, and how many such comparisons are made in all.
_TRIES, _BUDGET = 32, 10_000
# Under these, old texts are listed for when there is no header to go by.
_BARE, _ERASED, _SIGNED = b"bare", b"erased", b"signed"

# The keys of the lines that say something.
_Words = tuple[int, ...]


class Candidates:
    def __init__(
        self, pairing: Pairing, regions: list[Region], costs: Costs, edits: EditCosts
    ) -> None:
        self._pairing, self._costs, self._edit_costs = pairing, costs, edits
        self._old, self._new = old, new = pairing.old, pairing.new
        lines = [worded(new.keys, region.new) for region in regions]
        present = {new.keys[b] for each in lines for b in each}
        self._units: dict[_Words, list[range]] = defaultdict(list)
        sizes: dict[int, set[int]] = defaultdict(set)
        for region in regions:
            for found in _UNIT.finditer(old.roles, region.old.start, region.old.stop):
                if (key := old.keys[found.start()]) in present:
                    unit = range(*found.span())
                    words = tuple(old.keys[a] for a in worded(old.keys, unit))
                    self._units[words].append(unit)
                    sizes[key].add(len(words))
        self._same: dict[int, list[tuple[_Words, range]]] = defaultdict(list)
        for each in lines:
            keys = [new.keys[b] for b in each]
            for at, b in enumerate(each):
                for size in sorted(sizes.get(keys[at], ()), reverse=True):
                    words = tuple(keys[at : at + size])
                    if len(words) == size and words in self._units:
                        self._same[b].append((words, range(b, each[at + size - 1] + 1)))
        self._last_same = max([pairing.settled.rfind(1), *self._same])
        self._counts = Counter(words for found in self._same.values() for words, _ in found)
        # A text can have been edited only if there is now less of it, or more of the new one.
        self._changed = {b for each in lines for b in each} - {
            b
            for found in self._same.values()
            for words, span in found
            if self._counts[words] <= len(self._units[words])
            for b in span
        }

    def at(self, b: int, region: Region, best: int, adjacent: list[int]) -> Iterator[Pair]:
        """Among many old texts, those are tried that are near `best`, or at `adjacent`."""
        likely = [best, min(region.old.stop, self._old.placed) - (region.new.stop - b), *adjacent]
        for words, span in self._same.get(b, ()):
            for unit in _chosen(self._units[words], region, best, likely, _TRIES // 4):
                yield Pair(unit, span, -self._costs.retyping(unit, span), True)
            if self._counts[words] <= len(self._units[words]):
                break  # A message is not another one that it opens like.
        yield from self._edits(b, region, best, likely)

    def moved_edits(self) -> list[Pair]:
        """Of the lines that are still open, the sure ones, cheapest first.

        At either end, such a text is more likely the next entry of a log trimmed at the other.
        """
        settled = self._pairing.settled
        inside = Region(range(len(self._old.keys)), range(settled.find(1), settled.rfind(1)))
        lines = (b for b in self._changed if b in inside.new and not settled[b])
        found = (each for b in lines for each in self._edits(b, inside, 0, []))
        has_time = self._edit_costs.has_same_time
        sure = (e for e in found if e.cost < (0 if has_time(e.old, e.new) else EDIT[Likeness.SURE]))
        return sorted(sure, key=attrgetter("cost"))

    def _edits(self, b: int, region: Region, best: int, likely: list[int]) -> Iterator[Pair]:
        if b not in self._changed or self._pairing.roles[b] == OUTSIDE:
            return
        is_message = self._pairing.roles[b] == HEADER
        tries = min(_TRIES, _BUDGET // len(self._changed))
        line = self._new.line(b)
        groups = self._headers(line) if is_message else [_BARE]
        others = _SIGNED if not is_message and is_placeholder(line) else b""
        for group in (next(filter(self._missing.__contains__, groups), b""), _ERASED, others):
            for unit in _chosen(self._missing.get(group, []), region, best, likely, tries):
                span = self._message_at(b, unit, region) if is_message else range(b, b + 1)
                if (cost := self._edit_costs.of(unit, span, b > self._last_same)) is not None:
                    yield Pair(unit, span, cost, False)

    @cached_property
    def _missing(self) -> dict[bytes, list[range]]:
        """The old texts that may have been edited, by header, by author, and by first words."""
        old, present = self._old, bytearray(self._pairing.used)
        for words, units in self._units.items():
            for unit in units if self._counts[words] >= len(units) else ():
                present[unit.start : unit.stop] = b"\1" * len(unit)
        found: dict[bytes, list[range]] = defaultdict(list)
        # Of much that is gone, only the ends can have been edited.
        reach = 2 * (len(self._changed) + MANY)
        for gone in re.compile(b"\0+").finditer(present, 0, old.held):
            start, stop = gone.span()
            middle = min(start + reach, stop)
            for part in (range(start, middle), range(max(middle, stop - reach), stop)):
                for each in _UNIT.finditer(old.roles, part.start, stop) if part else ():
                    if (a := each.start()) not in part:
                        break
                    for group in self._groups(a) if old.keys[a] != diff.BLANK else ():
                        found[group].append(range(*each.span()))
        return found

    def _groups(self, a: int) -> list[bytes]:
        is_message, line = self._old.roles[a] == HEADER, self._old.line(a)
        if not line.row or not (is_message or self._old.is_bare(a)):
            return []
        if lineid.is_tombstone(line.text):
            return [_ERASED]
        return [*self._headers(line.text), _SIGNED] if is_message else [_BARE]

    def _headers(self, line: bytes) -> list[bytes]:
        if not (head := self._pairing.head(line)):
            return []
        author = grammar.author(head).encode()
        return [diff.words(head[0] + b"\n"), b"@" + author, b"=" + line[len(head[0]) :].strip()]

    def _message_at(self, b: int, unit: range, region: Region) -> range:
        """It ends at the next header, or where the text that stood below the old one begins."""
        old, roles = self._old, self._pairing.roles
        span = range(*_UNIT.match(roles, b, region.new.stop).span())  # type: ignore[union-attr]
        below = next_words(old.keys, range(unit.stop, len(old.keys)))
        key = old.keys[below] if below < len(old.keys) else None
        ends = [at for at in span[1:] if self._new.keys[at] == key]
        inside = sum(old.keys[a] == key for a in unit[1:])
        return range(b, ends[inside]) if len(ends) > inside else span


def _chosen(
    units: list[range], region: Region, best: int, likely: list[int], tries: int
) -> list[range]:
    def index(a: int) -> int:
        return bisect_left(units, a, key=lambda unit: unit.start)

    inside = range(index(region.old.start), index(region.old.stop))
    if len(inside) <= tries:
        return units[inside.start : inside.stop]
    near = range(index(best) - tries // 4, index(best) + tries // 2)
    chosen = {*near, *map(index, likely[: tries + 1])}
    return [units[at] for at in sorted(chosen) if at in inside]
