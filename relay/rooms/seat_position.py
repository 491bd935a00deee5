"""A browser's read position, as it is stored. `unread.py` moves it."""

from msgspec import Struct

from tailroom import names
from tailroom.chat import delivery
from tailroom.relay.rooms.registry import notes_prefix
from tailroom.relay.rooms.room import LiveRoom
from tailroom.relay.storage.base import Store, decoded


class Stretch(Struct, array_like=True):
    """Unread lines, and how many of others' messages open in them."""

    start: int
    stop: int
    count: int


class SeatNeed(Struct, array_like=True):
    """A mention, a reply or an open question. `line` is that of its part or version that calls."""

    id: int
    line: int
    is_question: bool


class SeatPosition(Struct):
    # The last line that has been taken in.
    end: int
    stretches: list[Stretch] = []
    needs: list[SeatNeed] = []

    @property
    def read_runs(self) -> list[int]:
        gaps = [at - 1 for each in self.stretches for at in (each.start, each.stop)]
        return delivery.runs_between(gaps, self.end)

    def has_read(self, line: int) -> bool:
        return line <= self.end and not any(s.start <= line < s.stop for s in self.stretches)


def key_of(room: LiveRoom, name: str) -> str:
    return f"{notes_prefix(room.uid)}read/{names.fold(name)}"


async def stored_positions(store: Store, room: LiveRoom) -> dict[str, SeatPosition]:
    """By folded name, of those who have read in a browser."""
    seats = room.authority.config.seats.values()
    browsers = {names.fold(seat.name) for seat in seats if seat.kind == "web"}
    stored = {name: decoded(await store.get(key_of(room, name)), SeatPosition) for name in browsers}
    return {name: each for name, each in stored.items() if each}
