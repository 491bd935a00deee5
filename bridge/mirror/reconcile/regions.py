"""From a diff of lines to the regions, in whole messages, in which two versions differ. No I/O."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import chain, pairwise

from tailroom.bridge.mirror.reconcile import likeness
from tailroom.bridge.mirror.reconcile.versions import REACH, After, Before, has_words, worded
from tailroom.chat import diff, grammar, times
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import HEADER, STARTS

# Where a stretch of equal lines starts in the old and in the new version, and its length.
Match = tuple[int, int, int]

# How many lines are taken for a message that has no start or end nearby.
SECTION = 200
# The bytes and the words up to which a line might well be written twice.
SHORT, _FEW_WORDS = 40, 6
# This many equal lines in a row are no coincidence, whatever they say.
MANY = 20
_HEADING = re.compile(rb"#{1,6} ")


@dataclass(eq=False)
class Region:
    old: range
    new: range
    # The old line that each new one matched, if any.
    pairs: dict[int, int] = field(default_factory=dict)


def stands_out(line: bytes, room: Grammar | None) -> bool:
    """Whether nobody is likely to write this line again. With `room`, a header's time counts."""
    head = room and room.match(line)
    return (
        len(line) > SHORT
        or len(line.split()) > _FEW_WORDS
        or bool(head and times.stamp(grammar.prefix(head)))
    )


def is_heading(line: bytes) -> bool:
    return _HEADING.match(line) is not None


def slide(matches: list[Match], old: Before, new: After) -> list[Match]:
    """Moves each insertion to the start of a write, or else of a section or a paragraph, where
    the lines allow both."""
    keys, moved = new.keys, matches[:1]
    for a, b, size in matches[1:]:
        above_a, above_b, above = moved[-1]
        for _ in range(min(size, SECTION)) if a == above_a + above else ():
            if keys[above_b + above] != keys[b]:
                break
            a, b, size, above = a + 1, b + 1, size - 1, above + 1
        # Of two places for the same lines, a stale save has kept the earlier.
        by, end = min(size, old.placed - a), above_a + above
        is_gap = b == above_b + above and 0 < by <= SECTION
        if is_gap and old.keys[end : end + by] == old.keys[a : a + by]:
            a, b, size, above = a + by, b + by, size - by, above + by
        start, steps = above_b + above, []
        for by in range(min(above, SECTION) + 1) if a == above_a + above else ():
            if by and keys[start - by] != keys[b - by]:
                break
            if keys[start - by] != diff.BLANK:
                steps.append(by)
        writes = (by for by in steps if a - by == len(old.roles) or old.roles[a - by] in STARTS)
        paragraphs = (by for by in steps if start == by or keys[start - by - 1] == diff.BLANK)
        headings = (by for by in steps if is_heading(new.line(start - by)))
        by = next(chain(writes, headings, paragraphs), 0)
        moved[-1] = (above_a, above_b, above - by)
        moved.append((a - by, b - by, size + by))
    return [match for match in moved if match[2]]


def without_coincidences(
    matches: list[Match], old: Before, new: After, room: Grammar
) -> list[Match]:
    """Near the end, a common line such as `ok` may be a new one and not its lost twin.

    In doubt it is taken for new, since twice is better than never.
    """
    found = []
    for a, b, size in matches:
        # What was appended after a save is judged apart from the save.
        first = old.placed - a if a < old.placed < a + size else 0
        found += [(a, b, first), (a + first, b + first, size - first)][not first :]
    for index in reversed(range(len(found))):
        above = found[index - 1] if index else (0, 0, 0)
        if _is_distinct(found[index], above, old, new, room):
            break
        if not _follows_on(found[index], above, old, new, room):
            del found[index:]
    if found and (last := _doubtful_ending(found[-1], old, new, room)) is not None:
        found[-1] = (*found[-1][:2], last)
    return [match for match in found if match[2]]


def _surroundings(match: Match, above: Match, old: Before, new: After) -> tuple[bool, bool, bool]:
    """Whether lines were removed above it, whether any were added there, and whether it is last."""
    a, b, size = match
    end = next(each for each in (old.placed, old.held, len(old.keys)) if each > a)
    return (
        has_words(old.keys, range(above[0] + above[2], a)),
        has_words(new.keys, range(above[1] + above[2], b)),
        not has_words(old.keys, range(a + size, end)),
    )


