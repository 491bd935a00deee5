"""How far each member has read, and whether it is listening."""

import msgspec

from tailroom import names
from tailroom.chat import delivery
from tailroom.protocol.frames import Natural, RoomInfo
from tailroom.relay.rooms.history import NumberedMessage
from tailroom.relay.rooms.registry import notes_prefix
from tailroom.relay.rooms.room import Room
from tailroom.relay.storage.base import Store


class _StoredCursor(msgspec.Struct):
    after: Natural
    version: int = 1


def _key(room: Room, seat: str) -> str:
    return f"{notes_prefix(room.uid)}cursor/{names.fold(seat)}"


def _after(stored: bytes | None) -> int:
    return msgspec.json.decode(stored, type=_StoredCursor).after if stored else 0


async def cursor(store: Store, room: Room, seat: str) -> int:
    """That of a seat with no file."""
    return _after(await store.get(_key(room, seat)))


async def advance(store: Store, room: Room, seat: str, wanted: int) -> int:
    def later(old: bytes | None) -> bytes:
        return msgspec.json.encode(_StoredCursor(max(wanted, _after(old))))

    return _after(await store.update(_key(room, seat), later))


async def positions(store: Store, room: Room) -> dict[str, int]:
    """By folded name, the number up to which it has been given every message."""
    told = {name: each.get("given") for name, each in delivery.reports(room.config.cards).items()}
    found = {name: number for name, number in told.items() if isinstance(number, int)}
    for name in room.guests:
        found[name] = max(found.get(name, 0), await cursor(store, room, name))
    return {name: number for name, number in found.items() if number}


def states(info: RoomInfo, message: NumberedMessage) -> dict[str, str]:
    if "@" not in message.raw:
        return {}
    members = {names.fold(each.name): each for each in info.members if each.allowed}
    addressed, _ = delivery.addressees(message.raw, message.author or "", lambda: set(members))
    return {
        name: delivery.state_on_relay(name, seat.online, seat.fileless, info.cards)
        for name in sorted(addressed)
        for seat in [members[names.seat_of(name)]]
    }
