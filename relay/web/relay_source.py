"""A room on this relay, for a browser that holds a seat in it."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import NamedTuple

from tailroom.chat import keys, messages, times
from tailroom.chat.search import Query
from tailroom.chat.structure import CODE
from tailroom.claims import ClaimRequest
from tailroom.errors import TailroomError
from tailroom.files import subroom_list
from tailroom.protocol import tokens
from tailroom.protocol.calls import AnnounceSub
from tailroom.protocol.frames import LogPlace
from tailroom.relay.link.dispatch import CALLS
from tailroom.relay.link.peer import Peer
from tailroom.relay.rooms import claiming, history, posting, receipts
from tailroom.relay.rooms.history import NumberedMessage
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import Caller, LiveRoom
from tailroom.relay.rooms.unread import SeatReading
from tailroom.relay.web import calls, days, reading
from tailroom.relay.web.relay_files import RelayFiles
from tailroom.relay.web.source import SEARCH_SLICE, Files, Placed, Window, has_ended

_SCAN = 1 << 20
# Seconds between a header's time and its arrival, within which they mean the same moment.
_PROMPT = 300
_ONLY_THE_HOST = "the access list is on the host's machine; run `tailroom web` there"


class _Divider(NamedTuple):
    line: int
    day: str
    received: float


def mark_of(room: LiveRoom) -> calls.Mark:
    return room.log.head.seq, str(room.log.head.check)


class RelaySource:
    def __init__(
        self,
        registry: Registry,
        token: str,
        caller: Caller,
        moved: Callable[[], None] = lambda: None,
    ) -> None:
        """`moved` is called after the read position has changed."""
        self._peer, self._token, self._caller = Peer(registry), token, caller
        self._room, self.me = caller.room, caller.names[0]
        self.mark = mark_of(caller.room)
        self.files: Files = RelayFiles(registry, token, caller)
        self._reading, self._moved = SeatReading(registry.store, caller), moved

    async def before(self, place: int | None, limit: int) -> Window:
        last = self._room.log.head.seq
        last = min(last, place - 1) if place else last
        found = await history.before(self._room, last + 1, limit)
        return Window(await self._placed(found.messages), found.has_more, last)

    async def after(self, place: int, limit: int) -> Window:
        last = self._room.log.head.seq
        found = await history.after(self._room, place, limit)
        updated = [each for each in found.messages if each.continues or each.edits]
        new = [each for each in found.messages if not (each.continues or each.edits)]
        for each in updated:
            each.id = each.continues or each.edits or each.id
        position = found.position if found.has_more else max(last, found.position)
        return Window(
            await self._placed(new), found.has_more, position, await self._placed(updated)
        )

    async def find(self, ref: int | str) -> Placed:
        if isinstance(ref, int):
            return (await self._placed([await history.one(self._room, ref)]))[0]
        for each in reversed((await self.before(None, 5 * reading.KEYS_WITHIN)).messages):
            if ref in keys.as_it_grew(each.message.lines):
                return each
        raise keys.unknown(ref)

    async def numbered(self, number: int) -> messages.Message | None:
        # It may have been forgotten, or the mark typed by hand.
        found = await history.at_line(self._room, number)
        return history.parsed(self._room, found, found.edited) if found else None

    async def search(
        self, query: Query, before: int | None, limit: int
    ) -> tuple[list[Placed], int | None]:
        log, hits = self._room.log, list[NumberedMessage]()
        before = before or log.head.seq + 1
        stop = time.monotonic() + SEARCH_SLICE
        entries = await log.read(max(0, before - 2), 1)
        while entries:
            for entry in reversed(entries):
                run = entry.run
                is_worth = query.may_match_one(run.text, run.roles, run.by)
                if not is_worth and not log.updates.within(entry):
                    continue
                for each in reversed(await history.current(self._room, entry, log.head.seq)):
                    if each.id < before and query.matches(each.author, each.text):
                        if len(hits) == limit:
                            return await self._placed(hits), each.id + 1
                        hits.append(each)
                # Parsing is slow enough to hold up the room's lines.
                await asyncio.sleep(0)
            if time.monotonic() > stop and entries[0].first > 1:
                return await self._placed(hits), entries[0].first
            entries = await log.read_back(entries[0].first, _SCAN)
        return await self._placed(hits), None

    async def has_erased(self, since: calls.Mark) -> bool:
        log = self._room.log
        if not await log.holds(LogPlace(since[0], int(since[1]))):
            return True
        later = await log.read(since[0], _SCAN)
        is_cut_short = sum(entry.run.size for entry in later) >= _SCAN
        return is_cut_short or any(entry.run.forget for entry in later)

    async def saw(self, spans: list[range], version: str) -> None:
        await self._reading.saw(spans)
        self._moved()

    async def mentions(self) -> list[int]:
        return sorted(each.id for each in (await self._reading.look()).needs)

    async def post(self, text: str, client_id: str, reply_to: int | str | None) -> None:
        if self._room.config.ended:
            # It may have been stored before the end, and only the answer lost.
            with contextlib.suppress(KeyError):
                await self._room.log.receipt(self.me, {"client_id": client_id})
                return
            raise has_ended(bool(self._room.config.parent))
        number = (await self.find(reply_to)).id if isinstance(reply_to, str) else reply_to
        await posting.post(self._caller, text, client_id, number)

    async def receipts(self, places: list[int]) -> list[calls.Delivery]:
        given = await receipts.given_to(self._peer.registry.store, self._room, places)
        return [await self._delivery(*each) for each in zip(places, given, strict=True)]

    async def _delivery(self, number: int, given: set[str]) -> calls.Delivery:
        if not (message := await history.at_line(self._room, number)):
            return calls.Delivery()  # It has just been forgotten.
        return calls.Delivery.of(self.me, given, receipts.states(self._room.info, message))

    async def release(self, path: str) -> None:
        await claiming.change(self._caller, self._token, ClaimRequest(self.me, [path], 0), {})

    async def open_sub(self, topic: str) -> str:
        parent, topic = self._room.authority, subroom_list.checked_topic(topic)
        listed = parent.config.listed_subs
        for label, sub in listed.items():
            if "closed" not in sub and sub["topic"].casefold() == topic.casefold():
                return tokens.sub_room(parent.uid, label)
        label = next(
            each
            for each in subroom_list.labels_for(topic)
            if tokens.sub_room(parent.uid, each) not in parent.config.subs
        )
        await CALLS.call(self._peer, AnnounceSub(label, topic, self.me, False, token=self._token))
        await posting.post(parent.admit(self._token), subroom_list.opening_words(label, topic))
        return tokens.sub_room(parent.uid, label)

    async def close_sub(self, summary: str) -> None:
        config = self._room.config
        if not config.parent or config.ended:
            raise TailroomError("this is not an open sub-room; choose one", "unknown_sub")
        words = subroom_list.closing_words(config.label, summary)
        await posting.post(self._room.authority.admit(self._token), words)
        await CALLS.call(self._peer, AnnounceSub(config.label, "", "", True, token=self._token))

    async def allow(self, name: str, allowed: bool) -> None:
        raise TailroomError(_ONLY_THE_HOST, "forbidden")

    async def invite(self, call: calls.InviteGuest) -> calls.MadeInvite:
        raise TailroomError(_ONLY_THE_HOST, "forbidden")

    async def _placed(self, found: list[NumberedMessage]) -> list[Placed]:
        placed, divider = {}, None
        for each in sorted(found, key=lambda each: -each.id):
            if divider is None or each.id < divider.line:
                divider = await self._divider_above(each.id)
            message = history.parsed(self._room, each, each.edited)
            stamp = message.time or ""
            day = days.in_stamp(stamp) or divider.day
            # History comes at once with its dividers, and its times only happen to be near.
            arrival = time.strftime("%Y-%m-%d", self._room.style.clock(each.at))
            is_history = each.at - divider.received < _PROMPT and divider.day != arrival
            written = None if is_history else self._moment(stamp, each.at)
            if not stamp and divider.day and not is_history:
                day = arrival
            placed[each.id] = Placed(
                each.id,
                each.id,
                message,
                stamp,
                day,
                written,
                each.at,
                each.forwarded,
                self._spans(each),
            )
        return [placed[each.id] for each in found]

    def _spans(self, found: NumberedMessage) -> list[calls.Span]:
        later = self._room.log.updates.of(found.id, self.mark[0])
        # With updates, its lines no longer stand together.
        lines = 1 if later else found.raw.count("\n") + 1
        return [(found.id, found.id + lines), *((each.first, each.first + 1) for each in later)]

    async def _divider_above(self, number: int) -> _Divider:
        """If there is none in reach, its line is where the search ended."""
        log, size, reached = self._room.log, 0, 0
        entries = await log.read(number - 1, 1)
        while entries and size < days.REACH:
            for entry in reversed(entries):
                for at, day in days.dividers(entry.run.text):
                    index = entry.run.text.count(b"\n", 0, at)
                    if entry.first + index < number and entry.run.roles[index] != CODE:
                        return _Divider(entry.first + index, day, entry.at)
                size += entry.run.size
            reached = entries[0].first
            entries = await log.read_back(reached, min(4 * size, _SCAN))
        return _Divider(reached, "", 0)

    def _moment(self, stamp: str, arrived: float) -> float | None:
        """A stamp's meaning is known if it reads, in its zone or the room's, as when it came."""
        date, seconds, offset = times.moment(stamp)
        if seconds is None:
            return None
        offset = (self._room.style.clock(arrived).tm_gmtoff or 0) if offset is None else offset
        written = arrived - (arrived + offset - seconds + _PROMPT) % 86400 + _PROMPT
        is_that_day = date in (None, time.gmtime(round(written) + offset)[:3])
        return round(written) if is_that_day and arrived - written <= _PROMPT else None
