"""Searching a chat file from its end, parsing only the messages that may match."""

from __future__ import annotations

from itertools import islice

from tailroom.chat import grammar, messages
from tailroom.chat.search import HEADER_LINE, has_open_fence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from tailroom.chat.messages import Line, Message
    from tailroom.chat.search import Query
    from tailroom.files.chatfile import ChatFile

_BLOCK = 64 << 10


def search(file: ChatFile, query: Query, limit: int) -> tuple[list[Message], bool]:
    """The last `limit` matches, oldest first, and whether there are earlier ones."""
    found = list(islice(_newest_first(file, query), limit + 1))
    return found[:limit][::-1], len(found) > limit


def _newest_first(file: ChatFile, query: Query) -> Iterator[Message]:
    end = file.size
    while end:
        start, block = _block_before(file, end)
        for message in _candidates(file, start, block, query):
            yield from (each for each in _parts(message) if query.matches(each.author, each.text))
        end = start


def _block_before(file: ChatFile, end: int) -> tuple[int, bytes]:
    """Whole messages up to `end`, and where they start. Endless freeform text is cut anywhere."""
    for span in (_BLOCK, grammar.MAX_LINE + _BLOCK):
        start = max(0, end - span)
        text = file.read(start, end)
        if not start:
            return 0, text
        before = file.read(max(0, start - grammar.MAX_QUOTE), start)
        for head in HEADER_LINE.finditer(text, 0, span // 2):
            if not _may_be_quoted(before, text, head.start()):
                return start + head.start(1), text[head.start(1) :]
    start = file.line_start(start)
    return start, file.read(start, end)


def _may_be_quoted(before: bytes, text: bytes, at: int) -> bool:
    """Whether the last fence shortly before `at` is alone in its message."""
    near = (before + text[:at])[-grammar.MAX_QUOTE :]
    fence = max(near.rfind(b"```"), near.rfind(b"~~~"))
    if fence < 0:
        return False
    opening = max(0, near.rfind(b"\n[", 0, fence), near.rfind(b"\n## ", 0, fence))
    return has_open_fence(near[opening:])


def _candidates(file: ChatFile, start: int, block: bytes, query: Query) -> Iterator[Message]:
    for span in reversed(query.candidates(block)):
        lines: Iterable[Line]
        if len(span) == len(block):
            lines = file.lines(start, start + len(block))
        else:
            text = block[span.start : span.stop].rstrip(b"\n") + b"\n"
            lines = messages.parse(text, start + span.start)
        yield from reversed(messages.group(lines))


def _parts(message: Message) -> Iterable[Message]:
    """Text under no header can be a whole file, so each of its lines counts as a message."""
    return [message] if message.header else map(messages.Message, reversed(message.lines))
