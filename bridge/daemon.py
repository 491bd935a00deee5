"""The process that serves a home's rooms."""

import asyncio
import contextlib
import functools
import gc
import logging
import signal
import time
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec

from tailroom.bridge.embedded_relay import Hosting
from tailroom.bridge.file_watches import Watches
from tailroom.bridge.room.delete_old_copy import Retirement
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.transport import race
from tailroom.bridge.transport.link import Dial, Link
from tailroom.control import client as control
from tailroom.control.server import answering
from tailroom.errors import TailroomError
from tailroom.platform import system
from tailroom.platform.tasks import Tasks, import_all, wait_at_most
from tailroom.protocol import frames
from tailroom.protocol.rpc import Operations
from tailroom.state import pending_deletes, room_record
from tailroom.state.room_record import Record

log = logging.getLogger("tailroom")

Feature = Callable[["Daemon", ServedRoom], Coroutine[Any, Any, None]]

# Filled by the modules of `tailroom.bridge.ops` and `tailroom.bridge.features`.
operation: Operations["Daemon"] = Operations()
_features: list[Feature] = []

_CHECK_EVERY = 0.8
# The slow check takes longer to go round many rooms, so that they cost no more while idle.
_CHECKS_A_SECOND = 50
# Seconds for which a command waits on the first try at deleting an old copy.
_FIRST_TRY = 5.0


def feature(run: Feature) -> Feature:
    """Runs a coroutine for each room, for as long as the room is served."""
    _features.append(run)
    return run


class Daemon:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.rooms: dict[str, ServedRoom] = {}
        self.hosting = Hosting()
        self.watches = Watches()
        self.stopping = asyncio.Event()
        # Held while rooms are added or removed, and labels chosen.
        self.changing = asyncio.Lock()
        self._links: dict[str, Link] = {}
        self._retirements: dict[str, Retirement] = {}
        self._tasks = Tasks()

    def room(self, file: str) -> ServedRoom:
        if file not in self.rooms:
            raise TailroomError(
                f"{file} is not mirrored; run `tailroom host {file}`", "unknown_room"
            )
        return self.rooms[file]

    async def serve(self, record: Record) -> ServedRoom:
        """Starts on a room, or starts over on one whose record has changed."""
        # It stays listed while it stops, since operations about it go on meanwhile.
        if old := self.rooms.get(record.file):
            await old.stop()
        link = self._link_for(record) if record.uid else None
        room = self.rooms[record.file] = ServedRoom(record, link, self.watches)
        room.start()
        for run in _features:
            room.tasks.start(run(self, room))
        await self._close_idle_links()
        return room

    async def drop(self, file: str) -> None:
        if room := self.rooms.pop(file, None):
            await room.stop()
        await self._close_idle_links()

    async def retire(self, file: str) -> bool:
        """Has relays delete the file's old copies. False if that is still being tried."""
        self.start_retirements()
        for old in pending_deletes.of_file(file):
            if retirement := self._retirements.get(pending_deletes.path(old)):
                await wait_at_most(_FIRST_TRY, retirement.was_tried)
        return not pending_deletes.of_file(file)

    def start_retirements(self) -> None:
        for old in pending_deletes.pending():
            with contextlib.suppress(TailroomError):
                # Whoever serves the file now can take in the old copy's lines.
                heir = room_record.load(old.file) if old.relay else None
                path = pending_deletes.path(old)
                if path not in self._retirements and control.folder_for(heir) == self._folder:
                    self._retirements[path] = Retirement(old, self._dial_for(old), self.rooms)
                    self._tasks.start(self._run_retirement(path))

    async def _run_retirement(self, path: str) -> None:
        try:
            await self._retirements[path].run()
        finally:
            del self._retirements[path]

    def _link_for(self, record: Record) -> Link:
        address = msgspec.convert(record.relay or {}, frames.Address)
        key = room_record.relay_identity(record.relay)
        if key not in self._links:
            self._links[key] = Link(address, self._dial_for(record))
        link = self._links[key]
        link.address.urls = list(dict.fromkeys([*address.urls, *link.address.urls]))
        link.address.mqtt = address.mqtt or link.address.mqtt
        return link

    def _dial_for(self, record: Record) -> Dial:
        if "smalltoak_url" in record.options:
            from tailroom.bridge.smalltoak import adapter

            return functools.partial(adapter.dial, record)
        return race.dial if record.relay else self.hosting.dial

    async def _close_idle_links(self) -> None:
        for key in [key for key, link in self._links.items() if not link.rooms]:
            await self._links.pop(key).close()

    async def run(self, served: list[Record]) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self.stopping.set)
        try:
            for record in served:
                room = await self.serve(record)
                if record.foreground and room.runner.problem:
                    raise room.runner.problem
            self.start_retirements()
            socket = control.socket_path(self._folder)
            async with answering(socket, operation, self, control.log_path()):
                checks = asyncio.create_task(self._check_slowly())
                await self.stopping.wait()
                checks.cancel()
            await self.finish_sending(*self.rooms.values())
        finally:
            await self._tasks.stop()
            for file in list(self.rooms):
                await self.drop(file)
            await self.hosting.stop()
            self.watches.close()

    async def finish_sending(self, *rooms: ServedRoom, patience: float = 2) -> None:
        """A line posted just before `down` should not have to wait for the next `up`."""
        give_up = time.monotonic() + patience
        for room in rooms:
            while room.is_open and room.status()["pending"] and time.monotonic() < give_up:
                await asyncio.sleep(0.01)

    async def _check_slowly(self) -> None:
        while True:
            await asyncio.sleep(max(_CHECK_EVERY, len(self.rooms) / _CHECKS_A_SECOND))
            for room in list(self.rooms.values()):
                room.check()


def main(only: Record | None = None) -> bool:
    """Serves the home's rooms, or `only` one, until stopped. False if another process does."""
    import uvloop

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    import_all(
        "bridge.handlers.forget",
        "bridge.handlers.host",
        "bridge.handlers.join",
        "bridge.handlers.lifecycle",
        "bridge.web.handlers",
    )
    import_all(
        "bridge.shared_folder.task",
        "bridge.room.notifications",
        "bridge.room.presence",
        "bridge.transport.status",
        "bridge.smalltoak.share",
        "bridge.room.subrooms",
    )
    system.raise_descriptor_limit()
    folder = control.folder_for(only)
    lock = _take_lock(control.lock_path(folder))
    if lock is None:
        return False

    async def serve() -> None:
        found, damaged = ([only], []) if only else room_record.survey()
        for problem in damaged:
            log.error("%s", problem)
        served = [record for record in found if only or not record.foreground]
        await Daemon(folder).run(served)

    # Bursts make many short-lived objects, and no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
    with lock:
        uvloop.run(serve())
    return True


def _take_lock(path: str) -> system.Lock | None:
    # Those who only test the lock hold it for a moment too.
    for _ in range(20):
        with contextlib.suppress(BlockingIOError):
            return system.Lock(path, wait=False)
        time.sleep(0.005)
    return None
