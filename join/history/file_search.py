"""Searching a chat file from its end, parsing only the messages that may match."""

from collections.abc import Iterable, Iterator
from itertools import islice

from tailroom.chat import grammar, messages
from tailroom.chat.messages import Line, Message
from tailroom.chat.search import Query
from tailroom.chat.structure import RESUME
from tailroom.files.chatfile import ChatFile

_BLOCK = 64 << 10


def search(file: ChatFile, query: Query, limit: int) -> tuple[list[Message], bool]:
    """The last `limit` matches, oldest first, and whether there are earlier ones."""
    found = list(islice(newest_first(file, query), limit + 1))
    return found[:limit][::-1], len(found) > limit


def newest_first(file: ChatFile, query: Query) -> Iterator[Message]:
    end = file.size
    # What later blocks say of messages further up: the parts that resume them, and their edits.
    later: list[Line] = []
    replaced: set[int] = set()
    while end:
        start = _block_start(file, end)
        replaced.update(cut.parent for cut in file.cuts(start, end) if cut.replaces)
        lines = [*_worth_parsing(file, start, end, query, later), *later]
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
    file: ChatFile, start: int, end: int, query: Query, later: list[Line]
) -> Iterable[Line]:
    room, block = file.style.grammar, b"".join(file.blocks(start, end))
    cuts = file.cuts(start, end)
    if later or any(cut.role == RESUME and cut.parent < start for cut in cuts):
        return file.lines(start, end, start)
    # Text alone tells the messages, unless a write was observed or a bridge marked one.
    if cuts or grammar.may_hold_added(block):
        is_worth = query.may_match(block, [cut.author for cut in cuts])
        return file.lines(start, end, start) if is_worth else ()
    spans = query.candidates(block, room)
    if spans and len(spans[0]) == len(block):
        return file.lines(start, end, start)
    texts = ((block[each.start : each.stop].rstrip(b"\n") + b"\n", each.start) for each in spans)
    return (line for text, at in texts for line in messages.parse(text, room, start + at))


def _parts(message: Message) -> Iterable[Message]:
    """Text under no header can be a whole file, so each of its lines counts as a message."""
    return [message] if message.header else map(messages.Message, reversed(message.lines))
