"""How far each member has read, and whether it is listening."""

import msgspec

from tailroom import names
from tailroom.chat import delivery
from tailroom.protocol.frames import Natural, RoomInfo
from tailroom.relay.rooms.history import NumberedMessage
from tailroom.relay.rooms.registry import notes_prefix
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.rooms.seat_position import stored_positions
from tailroom.relay.storage.base import Store

# Past this many messages given early, the oldest marks go, and those messages come again.
_MAX_EARLY = 2000


class SeatCursor(msgspec.Struct):
    after: Natural
    # The tags of later messages that were given out of order.
    early: list[str] = []
    version: int = 1


def _key(room: LiveRoom, seat: str) -> str:
    return f"{notes_prefix(room.uid)}cursor/{names.fold(seat)}"


def _read(stored: bytes | None) -> SeatCursor:
    return msgspec.json.decode(stored, type=SeatCursor) if stored else SeatCursor(0)


async def cursor(store: Store, room: LiveRoom, seat: str) -> SeatCursor:
    """That of a seat with no file."""
    return _read(await store.get(_key(room, seat)))


async def advance(
    store: Store, room: LiveRoom, seat: str, wanted: int, early: list[str]
) -> SeatCursor:
    def later(stored: bytes | None) -> bytes:
        old = _read(stored)
        after, tags = max(wanted, old.after), dict.fromkeys(old.early + early)
        ahead = [each for each in tags if int(each.partition("-")[0]) > after]
        return msgspec.json.encode(SeatCursor(after, ahead[-_MAX_EARLY:]))

    return _read(await store.update(_key(room, seat), later))


async def positions(store: Store, room: LiveRoom) -> dict[str, int]:
    """By folded name, the number up to which it has been given every message."""
    told = {name: each.get("given") for name, each in delivery.reports(room.config.cards).items()}
    found = {name: number for name, number in told.items() if isinstance(number, int)}
    for name in room.guests:
        found[name] = max(found.get(name, 0), (await cursor(store, room, name)).after)
    for name, position in (await stored_positions(store, room)).items():
        found[name] = max(found.get(name, 0), position.read_through)
    return {name: number for name, number in found.items() if number}


async def given_to(store: Store, room: LiveRoom, numbers: list[int]) -> list[set[str]]:
    """For each message. A person may have read it, and skipped an earlier one."""
    through, browsers = await positions(store, room), await stored_positions(store, room)
    reports = delivery.reports(room.config.cards)
    return [
        {name for name in through if through[name] >= number}
        | {name for name in browsers if browsers[name].has_read(number)}
        | {name for name in reports if delivery.has_seen(reports[name], number)}
        for number in numbers
    ]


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
