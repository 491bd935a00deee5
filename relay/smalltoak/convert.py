"""Rooms' logs as smalltoak's messages."""

import heapq
from collections.abc import AsyncIterator

from tailroom import smalltoak
from tailroom.relay.http.schemas import timestamp
from tailroom.relay.rooms import history
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.smalltoak.directory import first_id
from tailroom.relay.storage.base import Entry

Stream = AsyncIterator[smalltoak.WireMessage]


def converted(
    to: str, room: LiveRoom, entry: Entry, message: history.NumberedMessage
) -> smalltoak.WireMessage:
    facts = entry.meta.get("smalltoak", {})
    # A client knows its own post by its text.
    has_header = not facts.get("wrapped") if facts else smalltoak.is_flat_line(message)
    text = smalltoak.text_for(message, has_header, room.style.grammar)
    number = first_id(entry) + message.id - entry.first
    return smalltoak.WireMessage(
        facts.get("from") or message.author or message.seat,
        text,
        to or None,
        facts.get("priority"),
        facts.get("reply_to"),
        number,
        timestamp(first_id(entry) / 1e6),
    )


async def of_room(to: str, room: LiveRoom, last: int | None) -> Stream:
    """All its messages, or at least the `last`."""
    position, end = 0, room.log.head.seq
    if last is not None:
        position, has_more = end + 1, True
        while last > 0 and has_more:
            page = await history.before(room, position, last)
            last, has_more = last - len(page.messages), page.has_more
            position = page.messages[0].id if page.messages else position
        position -= 1
    async for entry, message in history.as_written(room, position):
        if message.text or smalltoak.is_flat_line(message):
            yield converted(to, room, entry, message)


async def merged(streams: list[Stream]) -> Stream:
    """In the order of their ids."""
    heads = []
    for index, stream in enumerate(streams):
        if message := await anext(stream, None):
            heads.append((message.id, index, message))
    heapq.heapify(heads)
    while heads:
        _, index, message = heapq.heappop(heads)
        yield message
        if following := await anext(streams[index], None):
            heapq.heappush(heads, (following.id, index, following))
