"""Pairing the lines that left one place and turned up in another. No I/O."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import islice

from tailroom.bridge.mirror.reconcile.costs import FOREIGN, TEAR, TIMED, Costs
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.regions import Region
from tailroom.bridge.mirror.reconcile.versions import MANY, following, worded
from tailroom.chat.diff import BLANK
from tailroom.chat.entries import ENTRY
from tailroom.chat.structure import HEADER, OUTSIDE, STARTS


class Moves:
    """With `is_whole`, only whole messages and entries."""

    def __init__(self, pairing: Pairing, costs: Costs, is_whole: bool) -> None:
        self._pairing, self._costs, self._is_whole = pairing, costs, is_whole
        self._old, self._new = old, new = pairing.old, pairing.new
        lines = (b for each in pairing.open_stretches() for b in worded(new.keys, each))
        self._lines = [b for b in lines if pairing.roles[b] != OUTSIDE]
        self._come = Counter(new.keys[b] for b in self._lines)
        left = pairing.unused(range(len(old.keys))) if self._lines else []
        self._left = [a for each in left for a in each if old.keys[a] in self._come]
        self._gone = Counter(old.keys[a] for a in self._left)
        # With nothing new and nothing gone, it was no stale save and no trim. A single text
        # could still be either.
        self._is_reordered = (
            len(self._come) > 1
            and self._come == self._gone
            and all(self._turns_up(a) for each in left for a in each)
            and (old.is_bare(self._left[0]) or old.end_of(self._left[0]) <= self._left[-1])
        )
        # From the first old line that was kept to the last, and the last new one.
        self._kept = range(pairing.used.find(1), pairing.used.rfind(1, 0, old.placed) + 1)
        self._end = pairing.settled.rfind(1)

    def keep(self) -> None:
        pairing = self._pairing
        places: dict[int, deque[int]] = defaultdict(deque)
        for a in filter(self._may_lead, self._left):
            places[self._old.keys[a]].append(a)
        for b in self._lines:
            found = places.get(self._new.keys[b], deque())
            while found and pairing.used[found[0]]:
                found.popleft()
            free = (a for a in islice(found, MANY) if not (pairing.used[a] or pairing.settled[b]))
            moves = {move: self._saving(move) for move in (self._around(a, b) for a in free)}
            if moves and moves[best := max(moves, key=moves.__getitem__)] > 0:
                pairing.align(best.old, best.new)

    def _may_lead(self, a: int) -> bool:
        """Among many, a label such as `Done:` is tried only beside a line that tells more."""
        if self._is_whole or len(self._left) <= MANY:
            return not (self._is_whole and self._costs.is_inside(a))
        beside = (next(following(self._old.keys, a, way), a) for way in (-1, 1))
        return not self._old.is_repeated(a) or any(self._pairing.used[each] for each in beside)

    def _turns_up(self, a: int) -> bool:
        key = self._old.keys[a]
        return key in self._come or key == BLANK or self._old.roles[a] == OUTSIDE

    def _around(self, a: int, b: int) -> Region:
        """The open lines that agree with those two, within one write."""
        old, new, pairing = self._old, self._new, self._pairing
        write = range(max(0, old.start_of(a)), old.end_of(a))
        ends = [(a, b), (a, b)]
        for side, way in enumerate((-1, 1)):
            for i, j in zip(following(old.keys, a, way), following(new.keys, b, way), strict=False):
                is_open = i in write and not (pairing.used[i] or pairing.settled[j])
                if not is_open or old.keys[i] != new.keys[j]:
                    break
                ends[side] = i, j
        return Region(*(range(first, last + 1) for first, last in zip(*ends, strict=True)))

    def _saving(self, move: Region) -> float:
        """Over writing the lines anew."""
        pairing, old, (was, now) = self._pairing, self._old, move
        below = next(following(old.keys, was[-1], 1), len(old.keys))
        if self._is_whole and any(map(self._costs.is_inside, (was.start, below))):
            return 0
        saving, role = self._costs.retyping(was, now), old.roles[was.start]
        is_rest = role not in STARTS and pairing.used[max(0, old.start_of(was.start))]
        if not (pairing.is_copy or self._is_reordered or is_rest) and saving < self._doubt(move):
            return 0
        if role == HEADER:
            return saving * all(map(self._turns_up, range(was.stop, old.end_of(was.start))))
        is_loose = old.is_bare(was.start) or (is_rest and not pairing.is_copy)
        if not is_loose and pairing.is_under_new(now.start):
            return 0  # A new message crosses whole, whatever it repeats.
        if self._is_reordered:
            return saving
        return saving + self._edge(was[0], now[0], -1) + self._edge(was[-1], now[-1], 1)

    def _doubt(self, move: Region) -> float:
        """The newest lines may have been lost and the first trimmed, and the same written anew."""
        old = self._old
        is_newest = old.is_end and move.old.start >= self._kept.stop
        is_first = old.is_top and move.old.start < self._kept.start
        if (is_newest or is_first) and old.is_end and move.new.start > self._end:
            return FOREIGN
        return (TIMED if move.old.start < old.placed else 2 * TIMED) if is_newest else 0

    def _edge(self, a: int, b: int, way: int) -> float:
        """It counts for a move if the same line is beside it, and against if it tears an entry."""
        pairing, old, new = self._pairing, self._old, self._new
        beside = next(following(new.keys, b, way), None)
        source = old.placed if beside is None else pairing.source[beside]
        if source == next(following(old.keys, a, way), old.placed):
            return TEAR
        left = _rest(a, following(old.keys, a, way), self._costs.is_inside, pairing.used)
        come = _rest(b, following(new.keys, b, way), self._is_inside_new, pairing.settled)
        is_new = (new.keys[j] not in self._gone and pairing.roles[j] != OUTSIDE for j in come)
        # In a copy, nothing shows where one write ends and the next begins.
        tears_new = not (pairing.is_copy and self._is_whole) and any(is_new)
        return -TEAR * (tears_new + (not all(map(self._turns_up, left))))

    def _is_inside_new(self, b: int) -> bool:
        opens = self._pairing.roles[b] in (HEADER, OUTSIDE)
        return not (opens or ENTRY.match(self._new.line(b)))


def _rest(
    at: int, lines: Iterator[int], is_inside: Callable[[int], bool], paired: bytearray
) -> Iterator[int]:
    """Of the lines beside one, those that are open and in the same entry."""
    for line in islice(lines, MANY):
        if paired[line] or not is_inside(max(at, line)):
            return
        yield (at := line)
