"""A chat's newest messages, at whichever end its writers put them."""

from __future__ import annotations

from functools import cmp_to_key
from itertools import chain, islice, pairwise

from tailroom.chat import messages, writes
from tailroom.chat.structure import BARE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.chat.messages import Message
    from tailroom.files.chatfile import ChatFile

_TOP = 32 << 10


def is_newest_first(chat: ChatFile, end: int) -> bool:
    if not chat.style.header:
        return False
    headers = (line.header for line in chat.lines(0, chat.line_start(min(end, _TOP))) if line.opens)
    pairs = pairwise(header.prefix for header in islice(headers, 8) if header)
    falls = [bool(writes.is_older(b, a)) - bool(writes.is_older(a, b)) for a, b in pairs]
    # On other machines, what is put at the top of a short log soon outnumbers it from below.
    return sum(falls) > 0 or [*filter(None, falls)][:2] == [1, 1]


def newest(chat: ChatFile, count: int, end: int) -> list[Message]:
    """Up to `count` messages before the line boundary `end`, oldest first."""
    if not count or not is_newest_first(chat, end):
        return _edits_in_place(chat, chat.last_messages(count, end), end)
    # tailroom itself appends, so the newest of such a log can be at both ends.
    hidden = _hidden(chat, end)
    last = appended_below(chat.last_messages(count + 1 + len(hidden), end))
    appended = [each for each in last if each.lines[0].start not in hidden]
    top = _first_entries(chat, count, appended[0].lines[0].start if appended else end, hidden)
    notes, *entries = _entries(top)
    unsigned, *below = _entries(appended)
    by_time = cmp_to_key(_compare)
    ordered = [*chain(*sorted(entries[::-1] + below, key=lambda entry: by_time(entry[0])))]
    at = ordered.index(below[0][0]) if below else len(ordered)
    # Above the first entry stand the title, and then what was put there since.
    return [*ordered[:at], *unsigned, *ordered[at:], *notes[1:]][-count:]


def _hidden(chat: ChatFile, end: int) -> set[int]:
    """The offsets of what has a later version or a twin below, and of the title's edits."""
    replaced, titles = set[int](), set[int]()
    for cut in (cut for cut in chat.cuts(0, end) if cut.replaces):
        if cut.role == BARE and (not cut.parent or cut.parent in titles):
            titles.add(cut.offset)
        else:
            replaced.add(cut.parent)
    return replaced | titles


def _entries(found: list[Message]) -> list[list[Message]]:
    """The unsigned text at the start, and then each message with the unsigned text below it."""
    entries: list[list[Message]] = [[]]
    for each in found:
        if each.lines[0].opens:
            entries.append([])
        entries[-1].append(each)
    return entries


def _edits_in_place(chat: ChatFile, found: list[Message], end: int) -> list[Message]:
    """An edit was appended, but belongs where the first version stood."""
    if not any(each.edited for each in found):
        return found
    first: dict[int, int] = {}
    for cut in chat.cuts(0, end):
        if cut.edited and cut.parent >= 0:
            first[cut.offset] = first.get(cut.parent, cut.parent)
    return sorted(found, key=lambda each: first.get(each.lines[0].start, each.lines[0].start))


def _first_entries(chat: ChatFile, count: int, end: int, hidden: set[int]) -> list[Message]:
    """Without those that start at the offsets `hidden`."""
    span = _TOP
    while True:
        stop = end if span >= end else chat.line_start(span)
        lines = (line for line in chat.lines(0, stop) if line.message not in hidden)
        found = _entries(messages.group(lines))
        if len(found) > count + 1 or stop == end:
            return [*chain(*found[: count + 1])]
        span *= 4


def appended_below(last: list[Message]) -> list[Message]:
    """Those below the oldest entry. An edit was appended, however old its time."""
    signed = [each for each in last if each.lines[0].opens and not each.edited]
    oldest = min(signed, key=cmp_to_key(_compare), default=None)
    return last[last.index(oldest) + 1 :] if oldest else last


def _compare(one: Message, other: Message) -> int:
    """Text without a time was appended, and so counts as the newest."""
    a, b = (each.header.prefix if each.header else "" for each in (one, other))
    return bool(writes.is_older(b, a)) - bool(writes.is_older(a, b))
