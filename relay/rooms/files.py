"""Each room's attachments: who may add one, checking it, and when it goes."""

import asyncio
import contextlib
import time
from collections import defaultdict
from weakref import WeakKeyDictionary

from tailroom.chat import attachments
from tailroom.errors import TailroomError
from tailroom.platform.tasks import Tasks
from tailroom.protocol.file_calls import Holding
from tailroom.relay.rooms import hosting_keys
from tailroom.relay.rooms.room import Caller, LiveRoom
from tailroom.relay.storage.base import Store, StoreError

# Seconds for which a file that no line names is kept, and between looks for such files.
_UNNAMED_FOR, _SWEEP_EVERY = 86400.0, 3600.0
_SCAN = 256 << 10


def no_such_file() -> TailroomError:
    return TailroomError(
        "the relay does not have that file: it is not sent yet, or was forgotten; ask its sender",
        "unknown_file",
    )


class RoomFiles:
    def __init__(self, store: Store, tasks: Tasks) -> None:
        self._store, self._tasks = store, tasks
        self._checks: dict[tuple[str, str], asyncio.Task[None]] = {}
        # By relay key, so that two offers cannot both take the last of its bytes.
        self._offering: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._sweep_at: WeakKeyDictionary[LiveRoom, float] = WeakKeyDictionary()

    async def holdings(self, room: LiveRoom, wanted: list[str]) -> dict[str, Holding]:
        found = await self._store.files.listed(room.uid, wanted)
        for file, stored in found.items():
            if not stored.is_whole:  # A restart may have cut its check short.
                self._check_if_full(room, file, stored.size)
        return {file: Holding(stored.size, stored.is_whole) for file, stored in found.items()}

    async def holding(self, room: LiveRoom, file: str) -> Holding | None:
        return (await self.holdings(room, [file])).get(file)

    async def has_whole(self, room: LiveRoom, file: str) -> bool:
        return bool((held := await self.holding(room, file)) and held.is_whole)

    async def checked(self, room: LiveRoom, file: str) -> Holding | None:
        """Like `holding`, once a check that is running has ended."""
        held = await self.holding(room, file)
        if held and held.size < attachments.size_of(file):
            return held
        if check := self._checks.get((room.uid, file)):
            await asyncio.wait([check])
        return await self.holding(room, file)

    async def offer(self, caller: Caller, file: str) -> Holding:
        room, seat = caller.room, caller.require_writer()
        attachments.check_size(attachments.size_of(file))
        room.charge(seat, 0)
        async with self._offering[room.config.key]:
            if time.monotonic() >= self._sweep_at.get(room, 0):
                self._sweep_at[room] = time.monotonic() + _SWEEP_EVERY
                self._tasks.start(self._sweep(room))
            if not await self.holding(room, file):
                await self.check_quota(room, attachments.size_of(file))
            await self._store.files.begin(room.uid, file)
            await self.recount(room)
        return await self.holding(room, file) or Holding(0)

    async def check_quota(self, room: LiveRoom, size: int) -> None:
        if room.log.allowance:
            await self.recount(room)
            room.log.allowance.check(size)

    async def put(self, caller: Caller, file: str, start: int, data: bytes) -> int:
        caller.require_writer()
        room = caller.room
        if start + len(data) > attachments.size_of(file):
            raise TailroomError("there are more bytes than the file's size", "bad_request")
        size = await self._store.files.append(room.uid, file, start, data)
        if size is None:
            raise no_such_file()
        self._check_if_full(room, file, size)
        return size

    async def erased(self, room: LiveRoom, texts: list[bytes]) -> None:
        """Removes the files of forgotten lines."""
        named = {each.id for text in texts for each in attachments.named_in(text)}
        await self._remove_unless_named(room, named)

    async def recount(self, room: LiveRoom) -> None:
        """From the store, which other relays may share."""
        if allowance := room.log.allowance:
            key = await hosting_keys.get(self._store, room.config.key)
            allowance.files = await self._store.files.reserved(key.rooms)

    async def _sweep(self, room: LiveRoom) -> None:
        with contextlib.suppress(StoreError):
            listed, long_ago = await self._store.files.listed(room.uid), time.time() - _UNNAMED_FOR
            old = {file for file, stored in listed.items() if stored.at < long_ago}
            await self._remove_unless_named(room, old, long_ago)

    async def _remove_unless_named(
        self, room: LiveRoom, doomed: set[str], before: float = float("inf")
    ) -> None:
        after = 0
        while doomed and (entries := await self._store.read(room.uid, after, _SCAN)):
            doomed -= {each.id for e in entries for each in attachments.named_in(e.run.text)}
            after = entries[-1].cursor.seq
        if doomed:
            for file, stored in (await self._store.files.listed(room.uid, [*doomed])).items():
                if stored.at < before:
                    await self._store.files.remove(room.uid, file)
            await self.recount(room)

    def _check_if_full(self, room: LiveRoom, file: str, size: int) -> None:
        if size == attachments.size_of(file) and (key := (room.uid, file)) not in self._checks:
            self._checks[key] = self._tasks.start(self._check(room, file))

    async def _check(self, room: LiveRoom, file: str) -> None:
        store = self._store.files
        try:
            # Whoever next asks about the file starts this again.
            with contextlib.suppress(StoreError):
                if await store.digest(room.uid, file) == attachments.hash_of(file):
                    await store.seal(room.uid, file)
                else:
                    await store.remove(room.uid, file)
                    await self.recount(room)
        finally:
            del self._checks[room.uid, file]
