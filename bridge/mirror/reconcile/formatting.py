"""Bringing the old version into the new one's format, so that only real changes differ. No I/O."""

from collections.abc import Iterator
from itertools import count, islice

from tailroom.bridge.mirror.reconcile import likeness, regions
from tailroom.bridge.mirror.reconcile.regions import Match, Region
from tailroom.bridge.mirror.reconcile.versions import MANY, After, Before
from tailroom.chat import diff

# A save that restyles more lines than this is a formatter's.
_MAX_SIGN_CHECKS = 500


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
    """Walks along the words of both, and yields what it has passed where both end a line."""
    lines = _words(was, old), _words(now, new)
    while was and now:
        passed: tuple[list[int], list[int]] = ([], [])
        ahead: list[str] = []
        side = 0
        while ahead or not passed[1]:
            if not (line := next(lines[side], None)):
                return
            size = min(len(ahead), len(line[1]))
            if ahead[:size] != line[1][:size]:
                return
            passed[side].append(line[0])
            side, ahead = (side, ahead[size:]) if ahead[size:] else (1 - side, line[1][size:])
        yield Region(*(range(min(each), max(each) + 1) for each in passed))


def _words(span: range, version: Before | After) -> Iterator[tuple[int, list[str]]]:
    """Of each line that has any, in the span's direction."""
    for at in range(0, len(span), MANY):
        part = span[at : at + MANY]
        lines = likeness.tokens(version.text(part[:: span.step]))[:: span.step]
        for i, each in zip(part, lines, strict=True):
            if each and version.keys[i] != diff.BLANK:
                yield i, each[:: span.step]
