"""Streams of messages: one room's, and those of all the caller's rooms."""

import asyncio
from contextlib import ExitStack

from aiohttp import web

from tailroom.relay.http import requests, sse
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import Credentials, LiveRoom

# This much of a room's identity stands for it in an event id.
_SHORT = 8


def _resumed(request: web.Request) -> str:
    return request.headers.get("Last-Event-ID") or request.query.get("after", "")


async def room_events(request: web.Request) -> web.StreamResponse:
    token, caller = await requests.authorize(request)
    room, resumed = caller.room, _resumed(request)
    held = Credentials(room, [token])
    position = room.log.head.seq
    if resumed:
        position = min(position, requests.whole(resumed, "Last-Event-ID, or after,"))

    async def news() -> bytes | None:
        nonlocal position
        events = None
        if position < room.log.head.seq:
            events, position = await sse.batch_after(room, position)
        held.current()
        if events is None:
            return None
        return b"".join([b"id: %d\ndata: %s\n\n" % event for event in events])

    with room.attend(caller, follow_presence=False) as wake:
        opening = None if resumed else b"%d" % position
        return await sse.serve(request, wake, opening, news)


async def all_events(request: web.Request) -> web.StreamResponse:
    held = [Credentials(caller.room, [token]) for token, caller in await requests.holders(request)]
    resumed, positions = _resumed(request), {}
    for part in resumed.split(",") if resumed not in ("", "0") else ():
        short, _, number = part.partition(":")
        positions[short] = requests.whole(number, "each part of Last-Event-ID")
    with ExitStack() as stack:
        merged = _Merged(request.app[REGISTRY], held, positions, stack)
        await merged.find_rooms(from_now=not resumed)
        opening = None if resumed else merged.event_id()
        return await sse.serve(request, merged.wake, opening, merged.news)


class _Merged:
    """Several rooms as one stream. An event's id holds the position in each."""

    def __init__(
        self,
        registry: Registry,
        held: list[Credentials],
        positions: dict[str, int],
        stack: ExitStack,
    ) -> None:
        self.wake = asyncio.Event()
        self._registry, self._held, self._positions, self._stack = registry, held, positions, stack
        self._rooms: dict[str, LiveRoom] = {}

    def event_id(self) -> bytes:
        return ",".join(f"{short}:{self._positions[short]}" for short in self._rooms).encode()

    async def find_rooms(self, from_now: bool = False) -> None:
        """A sub-room that was opened since the stream began is read from its start."""
        for held in self._held:
            uids = [held.room.uid, *held.room.config.subs]
            if all(uid[:_SHORT] in self._rooms for uid in uids):
                continue
            for room in await self._registry.family(held.room):
                short, head = room.uid[:_SHORT], room.log.head.seq
                if short not in self._rooms:
                    self._rooms[short] = room
                    known = head if from_now else self._positions.get(short, 0)
                    self._positions[short] = min(known, head)
                    attending = room.attend(held.current(), self.wake, follow_presence=False)
                    self._stack.enter_context(attending)

    async def news(self) -> bytes | None:
        await self.find_rooms()
        chunks = []
        for short, room in self._rooms.items():
            if self._positions[short] < room.log.head.seq and not room.deleted:
                events, end = await sse.batch_after(room, self._positions[short])
                for number, data in events:
                    self._positions[short] = number
                    chunks.append(b"id: %s\ndata: %s\n\n" % (self.event_id(), data))
                self._positions[short] = end
                chunks.append(b"")
        for held in self._held:
            held.current()
        return b"".join(chunks) if chunks else None
