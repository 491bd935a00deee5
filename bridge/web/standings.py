"""How much waits for a person in each room. A long file's first count holds up no page."""

import asyncio
import contextlib
from collections.abc import Callable

from msgspec.structs import replace

from tailroom.bridge.web.file_pages import FilePages
from tailroom.bridge.web.threads import in_thread
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.attention.position import Position
from tailroom.join.inbox.newest import is_newest_first
from tailroom.relay.web.backend import Counts

# A chat, and who reads it.
Reader = tuple[str, str]
# Seconds after which a page gets the counts as they last were.
_PATIENCE = 0.3


def _counts(chat: str, name: str) -> Counts:
    standing = Position(chat, name).look()
    if not standing.unread and not standing.needs:
        return Counts()
    with ChatFile(chat) as file:
        news = standing.left_off(is_newest_first(file, file.size))
        if asked := [each.offset for each in standing.needs if each.is_question]:
            asked = FilePages(file, file.size).places(asked)
    stretches = ((start + 1, count) for start, _, count in standing.stretches)
    return Counts.of(stretches, len(standing.needs), asked, None if news is None else news + 1)


class Standings:
    """`changed` is called when counts turn out to differ from those last given."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._known: dict[Reader, Counts] = {}
        self._counting: dict[Reader, asyncio.Task[None]] = {}

    async def of(self, readers: list[Reader]) -> dict[Reader, Counts]:
        self._counting |= {
            reader: asyncio.create_task(self._count(reader))
            for reader in readers
            if reader not in self._counting
        }
        if waited := {reader: self._counting[reader] for reader in readers}:
            await asyncio.wait(waited.values(), timeout=_PATIENCE)
        return {
            reader: replace(self._known.get(reader, Counts()), is_stale=not task.done())
            for reader, task in waited.items()
        }

    async def _count(self, reader: Reader) -> None:
        try:
            # The room's own problem says why its file cannot be read.
            with contextlib.suppress(TailroomError):
                counts = await in_thread(lambda: _counts(*reader))
                if counts != self._known.get(reader):
                    self._known[reader] = counts
                    self._changed()
        finally:
            del self._counting[reader]
