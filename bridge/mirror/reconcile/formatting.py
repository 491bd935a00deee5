"""Bringing the old version into the new one's format, so that only real changes differ. No I/O."""

from collections.abc import Iterator
from itertools import count, islice

from xxhash import xxh3_64_intdigest

from tailroom.bridge.mirror.reconcile import likeness, regions
from tailroom.bridge.mirror.reconcile.regions import Match, Region
from tailroom.bridge.mirror.reconcile.versions import SECTION, After, Before, next_words
from tailroom.chat import diff

# A save that restyles more lines than this is a formatter's.
_MAX_SIGN_CHECKS = 500
# The bytes of the longest line that is known again once it is wrapped.
_MAX_WRAPPED = 8 << 10


def matches(old: Before, new: After) -> tuple[list[Match], bool]:
    """Those of the diff, once `old` has the new format. Also whether that was another."""
    found = diff.matches(old.keys, new.keys)
    restyled, rewrapped = dict(_restyled(found, old, new)), list(_rewrapped(found, old, new))
    for a in filter(restyled.get, restyled):
        old.disguise(a)
    if rewrapped:
        old.reformat(rewrapped, new)
    if rewrapped or any(restyled.values()):
        found = diff.matches(old.keys, new.keys)
    return found, bool(rewrapped) or not all(restyled.values())


def unmask(old: Before, new: After, region: Region) -> list[int]:
    """A row of asterisks is a rule, and says nothing, unless it alone has replaced some text.

    Then such rows count as words in both versions. Returns the new ones.
    """
    was, now = (slice(each.start, each.stop) for each in region)
    if b"****" not in new.text(region.new) or not {*new.keys[now]} < {*old.keys[was], diff.BLANK}:
        return []
    blank = (b for b in region.new if new.keys[b] == diff.BLANK)
    rows = [b for b in blank if likeness.is_placeholder(new.line(b))]
    sums = {new.sums[b] for b in rows}
    earlier = [a for a in region.old if old.sums[a] in sums]
    if len(rows) <= len(earlier):
        return []
    for version, lines in ((old, earlier), (new, rows)):
        for at in lines:
            version.keys[at] = version.sums[at]
    return rows


def _restyled(matches: list[Match], old: Before, new: After) -> Iterator[tuple[int, bool]]:
    """Old lines that match only without blanks and markup, and whether each says something else.

    The diff is blind to `a > b` made into `a | b`.
    """
    changed = (
        (i, j)
        for a, b, size in matches
        if old.sums[a : a + size] != new.sums[b : b + size]
        for i, j in zip(range(a, a + size), count(b))
        if old.sums[i] != new.sums[j] and new.keys[j] != diff.BLANK
    )
    for a, b in islice(changed, _MAX_SIGN_CHECKS):
        before, after = old.line(a).text + b"\n", new.text(range(b, b + 1))
        is_readable = diff.words(before) == diff.words(after)
        yield a, is_readable and not likeness.has_same_words(before, after)


def _rewrapped(matches: list[Match], old: Before, new: After) -> Iterator[Region]:
    """The lines at both ends of each difference that have the same words, broken otherwise."""
    for was, now in regions.between(matches, old, new):
        was = range(was.start, min(was.stop, old.placed))
        top = list(_agreeing(was, now, old, new))
        if top:
            was, now = range(top[-1].old.stop, was.stop), range(top[-1].new.stop, now.stop)
        yield from top
        yield from reversed(list(_agreeing(was[::-1], now[::-1], old, new)))


def _agreeing(was: range, now: range, old: Before, new: After) -> Iterator[Region]:
    """The groups of lines that say the same, from one end of both on."""
    while (was := _from_words(was, old)) and (now := _from_words(now, new)):
        if not (sizes := _reflowed(was, now, old, new)):
            if not likeness.has_same_words(old.line(was[0]).text + b"\n", new.line(now[0]) + b"\n"):
                return
            sizes = 1, 1
        yield Region(was[: sizes[0]][:: was.step], now[: sizes[1]][:: now.step])
        was, now = was[sizes[0] :], now[sizes[1] :]


def _reflowed(was: range, now: range, old: Before, new: After) -> tuple[int, int] | None:
    """After how many lines both end one with the same word.

    It goes by keys, since the room has no text for a marker or an erased line.
    """
    rest, said, waited = was, b"", 0
    for passed, b in enumerate(now, 1):
        words = diff.spaced_words(new.line(b))[:: now.step]
        for left, word in zip(reversed(range(len(words))), words, strict=True):
            said = said + word if now.step > 0 else word + said
            if xxh3_64_intdigest(said) != old.keys[rest[0]]:
                continue
            if not left:
                return len(was) - len(rest) + 1, passed
            if not (rest := _from_words(rest[1:], old)):
                return None
            said, waited = b"", passed
        if passed - waited > SECTION or len(said) > _MAX_WRAPPED:
            break
    return None


def _from_words(span: range, version: Before | After) -> range:
    return span[abs(next_words(version.keys, span) - span.start) :]
