"""Reading only what is news to one reader: others' messages, or those that would wake it."""

import asyncio
from collections.abc import Iterable

from xxhash import xxh32_hexdigest

from tailroom.chat.interest import Interest
from tailroom.relay.rooms import history
from tailroom.relay.rooms.room import LiveRoom

_STEP = 200


def tag(message: history.NumberedMessage) -> str:
    """It changes when the message does, so that marking it skips nothing that is added later."""
    return f"{message.id}-{xxh32_hexdigest(message.raw.encode(errors='replace'))}"


class Filter:
    """`given` are the tags of messages that the reader has had early."""

    def __init__(
        self, reader: Interest, only_others: bool, only_urgent: bool, given: Iterable[str]
    ) -> None:
        self._reader, self._only_others, self._only_urgent = reader, only_others, only_urgent
        self._given = frozenset(given)

    def __bool__(self) -> bool:
        return self._only_others or bool(self._given)

    def keeps(self, room: LiveRoom, message: history.NumberedMessage) -> bool:
        reader = self._reader
        if self._given and tag(message) in self._given:
            return False
        if self._only_others and reader.is_author(message.author):
            return False
        if not (reader.on_mention or self._only_urgent):
            return True
        if ("@@@" not in message.raw and self._only_urgent) or any(
            reader.is_called_in(f"@{name}") for name in message.mentioned_before
        ):
            return False
        parsed = history.parsed(room, message, edited=message.edits is not None)
        return reader.is_urged_by(parsed) if self._only_urgent else reader.is_woken_by(parsed)


async def after(room: LiveRoom, number: int, limit: int, wanted: Filter) -> history.MessagePage:
    """Like `history.after`. A page is empty only at the end of the room."""
    if not wanted:
        return await history.after(room, number, limit)
    while True:
        page = await history.after(room, number, max(limit, _STEP))
        kept = [each for each in page.messages if wanted.keeps(room, each)]
        if len(kept) > limit:
            return history.MessagePage(kept[:limit], True, kept[limit - 1].id)
        if kept or not page.has_more:
            return history.MessagePage(kept, page.has_more, page.position)
        number = page.position
        await asyncio.sleep(0)
