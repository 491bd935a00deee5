"""Keys, which let their holders host rooms on a relay. The store has only their hashes."""

import time
from collections.abc import Callable

import msgspec

from tailroom.errors import TailroomError
from tailroom.relay.limits import MIB
from tailroom.relay.storage.base import Store

_PREFIX = "key/"


class HostingKey(msgspec.Struct):
    name: str
    max_rooms: int = 1000
    max_bytes: int = 10240 * MIB
    created: float = msgspec.field(default_factory=time.time)
    revoked: bool = False
    # Sub-rooms too.
    rooms: list[str] = []
    version: int = 1

    def check_holds(self) -> None:
        if self.revoked:
            raise TailroomError(
                "this relay key was revoked; ask the relay's operator for a new one", "bad_key"
            )

    def add_room(self, uid: str) -> None:
        self.check_holds()
        if uid in self.rooms:
            return
        if len(self.rooms) >= self.max_rooms:
            raise TailroomError(
                f"this relay key has reached its limit of {self.max_rooms} rooms; leave one, or "
                "ask the relay's operator for a larger key",
                "quota",
            )
        self.rooms.append(uid)

    def remove_room(self, uid: str) -> None:
        self.rooms = [each for each in self.rooms if each != uid]


def _decode(stored: bytes | None) -> HostingKey:
    if stored is None:
        raise TailroomError(
            "the relay does not know this key; ask its operator for one, and host with --relay KEY",
            "bad_key",
        )
    return msgspec.json.decode(stored, type=HostingKey)


async def register(store: Store, key_id: str, key: HostingKey) -> HostingKey:
    """Stores the key, unless it is known. Returns it as stored."""
    fresh = msgspec.json.encode(key)
    return _decode(await store.update(_PREFIX + key_id, lambda stored: stored or fresh))


async def get(store: Store, key_id: str) -> HostingKey:
    return _decode(await store.get(_PREFIX + key_id))


async def amend(store: Store, key_id: str, change: Callable[[HostingKey], object]) -> HostingKey:
    def rewrite(stored: bytes | None) -> bytes:
        key = _decode(stored)
        change(key)
        return msgspec.json.encode(key)

    return _decode(await store.update(_PREFIX + key_id, rewrite))


async def listed(store: Store) -> dict[str, HostingKey]:
    return {name.removeprefix(_PREFIX): _decode(body) for name, body in await store.scan(_PREFIX)}
