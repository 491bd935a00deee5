"""Keeps a room's trusted keys up to date, and tells the members this machine's key."""

import asyncio
import contextlib

from tailroom import names
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.shared_folder import trusted_keys
from tailroom.bridge.shared_folder.signing import Signer
from tailroom.bridge.shared_folder.spool import PeerState
from tailroom.errors import TailroomError
from tailroom.protocol import calls, frames
from tailroom.state import room_record

_ANNOUNCE_AGAIN = 2.0


class KeyExchange:
    def __init__(self, room: ServedRoom, key: str) -> None:
        self.trusted = trusted_keys.TrustedKeys(None, [], [], {})
        # None of this machine's seats holds any longer.
        self.is_out = False
        self._room, self._key = room, key
        self._announcing: asyncio.Task[None] | None = None

    def update(self, top_room: ServedRoom, from_host: PeerState | None) -> None:
        """`top_room` is this room or, since a sub-room has no seats of its own, its parent."""
        room, info = self._room, top_room.info
        if info is None:
            return
        self.trusted = trusted_keys.compute(top_room.record, info, from_host)
        if self.trusted.history != (top_room.record.options.folder_seats or {}):
            stored = {"folder_seats": self.trusted.history}
            room_record.update(top_room.record.file, lambda record: record.options.update(stored))
            top_room.record.options.update(stored)
        if room.record.host_token:
            self.trusted.host = self._key
        else:
            revoked, held = self.trusted.revoked, room.state.get("seats", room.record.seats)
            seats = [name for name in held if f"{names.fold(name)}:{self._key}" not in revoked]
            room.save_state({"seats": seats})
            self.is_out = not seats
        is_idle = not self._announcing or self._announcing.done()
        if top_room is room and room.is_open and is_idle and not self._is_shown(info):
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
    key = Signer(record).key if record.options.folder else None
    show = calls.Settings if record.host_token else calls.Card
    for token in record.tokens:
        with contextlib.suppress(TailroomError):
            await room.call(show({trusted_keys.KEY: key}, token=token))
