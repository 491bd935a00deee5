"""Keeps a room's roster up to date, and this machine's key in it."""

import asyncio
import contextlib

from tailroom import names
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.shared_folder import trusted_keys
from tailroom.bridge.shared_folder.signing import Signer
from tailroom.bridge.shared_folder.spool import Beacon
from tailroom.errors import TailroomError
from tailroom.protocol import frames
from tailroom.state import room_record

_ANNOUNCE_AGAIN = 2.0


class Seating:
    def __init__(self, room: ServedRoom, key: str) -> None:
        self.roster = trusted_keys.Roster(None, [], [], {})
        # None of this machine's seats holds any longer.
        self.is_out = False
        self._room, self._key = room, key
        self._announcing: asyncio.Task[None] | None = None

    def update(self, ruling: ServedRoom, from_host: Beacon | None) -> None:
        """`ruling` is the room whose seats hold here: this one, or its parent."""
        room, info = self._room, ruling.info
        if info is None:
            return
        self.roster = trusted_keys.draw_up(ruling.record, info, from_host)
        if self.roster.history != ruling.record.options.get(trusted_keys.HISTORY, {}):
            stored = {trusted_keys.HISTORY: self.roster.history}
            room_record.update(ruling.record.file, lambda record: record.options.update(stored))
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

    def _is_shown(self, info: frames.RoomInfo) -> bool:
        cards = [info.cards.get(names.fold(name), {}) for name in self._room.state.get("seats", ())]
        places = [info.settings] if self._room.record.host_token else cards
        return all(place.get(trusted_keys.KEY) == self._key for place in places)

    async def _announce(self) -> None:
        await announce(self._room)
        await asyncio.sleep(_ANNOUNCE_AGAIN)


async def announce(room: ServedRoom) -> None:
    """Tells the members, through the relay, by which key to know this machine, if by any."""
    record = room.record
    changes = {trusted_keys.KEY: Signer(record).key if record.options.get("folder") else None}
    for token in record.tokens:
        with contextlib.suppress(TailroomError):
            await room.call(
                "settings" if record.host_token else "card", token=token, changes=changes
            )
