"""The cheapest way from a region's old lines to its new ones, in order. No I/O."""

from bisect import bisect_right
from collections import defaultdict
from operator import attrgetter
from typing import NamedTuple

from tailroom.bridge.mirror.reconcile.candidates import Candidates
from tailroom.bridge.mirror.reconcile.costs import Costs
from tailroom.bridge.mirror.reconcile.pairing import Pair, Pairing
from tailroom.bridge.mirror.reconcile.regions import Region
from tailroom.bridge.mirror.reconcile.versions import next_words, worded

# How many ways are followed from one new line to the next.
_BEAM = 6
_END, _COST = attrgetter("a"), attrgetter("cost")


class _Way(NamedTuple):
    """Pairs from the region's start, by the last of them."""

    pair: Pair
    cost: float
    above: "_Way | None"
    # The next lines that say something.
    a: int
    b: int


class _Stairs(list[_Way]):
    """Each way ends further down in the old version than the one before, and is cheaper."""

    def add(self, way: _Way) -> None:
        start = stop = bisect_right(self, way.a, key=_END)
        if not start or way.cost < self[start - 1].cost:
            while stop < len(self) and self[stop].cost >= way.cost:
                stop += 1
            self[start:stop] = [way]

    def above(self, a: int) -> list[_Way]:
        """The cheapest that ends above that old line, if any does."""
        index = bisect_right(self, a, key=_END)
        return self[index - 1 : index]


def cheapest(pairing: Pairing, region: Region, candidates: Candidates, costs: Costs) -> list[Pair]:
    old, new = pairing.old, pairing.new

    def way(pair: Pair, cost: float, above: _Way | None) -> _Way:
        a = next_words(old.keys, range(pair.old.stop, region.old.stop))
        b = next_words(new.keys, range(pair.new.stop, region.new.stop))
        return _Way(pair, cost, above, a, b)

    def total(last: _Way) -> float:
        added = range(last.b, region.new.stop)
        if old.is_end and region.new.stop == len(new.keys):
            return last.cost + costs.ending(last.pair.old, last.a, added)
        return last.cost + costs.change(range(last.a, region.old.stop), added)

    best = way(Pair(region.old[:0], region.new[:0], 0, True), 0, None)
    least, ending_at = total(best), defaultdict(list, {best.b: [best]})
    # Of the ways that end above the present new line: all, those that end with an entry, and the
    # cheapest for each old line.
    start, ways, whole, by_end = best, _Stairs(), _Stairs(), dict[int, _Way]()
    for b in worded(new.keys, region.new):
        adjacent = sorted(ending_at.pop(b, []), key=_COST)[:_BEAM]
        for each in adjacent:
            ways.add(each)
            if not costs.is_inside(each.a):
                whole.add(each)
            if each.cost <= by_end.get(each.a, each).cost:
                by_end[each.a] = each
        for pair in candidates.at(b, region, ways[-1].a, [each.a for each in adjacent]):
            a = pair.old.start
            options = [*ways.above(a), *whole.above(a), by_end.get(a, start), start]
            options += [each for each in adjacent if each.a == a]
            options += [each for each in adjacent if each.a < a][:1]
            prices = [e.cost + costs.change(range(e.a, a), range(e.b, b)) for e in options]
            found = way(pair, min(prices) + pair.cost, options[prices.index(min(prices))])
            ending_at[found.b].append(found)
            if (cost := total(found)) < least:
                best, least = found, cost
    pairs = []
    while best.above:
        pairs.append(best.pair)
        best = best.above
    return pairs[::-1]
