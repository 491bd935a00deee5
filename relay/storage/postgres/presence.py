"""Who is online at the other relays. Each relay keeps one document that lists its own."""

import asyncio
import contextlib
import time

import msgspec

from tailroom.relay.rooms.registry import Registry
from tailroom.relay.storage.base import StoreError

_PREFIX = "online/"
_EVERY = 0.5
# A relay rewrites its list this often, and one that has not for three such spans is dead.
_RENEWAL = 5.0


class _Attendance(msgspec.Struct):
    rooms: dict[str, list[str]]
    # Only whether it has changed matters, so the relays' clocks need not agree.
    beat: int
    version: int = 1


class SharedPresence:
    def __init__(self, registry: Registry, writer: str) -> None:
        self._registry = registry
        self._key = _PREFIX + writer
        self._told: bytes | None = None
        # Each other relay's list, and when it was first seen so.
        self._heard: dict[str, tuple[bytes, float]] = {}

    async def share(self) -> None:
        while True:
            with contextlib.suppress(StoreError):
                await self._tell()
                await self._hear()
            await asyncio.sleep(_EVERY)

    async def _tell(self) -> None:
        here = {uid: room.presence.here for uid, room in self._registry.rooms.items()}
        rooms = {uid: sorted(names) for uid, names in here.items() if names}
        beat = int(time.monotonic() / _RENEWAL)
        roll = msgspec.json.encode(_Attendance(rooms, beat)) if rooms else None
        if roll != self._told:
            self._told = await self._registry.store.update(self._key, lambda _: roll)

    async def _hear(self) -> None:
        now = time.monotonic()
        before, self._heard = self._heard, {}
        online: dict[str, set[str]] = {}
        for key, roll in await self._registry.store.scan(_PREFIX):
            if key == self._key:
                continue
            earlier, since = before.get(key, (b"", now))
            since = since if earlier == roll else now
            if now - since > 3 * _RENEWAL:
                await self._registry.store.update(key, lambda _: None)
                continue
            self._heard[key] = (roll, since)
            for uid, names in msgspec.json.decode(roll, type=_Attendance).rooms.items():
                online.setdefault(uid, set()).update(names)
        for uid, room in self._registry.rooms.items():
            room.presence.see_elsewhere(online.get(uid, set()))
