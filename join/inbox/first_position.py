"""Where a reader without a cursor begins."""

from __future__ import annotations

from tailroom import names
from tailroom.chat import grammar, passages
from tailroom.chat.passages import LONG, cost
from tailroom.join.inbox.newest import appended_below, is_newest_first

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.files.chatfile import ChatFile

_BLOCK = 256 << 10
_APPENDED, _WRITES = 50, 8
# About what a long message costs, as a preview.
_PREVIEW = 2_500


def passed(
    chat: ChatFile, name: str, budget: int, end: int, joined: int | None = None
) -> tuple[range, int]:
    """The bytes that count as read, and how many lines of them the name is told that it missed.

    It misses nothing after the offset `joined`.
    """
    history_end = end if joined is None else joined
    if is_newest_first(chat, end):
        start, is_own = _newest_on_top(chat, name, budget, end)
        stop = max(start, _appended_since(chat, name, end)) if start else 0
        stop = stop if is_own else min(stop, max(start, history_end))
        return range(start, stop), 0 if is_own else chat.count_lines(start, stop or end)
    if (own := _own_last_message(chat, name, end)) is not None:
        return range(_notice_above(chat, name, own)), 0
    start = min(_newest_batch(chat, budget, end), history_end)
    return range(start), chat.count_lines(0, start)


def _appended_since(chat: ChatFile, name: str, end: int) -> int:
    """Where the messages begin that were appended below the log, after the name's own."""
    for message in reversed(appended_below(chat.last_messages(_APPENDED, end))):
        if names.fold(message.author or "") == names.fold(name):
            break
        end = message.lines[0].start
    return end


def _newest_on_top(chat: ChatFile, name: str, budget: int, end: int) -> tuple[int, bool]:
    """Where the unread entries end: below the name's own newest, or else with the first batch."""
    fits, is_own = 0, False
    for line in chat.lines(0, end):
        if line.opens:
            if is_own or line.start > max(_BLOCK, fits * 2):
                return (line.start, True) if is_own else (fits or line.start, False)
            is_own = names.fold(line.author or "") == names.fold(name)
            fits = line.start if budget >= 0 else fits
        budget -= cost(line.text)
    return (end, True) if is_own or budget >= 0 else (fits, False)


def _own_last_message(chat: ChatFile, name: str, end: int) -> int | None:
    folded = names.fold(name)
    spellings = [names.stem(folded).encode(), *([b"[op]"] if folded == names.OWNER else [])]
    while end > 0:
        start = chat.line_start(max(0, end - _BLOCK))
        block = chat.read(start, min(end, start + grammar.MAX_LINE)).replace(b"\0", b"")
        lower = block.lower()
        # Only blocks that have the name in something like a header are worth parsing.
        if any(each in lower for each in spellings) and folded in map(
            names.fold,
            grammar.authors(chat.style.grammar.match_all(grammar.split(block + b"\n"), block)),
        ):
            own = [
                line.start
                for line in chat.lines(start, end)
                if line.opens and line.header and names.fold(line.header.author) == folded
            ]
            if own:
                return own[-1]
        end = start
    return None


def _notice_above(chat: ChatFile, name: str, own: int) -> int:
    """Or else `own`. A writer does not look for a bridge's notice between two of its writes."""
    for message in reversed(chat.last_messages(_WRITES, own)):
        if message.author == names.NOTICE_AUTHOR:
            own = message.lines[0].start
        elif names.fold(message.author or "") != names.fold(name):
            break
    return own


def _newest_batch(chat: ChatFile, budget: int, end: int) -> int:
    """The offset of the oldest message from which all the rest fits the budget."""
    span, begin = 4 * budget + 1, None
    # A long message takes little of the budget, so the span may not be enough.
    while end:
        start = chat.message_start(max(0, end - span))
        for lines in reversed(list(passages.by_writer(chat.lines(start, end, start)))):
            costs = [cost(line.text) for line in lines]
            if lines[-1].header and sum(costs) > LONG:
                lines, costs = lines[:1], [_PREVIEW]
            for line, size in zip(reversed(lines), reversed(costs), strict=True):
                budget -= size
                if budget < 0 and begin is not None:
                    return begin
                if line.opens or not line.header:
                    begin = line.start
        if budget < 0 and start:
            return start if begin is None else begin
        end = start
    return 0
