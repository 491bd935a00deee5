"""Comparing two versions of a chat as sequences of lines, as a patience diff does. No I/O."""

from __future__ import annotations

import re
from array import array
from collections import Counter

from xxhash import xxh3_64_intdigest, xxh32_intdigest

from tailroom.chat import grammar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Iterator

    # Where a stretch of equal lines starts in the old and in the new version, and its length.
    Match = tuple[int, int, int]

# What editors and markdown formatters add, drop or swap.
_MARKUP = b" \t\r\0*_\\`\"';,|#>"
# A list's mark, or a whole line that says nothing: a rule, a divider, a placeholder, git's marker.
_WORDLESS = (
    rb"\n(?=[-+*_=:|<> \t\d])[ \t]*+(?:(?:[-+]|\d{1,9}+[.)])(?=[ \t]++[^-\s])"
    rb"|(?:[-+*_=:| \t]++(?:\d{4}-\d\d-\d\d -++)?"
    rb"|[*_]\\?\[[Aa]waiting.*|[<|>]{7} .*)[ \t\r]*+(?=\n))"
)
# Past this many lines, a sample of them is enough to line the versions up.
_SAMPLE_FROM = 1 << 14
BLANK = xxh3_64_intdigest(b"")


def words(text: bytes) -> bytes:
    """Each line without its blanks and markup."""
    return without_filler(text).translate(None, _MARKUP)


def spaced_words(line: bytes) -> list[bytes]:
    """`words`, parted wherever a formatter might break the line."""
    return without_filler(line + b"\n").translate(None, _MARKUP.replace(b" ", b"")).split()


def without_filler(text: bytes) -> bytes:
    for mark, plain in ((grammar.BOM, b""), (b"```", b"~~~"), (b"<http", b"http")):
        if grammar.holds(text, mark):
            text = text.replace(mark, plain)
    return re.sub(_WORDLESS, b"\n", b"\n" + text)[1:]


def keys(text: bytes) -> array[int]:
    """A hash of each line's words."""
    return array("Q", [*map(xxh3_64_intdigest, words(text).split(b"\n"))])[:-1]


def sums(text: bytes) -> array[int]:
    """A short checksum of each line as it stands."""
    return array("I", [*map(xxh32_intdigest, text.split(b"\n"))])[:-1]


def exact_keys(text: bytes) -> list[int]:
    """A hash of each line without the blanks around it."""
    return list(map(xxh3_64_intdigest, map(bytes.strip, grammar.split(text))))


def exact_key(line: str) -> int:
    return exact_keys(line.encode() + b"\n")[0]


def has_words(line: bytes) -> bool:
    """False for blank lines, rules and the like, which formatters rewrite freely."""
    return words(line + b"\n") != b"\n"


def matches(old: array[int], new: array[int]) -> list[Match]:
    """The stretches that both have, in order."""
    found: list[Match] = []
    gaps = [(0, len(old), 0, len(new))]
    while gaps:
        a, a_end, b, b_end = gaps.pop()
        head = _common(old, new, a, b, min(a_end - a, b_end - b), 1)
        foot = _common(old, new, a_end, b_end, min(a_end - a, b_end - b) - head, -1)
        found += [(a, b, head), (a_end - foot, b_end - foot, foot)]
        a, a_end, b, b_end = a + head, a_end - foot, b + head, b_end - foot
        if a < a_end and b < b_end and (anchors := _anchors(old, new, a, a_end, b, b_end)):
            for i, j in anchors:
                # Most anchors lie in the stretch that the one before them began.
                if i >= a and j >= b:
                    size = _common(old, new, i, j, min(a_end - i, b_end - j), 1)
                    gaps.append((a, i, b, j))
                    found.append((i, j, size))
                    a, b = i + size, j + size
            gaps.append((a, a_end, b, b_end))
    return list(_joined(sorted(match for match in found if match[2])))


def _joined(found: list[Match]) -> Iterator[Match]:
    a = b = size = 0
    for i, j, more in found:
        if (i, j) != (a + size, b + size):
            if size:
                yield a, b, size
            a, b, size = i, j, 0
        size += more
    if size:
        yield a, b, size


def _common(old: array[int], new: array[int], a: int, b: int, limit: int, way: int) -> int:
    """How many keys agree from two places on, forwards or backwards. Compares whole slices."""
    done, step = 0, 1
    while step and done < limit:
        size = min(step, limit - done)
        shift = done if way > 0 else -done - size
        if old[a + shift : a + shift + size] == new[b + shift : b + shift + size]:
            done, step = done + size, min(2 * step, 1 << 16)
        else:
            step = size // 2
    return done


def _anchors(
    old: array[int], new: array[int], a: int, a_end: int, b: int, b_end: int
) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that are unique on both sides.

    Where none is unique, each line's nth repeat pairs with its nth on the other side.
    """
    is_large = max(a_end - a, b_end - b) > _SAMPLE_FROM
    for mask in (63, 0) if is_large else (0,):
        there = [(key, j) for j, key in enumerate(new[b:b_end], b) if not key & mask]
        wanted = {key for key, _ in there}
        here = [(key, i) for i, key in enumerate(old[a:a_end], a) if key in wanted]
        if pairs := _pairs(_unique(here), _unique(there)):
            return pairs
    return _pairs(_numbered(here), _numbered(there))


def _unique(places: list[tuple[int, int]]) -> Iterator[tuple[Hashable, int]]:
    counts = Counter([key for key, _ in places])
    return (place for place in places if counts[place[0]] == 1 and place[0] != BLANK)


def _numbered(places: list[tuple[int, int]]) -> Iterator[tuple[Hashable, int]]:
    counts: Counter[int] = Counter()
    for key, at in places:
        counts[key] += 1
        if key != BLANK:
            yield (key, counts[key]), at


def _pairs(
    old: Iterable[tuple[Hashable, int]], new: Iterable[tuple[Hashable, int]]
) -> list[tuple[int, int]]:
    """Patience sorting."""
    from bisect import bisect_left

    where = dict(new)
    pairs = [(i, where[key]) for key, i in old if key in where]
    tops: list[int] = []
    heights = []
    for _, j in pairs:
        heights.append(height := bisect_left(tops, j))
        tops[height : height + 1] = [j]
    chosen, wanted = [], len(tops) - 1
    for pair, height in zip(reversed(pairs), reversed(heights), strict=True):
        if height == wanted:
            chosen.append(pair)
            wanted -= 1
    return chosen[::-1]
