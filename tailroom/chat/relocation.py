"""Finding the lines of cuts again, in a file whose offsets have changed. No I/O of its own."""

from __future__ import annotations

from collections import defaultdict
from copy import copy

from tailroom.chat import diff, grammar, structure
from tailroom.chat.structure import HEADER, OUTSIDE, Cut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tailroom.chat.grammar import Grammar

    Read = Callable[[int, int], bytes]
    Row = tuple[Cut, tuple[int, int, int]]

_STEP = 1 << 20


def keys_of(cut: Cut, read: Read) -> tuple[int, int, int]:
    """Of the cut's line, of the nearest line above it that is not blank, and of its parent."""
    parent = _key_at(read, cut.parent) if cut.parent >= 0 else 0
    for span in (1 << 10, grammar.MAX_LINE):
        keys = diff.keys(read(max(0, cut.offset - span), cut.offset))
        if len(above := [key for key in keys if key != diff.BLANK]) > 1 or span >= cut.offset:
            break
    return _key_at(read, cut.offset), above[-1] if above else 0, parent


def _key_at(read: Read, offset: int) -> int:
    line = read(offset, offset + 1024)
    line = line if b"\n" in line else read(offset, offset + grammar.MAX_LINE)
    return diff.keys(line.partition(b"\n")[0] + b"\n")[0]


def relocated(rows: list[Row], read: Read, end: int, room: Grammar) -> tuple[list[Row], list[Row]]:
    """The rows whose lines are in the file, at their new offsets, and those whose lines are not.

    A line is known by its own key and that of the line above. If one of the two was edited, the
    other is enough where it stands only once.
    """
    rows = [row for row in rows if row[0].role != OUTSIDE]
    wanted = {key for _, keys in rows for key in keys} - {diff.BLANK}
    by_pair: dict[tuple[int, int], list[int]] = defaultdict(list)
    by_own: dict[int, list[int]] = defaultdict(list)
    by_above: dict[int, list[int]] = defaultdict(list)
    for offset, own, above in _lines(read, end, wanted):
        by_pair[own, above].append(offset)
        if own != diff.BLANK:
            by_own[own].append(offset)
            by_above[above].append(offset)
    alike: dict[tuple[int, int], list[Row]] = defaultdict(list)
    for row in rows:
        alike[row[1][:2]].append(row)

    found: dict[int, Row] = {}
    gone = []
    for pair, twins in sorted(alike.items(), key=lambda each: each[0] not in by_pair):
        places = by_pair.get(pair, [])
        if not places and len(twins) == 1:
            near = [by_own[pair[0]], [] if twins[0][0].edited else by_above[pair[1]]]
            places = next((each for each in near if len(each) == 1), [])
            is_header = bool(places and room.match(read(places[0], places[0] + 400)))
            if places and (places[0] in found or is_header != (twins[0][0].role in b"HBC")):
                places = []
        # Where repeats can no longer be told apart, each is cut: no author beats a wrong one.
        for offset, (cut, keys) in zip(places, twins + twins[-1:] * len(places), strict=False):
            parent = max((at for at in by_own[keys[2]] if at < offset), default=-1)
            moved = copy(cut)
            moved.offset, moved.parent = offset, parent
            found[offset] = moved, keys if pair in by_pair else keys_of(moved, read)
        for cut, keys in twins[len(places) :]:
            if cut.role != HEADER or cut.edited:
                cut.offset = -1
                gone.append((cut, keys))
    return [found[offset] for offset in sorted(found)], gone


def _lines(read: Read, end: int, wanted: set[int]) -> Iterator[tuple[int, int, int]]:
    """The offset, key and key above of each line for which either key is wanted."""
    start = above = 0
    while start < end:
        text = read(start, min(end, start + _STEP))
        whole = text[: text.rfind(b"\n") + 1]
        keys = diff.keys(whole)
        if above in wanted or not above or not wanted.isdisjoint(keys):
            for offset, key in zip(structure.offsets(whole, start), keys, strict=False):
                if key in wanted or above in wanted or not above:
                    yield offset, key, above
                above = above if key == diff.BLANK else key
        else:
            above = next((key for key in reversed(keys) if key != diff.BLANK), above)
        start += len(whole or text) or end
