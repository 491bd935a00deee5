"""All rooms of one relay."""

import asyncio
import contextlib
import gc
import time
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakValueDictionary

import msgspec

from tailroom.errors import TailroomError
from tailroom.platform import memory
from tailroom.platform.tasks import Tasks
from tailroom.protocol import tokens
from tailroom.relay import limits
from tailroom.relay.rooms import audit, forwarding, hosting_keys
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.files import RoomFiles
from tailroom.relay.rooms.log import WriteCounts
from tailroom.relay.rooms.room import Caller, LiveRoom, config_key, no_such_room
from tailroom.relay.storage.activity import Sighting
from tailroom.relay.storage.base import Store, StoreError, last_entry

# A room that nothing has used for this many seconds, or at most twice as many, leaves memory.
IDLE = 30.0
# A database that has gone silent must not hold up a stop.
_LAST_WRITE = 2.0


def ban_key(uid: str) -> str:
    """Marks a room that the operator deleted, which its host would otherwise make again."""
    return f"banned/{uid}"


def notes_prefix(uid: str) -> str:
    """Documents under it are deleted with the room."""
    return f"notes/{uid}/"


class Registry:
    def __init__(self, store: Store, rate: float = limits.RATE) -> None:
        self.store = store
        # A room stays in memory while anything uses it, so there are never two of it.
        self.rooms: WeakValueDictionary[str, LiveRoom] = WeakValueDictionary()
        self._lately_used: dict[str, LiveRoom] = {}
        self._tasks = Tasks()
        self.files = RoomFiles(store, self._tasks)
        self._sweeper: asyncio.Task[None] | None = None
        self.loading: dict[str, asyncio.Task[LiveRoom]] = {}
        # The hashes of tokens for endpoints that belong to no seat. One without a token is off.
        self.smalltoak_token = self.metrics_token = ""
        self.tally = WriteCounts()
        self.unauthenticated = limits.UnauthenticatedPool()
        # The URLs at which members can reach this relay now.
        self.urls: Callable[[], list[str]] = list
        # The certificate that members pin, as PEM, if they pin one.
        self.certificate = ""
        # Where relays share a store: returns once what the others did to a room holds here.
        self.catch_up: Callable[[str], Awaitable[None]] | None = None
        # Where the relay has a broker: starts or stops publishing a room there as plain text.
        self.switch_plain_topic: Callable[[LiveRoom, bool], Awaitable[str | None]] | None = None
        # In a host's own process, which is there to ask before a moved room's address is told.
        self.vouch: forwarding.Vouch | None = None
        self._rate = rate
        self._allowances: dict[str, limits.Allowance] = {}
        self._families: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def room(self, uid: str) -> LiveRoom:
        if self.catch_up:
            await self.catch_up(uid)
        room = self._lately_used[uid] = await self._find(uid)
        self._sweeper = self._sweeper or self._tasks.start(self._unload_idle_rooms())
        return room

    async def loaded(self, uid: str) -> LiveRoom | None:
        """The room if it is in memory, or on its way there."""
        if loading := self.loading.get(uid):
            await asyncio.wait([loading])
        return self.rooms.get(uid)

    async def admit(self, token: str, room: str = "") -> Caller:
        """The holder of a token, in its own room or in the one named."""
        try:
            caller = (await self.room(room or tokens.room_of(token))).admit(token)
        except TailroomError as error:
            uid = tokens.room_of(token)
            raise await forwarding.explain(self.store, uid, [token], error, self.vouch) from None
        caller.room.presence.see(caller.present[0])
        return caller

    async def family(self, room: LiveRoom) -> list[LiveRoom]:
        """A room that has seats, and then its sub-rooms."""
        found = [room]
        for uid in room.config.subs:
            with contextlib.suppress(TailroomError):  # It was deleted meanwhile.
                found.append(await self.room(uid))
        return found

    async def configs(self) -> dict[str, RoomConfig]:
        """Every room in the store, without loading its log."""
        prefix = config_key("")
        return {
            key.removeprefix(prefix): msgspec.json.decode(body, type=RoomConfig)
            for key, body in await self.store.scan(prefix)
        }

    async def create(self, uid: str, config: RoomConfig) -> LiveRoom:
        """Makes a room, unless it exists."""
        if await self.store.get(ban_key(uid)):
            raise TailroomError(
                "the relay's operator deleted this room; `tailroom leave` it", "deleted"
            )
        async with self._changing(config.parent or uid):
            parent = await self.room(config.parent) if config.parent else None
            if config.key:
                await hosting_keys.amend(self.store, config.key, lambda key: key.add_room(uid))
            if parent:
                await parent.amend(lambda stored_parent: stored_parent.add_sub(uid))
            fresh = msgspec.json.encode(config)
            under = (
                f"in {parent.config.label}" if parent else config.key and f"key {config.key[:12]}"
            )
            made = audit.of_room("created", uid, config, "" if parent else config.owner, under)
            await self.store.update(config_key(uid), lambda stored: stored or fresh, [made])
            await self.store.activity.see([Sighting(config.parent or uid, "", time.time())])
        return await self.room(uid)

    async def rekey(self, room: LiveRoom, key_id: str) -> None:
        """Moves a room and its sub-rooms to another key."""
        allowance = await self._allowance(key_id)

        def move(config: RoomConfig) -> None:
            config.key, config.suspended = key_id, False

        for each in await self.family(room):
            await hosting_keys.amend(
                self.store, key_id, partial(hosting_keys.HostingKey.add_room, uid=each.uid)
            )
            await self._release(each)
            await each.amend(move)
            each.log.allowance = allowance
            if allowance:
                allowance.used += each.log.size
            await self.files.recount(each)

    async def delete(self, room: LiveRoom, why: str = "") -> None:
        async with self._changing(room.authority.uid):
            for each in reversed(await self.family(room)):
                gone = audit.of_room("deleted", each.uid, each.config, detail=why)
                each.adopt(await self.store.update(config_key(each.uid), lambda _: None, [gone]))
                await each.log.close()
                for note, _ in await self.store.scan(notes_prefix(each.uid)):
                    await self.store.update(note, lambda _: None)
                await self.store.drop(each.uid)
                await self._release(each)
                self.rooms.pop(each.uid, None)
            if room.authority is not room:
                await room.authority.amend(lambda parent: parent.remove_sub(room.uid))

    async def store_sightings(self) -> None:
        """Who has been here since the last time, in one write. A sub-room's are its parent's."""
        now, rooms = time.time(), list(self.rooms.values())
        taken = [(room, dict(room.presence.sightings)) for room in rooms]
        sightings = [
            Sighting(room.authority.uid, audit.shown(name), at)
            for room, seen in taken
            for name, at in (seen | dict.fromkeys(room.presence.here, now)).items()
        ]
        if sightings:
            await self.store.activity.see(sightings)
        for room, seen in taken:
            room.presence.sightings = dict(room.presence.sightings.items() - seen.items())

    async def close(self) -> None:
        await self._tasks.stop()
        with contextlib.suppress(StoreError, TimeoutError):
            async with asyncio.timeout(_LAST_WRITE):
                await self.store_sightings()
        for room in list(self.rooms.values()):
            await room.log.close()
        await self.store.close()

    async def _unload_idle_rooms(self) -> None:
        kept: dict[str, LiveRoom] = {}
        rounds = 0
        while True:
            await asyncio.sleep(IDLE)
            with contextlib.suppress(StoreError):
                await self.store_sightings()
            attended = {uid: room for uid, room in self.rooms.items() if len(room.presence)}
            used, self._lately_used = self._lately_used | attended, {}
            # `kept` is replaced whole: one old id left in it would pin a page of memory.
            has_shrunk, kept = not kept.keys() <= used.keys(), used
            rounds = 1 if has_shrunk else rounds + 1
            # A room may outlast a collection, as during a write. Try again, ever more rarely.
            if has_shrunk or (len(self.rooms) > len(kept) and rounds.bit_count() == 1):
                with contextlib.suppress(StoreError):
                    await self.store.shrink()
                # A room refers to itself, and an idle relay would not collect it for days.
                gc.collect()
                memory.give_back()

    def _changing(self, root: str) -> asyncio.Lock:
        """One lock for a room and its sub-rooms, so that none is made while it is deleted."""
        return self._families.setdefault(root, asyncio.Lock())

    async def _release(self, room: LiveRoom) -> None:
        if room.config.key:
            await hosting_keys.amend(
                self.store, room.config.key, lambda key: key.remove_room(room.uid)
            )
        if room.log.allowance:
            room.log.allowance.used -= room.log.size
        await self.files.recount(room)

    async def _allowance(self, key_id: str) -> limits.Allowance | None:
        if key_id and key_id not in self._allowances:
            key = await hosting_keys.get(self.store, key_id)
            ends = [await last_entry(self.store, uid) for uid in key.rooms]
            used = sum(entry.total for entry in ends if entry)
            files = await self.store.files.reserved(key.rooms)
            self._allowances.setdefault(key_id, limits.Allowance(key.max_bytes, used, files))
        return self._allowances.get(key_id)

    async def _find(self, uid: str) -> LiveRoom:
        room = self.rooms.get(uid)
        if room and not room.deleted:
            return room
        if uid not in self.loading:
            self.loading[uid] = asyncio.create_task(self._load(uid))
        return await asyncio.shield(self.loading[uid])

    async def _load(self, uid: str) -> LiveRoom:
        try:
            stored = await self.store.get(config_key(uid)) if uid.isalnum() else None
            if stored is None:
                raise no_such_room()
            config = msgspec.json.decode(stored, type=RoomConfig)
            parent = await self._find(config.parent) if config.parent else None
            room = LiveRoom(self.store, uid, config, parent, self._rate)
            room.log.tally = self.tally
            room.log.on_forget = partial(self.files.erased, room)
            room.log.allowance = await self._allowance(config.key)
            await room.log.open()
            if parent:
                parent.subs.append(room)
            self.rooms[uid] = room
            return room
        finally:
            del self.loading[uid]
