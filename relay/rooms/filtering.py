"""Reading only what is news to one reader: others' messages, or those that would wake it."""

import asyncio

from tailroom.chat import messages
from tailroom.chat.interest import Interest
from tailroom.relay.rooms import history
from tailroom.relay.rooms.room import Room

_STEP = 200


async def after(
    room: Room, number: int, limit: int, reader: Interest | None
) -> history.MessagePage:
    """Like `history.after`. A page is empty only at the end of the room."""
    if not reader:
        return await history.after(room, number, limit)
    while True:
        page = await history.after(room, number, max(limit, _STEP))
        kept = [each for each in page.messages if _is_for(reader, room, each)]
        if len(kept) > limit:
            return history.MessagePage(kept[:limit], True, kept[limit - 1].id)
        if kept or not page.has_more:
            return history.MessagePage(kept, page.has_more, page.position)
        number = page.position
        await asyncio.sleep(0)


def _is_for(reader: Interest, room: Room, message: history.NumberedMessage) -> bool:
    if not reader.on_mention:
        return not reader.is_author(message.author)
    if any(reader.is_called_in(f"@{name}") for name in message.mentioned_before):
        return False
    is_edit = message.edits is not None
    return reader.is_woken_by(
        messages.of_raw(message.raw, message.author, room.style.grammar, edited=is_edit)
    )