def _follows_on(match: Match, above: Match, old: Before, new: After, room: Grammar) -> bool:
    """Whether its place makes it as sure as the match above."""
    a, _, size = match
    removed, added, finishes = _surroundings(match, above, old, new)
    if not (lines := worded(old.keys, range(a, a + size))) or old.is_unseen(lines[0]):
        return False
    if not removed:
        # What is appended to a file that has lost lines may go on with them, or be new.
        if a == old.placed:
            return finishes and not (added and a < old.held)
        return finishes or not added
    if old.placed <= a < old.held:
        return False  # It was lost with those above it, and is not back without them.
    if added and _is_edit(above, match, old, new, room):
        return True
    # A stale save has a write whole or not at all.
    is_inside = old.start_of(a) < above[0] + above[2]
    return finishes and not added and (len(lines) > 1 or old.roles[lines[0]] == HEADER or is_inside)


def _is_distinct(match: Match, above: Match, old: Before, new: After, room: Grammar) -> bool:
    """Whether nobody would have typed its lines anew."""
    a, b, size = match
    lines = worded(old.keys, range(a, a + min(size, 10 * MANY)))
    is_ours = old.is_placing and a >= old.placed
    if not lines or len(lines) >= MANY or is_ours or any(map(old.is_foreign_header, lines)):
        return bool(lines)
    removed, added, finishes = _surroundings(match, above, old, new)
    rare = [index for index in lines if old.keys.count(old.keys[index]) == 1]
    is_in_place = (finishes or not removed) if lines[1:] else not (removed or added)
    if len(rare) > 1 or (rare and is_in_place and not old.is_unseen(rare[0])):
        return True
    # With lost lines on both sides of it, the same minute is not enough.
    is_island = removed and added and not finishes
    return bool(rare) and stands_out(new.line(b + rare[0] - a), None if is_island else room)


def _is_edit(above: Match, below: Match, old: Before, new: After, room: Grammar) -> bool:
    before, after = (range(above[side] + above[2], below[side]) for side in (0, 1))
    if len(before) > MANY or len(after) > MANY:
        return False
    text = b"\n".join(line.text for line in old.written(before))
    headers = (room.match(each) for each in (text.partition(b"\n")[0], new.line(after.start)))
    is_same_message = len({head and head[0] for head in headers}) == 1
    other = new.text(after)
    # A stale save loses whole writes, and the line below was written before this one.
    is_put_in = old.line(below[0]).row < old.line(before.start).row
    is_alike = is_put_in and likeness.has_same_ends(text, other)
    return is_same_message and (is_alike or likeness.is_alike(text, other, is_last=False))


def _doubtful_ending(match: Match, old: Before, new: After, room: Grammar) -> int | None:
    """Where a stale save ends in `[A] ack`, that may be its own. Returns the line's place."""
    a, b, size = match
    last = next((i for i in reversed(range(size)) if old.keys[a + i] != diff.BLANK), None)
    if last is None or not has_words(old.keys, range(a + size, old.held)):
        return None
    line = new.line(b + last)
    is_doubtful = room.match(line) and not (
        stands_out(line, room) or old.is_foreign_header(a + last)
    )
    is_last = not has_words(new.keys, range(b + size, len(new.keys)))
    # A line that came by a save is known to be in that editor.
    return last if is_doubtful and is_last and not old.line(a + last).run.found else None


def regions(matches: list[Match], old: Before, new: After) -> list[Region]:
    bounds = [(0, 0, 0), *matches, (len(old.keys), len(new.keys), 0)]
    starts = [a for a, _, _ in bounds]

    def in_new(index: int) -> int:
        a, b, size = bounds[bisect_right(starts, index) - 1]
        return b + min(index - a, size)

    found: list[Region] = []
    for (a, b, size), (a_end, b_end, _) in pairwise(bounds):
        a, b = a + size, b + size
        if not (has_words(old.keys, range(a, a_end)) or has_words(new.keys, range(b, b_end))):
            continue
        # A later part that stands directly below its message is edited with it.
        first = max(old.roles.rfind(role, max(0, a - REACH), a) for role in b"HS")
        first = max(0, a - SECTION) if first < 0 else first
        ends = [at for role in b"HS" if (at := old.roles.find(role, a_end, a_end + REACH)) >= 0]
        stop = min(ends, default=min(len(old.keys), a_end + SECTION))
        new_first, new_stop = min(b, in_new(first)) if first else 0, max(b_end, in_new(stop))
        if found and (first < found[-1].old.stop or new_first < found[-1].new.stop):
            last = found.pop()
            first, new_first = last.old.start, last.new.start
            stop, new_stop = max(stop, last.old.stop), max(new_stop, last.new.stop)
        found.append(Region(range(first, stop), range(new_first, new_stop)))
    for region in found:
        at = max(0, bisect_right(starts, region.old.start) - 1)
        while at < len(bounds) and bounds[at][0] < region.old.stop:
            a, b, size = bounds[at]
            inside = range(max(a, region.old.start), min(a + size, region.old.stop))
            region.pairs.update(zip(range(inside.start + b - a, b + size), inside, strict=False))
            at += 1
    return found
