"""Keeps a room's roster up to date, and this machine's key in it."""

import asyncio
import contextlib

from tailroom import names, records, wire
from tailroom.bridge.folder import roster
from tailroom.bridge.folder.signing import Signer
from tailroom.bridge.folder.spool import Beacon
from tailroom.bridge.room import Room
from tailroom.errors import TailroomError

_ANNOUNCE_AGAIN = 2.0


class Seating:
    def __init__(self, room: Room, key: str) -> None:
        self.roster = roster.Roster(None, [], [], {})
        # None of this machine's seats holds any longer.
        self.is_out = False
        self._room, self._key = room, key
        self._announcing: asyncio.Task[None] | None = None

    def update(self, ruling: Room, from_host: Beacon | None) -> None:
        """`ruling` is the room whose seats hold here: this one, or its parent."""
        room, info = self._room, ruling.info
        if info is None:
            return
        self.roster = roster.draw_up(ruling.record, info, from_host)
        if self.roster.history != ruling.record.options.get(roster.HISTORY, {}):
            stored = {roster.HISTORY: self.roster.history}
            records.update(ruling.record.file, lambda record: record.options.update(stored))
            ruling.record.options |= stored
        if room.record.host_token:
            self.roster.host = self._key
        else:
            revoked, held = self.roster.revoked, room.state.get("seats", room.record.seats)
            seats = [name for name in held if f"{names.fold(name)}:{self._key}" not in revoked]
            room.save_state(seats=seats)
            self.is_out = not seats
        is_idle = not self._announcing or self._announcing.done()
        if ruling is room and room.is_open and is_idle and not self._is_shown(info):
            self._announcing = room.tasks.start(self._announce())

    def _is_shown(self, info: wire.RoomInfo) -> bool:
        cards = [info.cards.get(names.fold(name), {}) for name in self._room.state.get("seats", ())]
        places = [info.settings] if self._room.record.host_token else cards
        return all(place.get(roster.KEY) == self._key for place in places)

    async def _announce(self) -> None:
        await announce(self._room)
        await asyncio.sleep(_ANNOUNCE_AGAIN)


async def announce(room: Room) -> None:
    """Tells the members, through the relay, by which key to know this machine, if by any."""
    record = room.record
    changes = {roster.KEY: Signer(record).key if record.options.get("folder") else None}
    for token in record.tokens:
        with contextlib.suppress(TailroomError):
            await room.call(
                "settings" if record.host_token else "card", token=token, changes=changes
            )
