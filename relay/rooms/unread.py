"""The read position of a person who has only a browser. `join/attention/` keeps that of a file.

It is the stretches of the log that are unread, since what a person jumps over stays so.
"""

import asyncio
import re
from collections.abc import AsyncIterator

import msgspec

from tailroom import names
from tailroom.chat import messages, questions
from tailroom.chat.interest import Interest
from tailroom.relay.rooms import filtering, history
from tailroom.relay.rooms.room import Caller
from tailroom.relay.rooms.seat_position import SeatNeed, SeatPosition, Stretch, key_of
from tailroom.relay.storage.base import Entry, Store, decoded, swap

_MAX_NEEDS = _MAX_STRETCHES = 1000
# A position is stored again once it has taken in so many lines, to spare reading them each time.
_KEPT_AFTER = 200
# A part of a stretch with more lines is counted by subtracting, and not anew.
_RECOUNTED = 2000
_SCAN = 1 << 20
_OPENS = re.compile(b"[HS]")


class SeatReading:
    """It begins where the room stood when the seat was invited."""

    def __init__(self, store: Store, caller: Caller) -> None:
        self._store, self._room, self._name = store, caller.room, caller.names[0]
        self._since = caller.since
        self._key = key_of(self._room, self._name)
        self._interest = Interest(self._name, on_mention=True)
        self._waking = filtering.Filter(self._interest, True, False, ())

    async def look(self) -> SeatPosition:
        """Marks nothing read."""
        stored, position = await self._load()
        before = position.end
        has_recounted = await self._catch_up(position)
        if has_recounted or position.end - before > _KEPT_AFTER:
            await self._replace(stored, position)
        if self._room.config.ended:
            # Nobody can answer any more, so a question is only a mention.
            position.needs = [
                SeatNeed(need.id, need.line, False)
                for need in position.needs
                if not position.has_read(need.line)
            ]
        return position

    async def saw(self, spans: list[range]) -> None:
        while True:
            stored, position = await self._load()
            await self._catch_up(position)
            for span in spans:
                await self._pass_over(position, span)
            if await self._replace(stored, position):
                return

    async def _load(self) -> tuple[bytes | None, SeatPosition]:
        stored = await self._store.get(self._key)
        return stored, decoded(stored, SeatPosition) or SeatPosition(self._since)

    async def _replace(self, stored: bytes | None, position: SeatPosition) -> bool:
        """False if another tab came first."""
        position.stretches = position.stretches[-_MAX_STRETCHES:]
        return await swap(self._store, self._key, stored, msgspec.json.encode(position))

    async def _catch_up(self, position: SeatPosition) -> bool:
        """Whether earlier messages have changed, so that all was counted again."""
        end = self._room.log.head.seq
        # A log that was restored from a backup is shorter.
        is_changed = position.end > end
        last = position.stretches[-1] if position.stretches else None
        grown = last if last and last.stop == position.end + 1 else None
        async for entry in self._entries(position.end + 1, end + 1):
            is_changed = is_changed or entry.run.forget
            news = [number for number in self._news(entry) if number > position.end]
            if news and not grown:
                position.stretches.append(grown := Stretch(news[0], end + 1, 0))
            if grown:
                grown.stop, grown.count = end + 1, grown.count + len(news)
            await self._note_needs(position, entry)
        position.end = end
        if is_changed:
            for each in position.stretches:
                each.count = await self._count(range(each.start, each.stop))
            position.stretches = [each for each in position.stretches if each.count]
            position.needs = [each for each in position.needs if await self._calling(each.id)]
        return is_changed

    async def _pass_over(self, position: SeatPosition, span: range) -> None:
        kept = []
        for each in position.stretches:
            read = range(max(each.start, span.start), min(each.stop, span.stop))
            if not read:
                kept.append(each)
                continue
            short, long = sorted(
                [range(each.start, read.start), range(read.stop, each.stop)], key=len
            )
            counts = {short: await self._count(short)}
            if len(long) > max(_RECOUNTED, len(read)):
                counts[long] = max(1, each.count - counts[short] - await self._count(read))
            else:
                counts[long] = await self._count(long)
            kept += [Stretch(part.start, part.stop, n) for part, n in counts.items() if n]
        position.stretches = sorted(kept, key=lambda each: each.start)
        position.needs = [n for n in position.needs if n.is_question or n.line not in span]

    async def _entries(self, start: int, stop: int) -> AsyncIterator[Entry]:
        """Those that hold any of the lines."""
        while start < stop and (
            page := await self._room.log.read(start - 1, min(_SCAN, 128 * (stop - start)))
        ):
            for entry in page:
                if entry.first < stop:
                    yield entry
            start = page[-1].cursor.seq + 1
            await asyncio.sleep(0)

    def _news(self, entry: Entry) -> list[int]:
        """The ids of others' messages that open in an entry. It need not be parsed for that."""
        if entry.run.forget or self._interest.is_author(entry.run.by):
            return []
        opening = _OPENS.finditer(entry.run.roles, bool(entry.parent))
        found = {entry.first + each.start() for each in opening}
        return sorted(found | self._room.log.updates.within(entry))

    async def _count(self, lines: range) -> int:
        entries = self._entries(lines.start, lines.stop)
        return sum([sum(map(lines.__contains__, self._news(each))) async for each in entries])

    async def _note_needs(self, position: SeatPosition, entry: Entry) -> None:
        room, is_own = self._room, self._interest.is_author(entry.run.by)
        if not (any(n.is_question for n in position.needs) if is_own else self._may_call(entry)):
            return
        found = await history.current(room, entry, room.log.head.seq)
        if entry.parent:
            page = await history.after(room, entry.first - 1, 1)
            found += [each for each in page.messages if each.continues or each.edits]
        for each in (each for each in found if each.id > position.end):
            number = each.continues or each.edits or each.id
            if is_own:
                await self._drop_answered(position, history.parsed(room, each))
            elif self._waking.keeps(room, each) and all(n.id != number for n in position.needs):
                is_question = history.parsed(room, each).is_question
                position.needs.append(SeatNeed(number, each.id, is_question))
                del position.needs[:-_MAX_NEEDS]
        await asyncio.sleep(0)

    def _may_call(self, entry: Entry) -> bool:
        """By a mention, or by a header that has addressees or is for everyone."""
        text, stem = entry.run.text.lower(), names.stem(names.fold(self._name)).encode()
        named = stem if self._room.style.header else b"@" + stem
        return any(each in text for each in (named, b"@all", b"round ", "💬".encode()))

    async def _drop_answered(self, position: SeatPosition, own: messages.Message) -> None:
        asked = [(n, await self._calling(n.id)) for n in position.needs if n.is_question]
        done = questions.answered(own, [each for _, each in asked if each], self._room.info.owner)
        for need, question in asked:
            if not question or question in done:
                position.needs.remove(need)

    async def _calling(self, number: int) -> messages.Message | None:
        """The message as it is now, if it still calls this person."""
        room, found = self._room, await history.at_line(self._room, number)
        return history.parsed(room, found) if found and self._waking.keeps(room, found) else None
