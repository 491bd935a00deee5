"""What two versions surely share, by a diff of their lines, and the regions between. No I/O."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tailroom.bridge.mirror.reconcile.likeness import stands_out
from tailroom.bridge.mirror.reconcile.versions import MANY, After, Before

# Where a stretch of equal lines starts in the old and in the new version, and its length.
Match = tuple[int, int, int]


class Region(NamedTuple):
    old: range
    new: range


def sure(matches: list[Match], old: Before, new: After) -> Iterator[Match]:
    """Of each match, the whole messages between the lines that are no coincidence."""
    for a, b, size in matches:
        lines = range(a, a + size)
        start = _first_sure(lines, b - a, old, new) if a or b else a
        is_last = lines.stop == old.placed and b + size == len(new.keys)
        last = lines[-1] if is_last else _first_sure(lines[::-1], b - a, old, new)
        if start not in lines or last not in lines:
            continue
        if not old.is_bare(start):
            start = old.start_of(start) if old.start_of(start) >= a else old.end_of(start)
        stop = last + 1
        if not old.is_bare(last):
            stop = old.end_of(last) if old.end_of(last) <= lines.stop else old.start_of(last)
        if start < stop:
            yield start, b + start - a, stop - start


def _first_sure(lines: range, shift: int, old: Before, new: After) -> int:
    telling = (
        a for a in lines[:MANY] if stands_out(new.line(a + shift)) and not old.is_repeated(a)
    )
    return next(telling, lines.start + MANY * lines.step)


def between(matches: list[Match], old: Before, new: After) -> list[Region]:
    bounds = pairwise([(0, 0, 0), *matches, (len(old.keys), len(new.keys), 0)])
    found = (
        Region(range(a + size, a_end), range(b + size, b_end))
        for (a, b, size), (a_end, b_end, _) in bounds
    )
    return [each for each in found if each.old or each.new]
