"""Searching a chat file from its end, parsing only the messages that may match."""

from __future__ import annotations

from itertools import islice

from tailroom.chat import grammar, messages
from tailroom.chat.structure import MAX_QUOTE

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
    # What later blocks say of messages further up: the parts that resume them, and their edits.
    later: list[Line] = []
    replaced: set[int] = set()
    while end:
        start = _block_start(file, end)
        replaced.update(cut.parent for cut in file.cuts(start, end) if cut.edited)
        lines = [*_worth_parsing(file, start, end, query, bool(later)), *later]
        later = [line for line in lines if line.message < start and line.part != line.message]
        found = messages.group(
            line for line in lines if line.message >= start or line.part == line.message
        )
        for message in reversed(found):
            if message.lines[0].message not in replaced:
                yield from (m for m in _parts(message) if query.matches(m.author, m.text))
        end = start


def _block_start(file: ChatFile, end: int) -> int:
    """A header some way before `end`. Endless freeform text is cut anywhere."""
    return file.message_start(end - _BLOCK) if end > _BLOCK else 0


def _worth_parsing(
    file: ChatFile, start: int, end: int, query: Query, is_resumed: bool
) -> Iterator[Line]:
    room, block = file.style.grammar, b"".join(file.blocks(start, end))
    # Text alone tells the messages, unless a write was observed or a fence may reach in.
    is_plain = not (is_resumed or file.cuts(start, end) or grammar.may_hold_added(block))
    if not is_plain:
        yield from file.lines(start, end)
        return
    for span in query.candidates(block, room):
        if len(span) == len(block) or grammar.has_fence(
            file.read(max(0, start - MAX_QUOTE), start)
        ):
            yield from file.lines(start, end)
            return
        yield from messages.parse(
            block[span.start : span.stop].rstrip(b"\n") + b"\n", room, start + span.start
        )


def _parts(message: Message) -> Iterable[Message]:
    """Text under no header can be a whole file, so each of its lines counts as a message."""
    return [message] if message.header else map(messages.Message, reversed(message.lines))
