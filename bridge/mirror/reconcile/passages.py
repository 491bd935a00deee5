"""Which lines make one text: a message with its parts, or an entry under no header. No I/O."""

from bisect import bisect_right
from collections.abc import Iterable

from tailroom.bridge.mirror.reconcile.versions import MANY, SECTION, Before
from tailroom.chat import diff
from tailroom.chat.entries import ENTRY, HEADING
from tailroom.chat.structure import BODY, HEADER, OUTSIDE, RESUME, STARTS


def opens(old: Before, at: int) -> bool:
    """Whether a write or an entry starts at that line."""
    if at >= len(old.keys) or not at:
        return True
    if old.roles[at] in STARTS or old.roles[at] == OUTSIDE:
        return True
    return old.roles[at] == BODY and old.is_bare(at) and bool(ENTRY.match(old.line(at).text))


def around(old: Before, at: int) -> range:
    """The lines that an edit of that one replaces."""
    start, stop = old.start_of(at), old.end_of(at)
    while start > 0 and _resumes(old, start):
        start = old.start_of(start - 1)
    if start >= 0 and old.roles[start] == HEADER:
        while stop < old.held and _resumes(old, stop):
            stop = old.end_of(stop)
        return range(start, stop)
    near = range(max(old.start_of(at), at - SECTION, 0), min(stop, at + SECTION))
    texts = dict(zip(near, old.text(near).split(b"\n"), strict=False))

    def part(starts: Iterable[int]) -> range:
        bounds = [near.start, *(i for i in starts if i > near.start), near.stop]
        index = bisect_right(bounds, at)
        return range(bounds[index - 1], bounds[index])

    section = part(i for i in near if HEADING.match(texts[i]) and old.roles[i] == BODY)
    if len(section) < SECTION and HEADING.match(texts[section.start]):
        return section
    close = near[max(0, at - MANY - near.start) : at + MANY + 1 - near.start]
    entry = part(i for i in close if old.roles[i] == BODY and ENTRY.match(texts[i]))
    paragraph = part(i for i in close if old.keys[i - 1] == diff.BLANK != old.keys[i])
    return next((each for each in (entry, paragraph) if len(each) <= MANY), range(at, at + 1))


def _resumes(old: Before, at: int) -> bool:
    """Whether a later part of the message just above starts there."""
    if old.roles[at] != RESUME or (above := old.start_of(at - 1)) < 0:
        return False
    part, upper = old.line(at), old.line(above)
    roots = (old.ids_in(range(above, above + 1)), upper.run.parent or None)
    return part.run.parent in roots or part.row == upper.row
