"""How far each member has read, and whether it is listening."""

from collections import defaultdict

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
# Past this many gaps, the oldest become one.
MAX_SKIPS = 4


class SeatCursor(msgspec.Struct):
    after: Natural
    # The tags of later messages that were given out of order.
    early: list[str] = []
    # The gaps that it was moved over, as `delivery.runs_between` takes them.
    skipped: list[Natural] = []
    version: int = 1


def _key(room: LiveRoom, seat: str) -> str:
    return f"{notes_prefix(room.uid)}cursor/{names.fold(seat)}"


def _read(stored: bytes | None) -> SeatCursor:
    return msgspec.json.decode(stored, type=SeatCursor) if stored else SeatCursor(0)


async def cursor(store: Store, room: LiveRoom, seat: str) -> SeatCursor:
    """That of a seat with no file."""
    return _read(await store.get(_key(room, seat)))


async def advance(
    store: Store, room: LiveRoom, seat: str, wanted: int, early: list[str], skipped_to: int = 0
) -> SeatCursor:
    """The messages from the old place up to `skipped_to` were not given."""

    def later(stored: bytes | None) -> bytes:
        old = _read(stored)
        after, tags = max(wanted, old.after), dict.fromkeys(old.early + early)
        ahead = [each for each in tags if int(each.partition("-")[0]) > after]
        gaps = old.skipped
        if (last := min(skipped_to, after)) > old.after:
            gaps += old.after, last
            del gaps[1 : 1 - 2 * MAX_SKIPS]
        return msgspec.json.encode(SeatCursor(after, ahead[-_MAX_EARLY:], gaps))

    return _read(await store.update(_key(room, seat), later))


async def given(store: Store, room: LiveRoom) -> dict[str, list[int]]:
    """By folded name, the runs of numbers that it has been given, which may overlap."""
    told = delivery.reports(room.config.cards)
    found = defaultdict(list, {name: delivery.runs_of(each) for name, each in told.items()})
    for name in room.guests:
        seat = await cursor(store, room, name)
        found[name] = found[name] + delivery.runs_between(seat.skipped, seat.after)
    for name, position in (await stored_positions(store, room)).items():
        found[name] = found[name] + position.read_runs
    return {name: runs for name, runs in found.items() if runs}


async def given_to(store: Store, room: LiveRoom, numbers: list[int]) -> list[set[str]]:
    runs = await given(store, room)
    return [{name for name in runs if delivery.is_in(runs[name], each)} for each in numbers]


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
