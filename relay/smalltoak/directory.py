"""The rooms that the shared token reaches, each under the name that clients give as `to`."""

import contextlib
import secrets
import time

import msgspec

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.relay.rooms import hosting_keys
from tailroom.relay.rooms.config import MAX_SEATS, RoomConfig
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.storage.base import Entry, swap

# Messages with no `to` match every `to`.
EVERYONE = ""

_PREFIX = "smalltoak/"
# Rooms that the token made count against this key. It is no digest, so no secret matches it.
_KEY = "smalltoak"


class _Listing(msgspec.Struct):
    uid: str
    version: int = 1


def first_id(entry: Entry) -> int:
    """Ids are the microseconds of lines, so they rise across rooms, restores and refills."""
    return int(entry.meta.get("smalltoak_id") or round(entry.at * 1e6))


async def _listed(registry: Registry, stored: bytes | None) -> LiveRoom | None:
    with contextlib.suppress(TailroomError):  # It was deleted.
        if stored:
            room = await registry.room(msgspec.json.decode(stored, type=_Listing).uid)
            room.presence.see()
            return room
    return None


async def find(registry: Registry, to: str) -> LiveRoom | None:
    return await _listed(registry, await registry.store.get(_PREFIX + to))


async def every(registry: Registry) -> dict[str, LiveRoom | None]:
    listings = await registry.store.scan(_PREFIX)
    return {key.removeprefix(_PREFIX): await _listed(registry, stored) for key, stored in listings}


async def _swap(registry: Registry, to: str, old: bytes | None, room: LiveRoom | None) -> bool:
    new = msgspec.json.encode(_Listing(room.uid)) if room else None
    return await swap(registry.store, _PREFIX + to, old, new)


async def find_or_make(registry: Registry, to: str) -> LiveRoom:
    while True:
        stored = await registry.store.get(_PREFIX + to)
        if room := await _listed(registry, stored):
            return room
        await hosting_keys.register(registry.store, _KEY, hosting_keys.HostingKey(_KEY))
        config = RoomConfig(names.safe_label(to or names.EVERYONE), ".md", owner="", key=_KEY)
        room = await registry.create(secrets.token_hex(12), config)
        if not await _swap(registry, to, stored, room):
            await registry.delete(room)


async def share(registry: Registry, room: LiveRoom) -> None:
    """Opens a hosted room to the token. It takes over a room of its name that the token made."""
    to = room.config.label
    stored = await registry.store.get(_PREFIX + to)
    old = await _listed(registry, stored)
    if old is room:
        return
    taken = TailroomError(
        f"another host shares a room called {to} with smalltoak clients; leave this one, and host "
        "it with another --room",
        "name_taken",
    )
    if old and old.config.owner:
        raise taken
    # History first, or a client's cursor could pass over it.
    copied = await _adopt(old, room, 0) if old else 0
    if not await _swap(registry, to, stored, room):
        raise taken
    if old:
        await _adopt(old, room, copied)
        await registry.delete(old)


async def unshare(registry: Registry, room: LiveRoom) -> None:
    stored = await registry.store.get(_PREFIX + room.config.label)
    if await _listed(registry, stored) is room:
        await _swap(registry, room.config.label, stored, None)


async def _adopt(old: LiveRoom, room: LiveRoom, after: int) -> int:
    await old.log.refresh()
    while entries := await old.log.read(after):
        after, written = entries[-1].cursor.seq, []
        for entry in entries:
            if not is_reserved(room.config, entry.seat):
                await note_speaker(room, entry.seat)
                meta = entry.meta | {"smalltoak_id": first_id(entry)}
                written.append(room.log.publish([entry.run], entry.seat, meta))
        for each in written:
            await each
    return after


def is_reserved(config: RoomConfig, name: str) -> bool:
    """Whether a name is the owner's or nobody's, has a seat or an invite, or was denied."""
    now, seat = time.time(), names.seat_of(name)
    invited = [each for each in config.invites.values() if each.expires > now and not each.revoked]
    held = [grant.name for grant in (*config.seats.values(), *invited)]
    reserved = [config.owner, names.NOTICE_AUTHOR, names.EVERYONE, *config.denied, *held]
    return seat in map(names.fold, reserved)


async def note_speaker(room: LiveRoom, name: str) -> None:
    """Speakers count as guests, so that none of them can end the room."""

    def add(config: RoomConfig) -> None:
        if len(config.visitors) >= MAX_SEATS:
            raise TailroomError(f"at most {MAX_SEATS} names speak in a room", "too_many")
        config.visitors = sorted({*config.visitors, name})

    if names.fold(name) not in room.guests:
        await room.amend(add)
