"""The process that serves a home's rooms."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Callable, Coroutine
from typing import Any

from tailroom.bridge.embedded_relay import EmbeddedRelay
from tailroom.bridge.file_watches import Watches
from tailroom.bridge.room import handover
from tailroom.bridge.room.delete_old_copy import OldCopyDeleter
from tailroom.bridge.room.old_relay import address_in
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.transport import race
from tailroom.bridge.transport.link import Dial, Link
from tailroom.control import client as control
from tailroom.control.requests import RoomStatus
from tailroom.control.server import answering
from tailroom.errors import TailroomError
from tailroom.platform import event_loop, quoting
from tailroom.platform.tasks import Tasks, wait_at_most
from tailroom.protocol import frames
from tailroom.protocol.rpc import Dispatcher
from tailroom.state import paths, pending_deletes, room_record
from tailroom.state.room_record import Record

# Runs for each room, for as long as the room is served.
RoomTask = Callable[["Daemon", ServedRoom], Coroutine[Any, Any, None]]

_CHECK_EVERY = 0.8
# The slow check takes longer to go round many rooms, so that they cost no more while idle.
_CHECKS_A_SECOND = 50
# Seconds for which a command waits on the first try at deleting an old copy.
_FIRST_TRY = 5.0
# And then, if that relay has answered, for the room to be carried over.
_HANDOVER = 60.0
# Seconds after which a room whose mount has not answered is left to start when that does.
_MOUNT_ANSWER = 2.0


class Daemon:
    def __init__(self, folder: str, room_tasks: list[RoomTask]) -> None:
        self._folder, self._room_tasks = folder, room_tasks
        self.rooms: dict[str, ServedRoom] = {}
        self.embedded_relay = EmbeddedRelay(self._vouch)
        self.watches = Watches()
        self.stopping = asyncio.Event()
        # Held while rooms are added or removed, and labels chosen.
        self.changing = asyncio.Lock()
        self._links: dict[str, Link] = {}
        self._deleters: dict[str, OldCopyDeleter] = {}
        self._has_started = False
        self.tasks = Tasks()

    def room(self, file: str) -> ServedRoom:
        if file not in self.rooms:
            raise TailroomError(
                f"{file} is not mirrored; run `tailroom host {quoting.quote(file)}`", "unknown_room"
            )
        return self.rooms[file]

    def family(self, file: str) -> list[ServedRoom]:
        """The room, if it is served, and its sub-rooms."""
        return [r for r in self.rooms.values() if file in (r.record.file, r.record.parent)]

    async def serve(self, record: Record) -> ServedRoom:
        """Starts on a room, or starts over on one whose record has changed."""
        # It stays listed while it stops, since requests about it go on meanwhile.
        if old := self.rooms.get(record.file):
            await old.stop()
        link = self._link_for(record) if record.uid else None
        room = self.rooms[record.file] = ServedRoom(record, link, self.watches)
        room.before_opening.append(functools.partial(self._await_handovers, record))
        room.reporters.append(functools.partial(self._report_handovers, record))

        async def start() -> None:
            try:
                await room.start()
                for run in self._room_tasks:
                    room.tasks.start(run(self, room))
            finally:
                room.started.set()

        if room.mount.is_remote:
            room.mount.tasks.start(start())
            await wait_at_most(_MOUNT_ANSWER, room.started)
        else:
            await start()
        await self._close_idle_links()
        return room

    async def drop(self, file: str) -> None:
        if room := self.rooms.pop(file, None):
            await room.stop()
        await self._close_idle_links()

    async def retire(self, file: str) -> bool:
        """Has relays delete the file's old copies. False if that is still being tried."""
        self.start_deleters()
        deleters = [each for each in self._deleters.values() if each.old.file == file]
        for deleter in deleters:
            deleter.try_now()
        for deleter in deleters:
            await wait_at_most(_FIRST_TRY, deleter.was_tried)
            await wait_at_most(_HANDOVER * deleter.has_departed, deleter.was_tried)
        return not pending_deletes.of_file(file)

    def handovers(self, record: Record) -> list[OldCopyDeleter]:
        """Those under way for the room, or for its parent."""
        return [
            each for each in self._deleters.values() if each.old.host_token == record.host_token
        ]

    async def _await_handovers(self, record: Record) -> None:
        for each in self.handovers(record):
            await each.may_open.wait()

    async def _vouch(self, uid: str, digest: str) -> bool:
        for room in self.rooms.values():
            if room.record.uid == uid and room.record.host_token:
                return await handover.still_holds(room, digest)
        # Of a room that this process does not serve, the relay knows all that there is to know.
        return self._has_started

    def _report_handovers(self, record: Record, status: RoomStatus) -> None:
        for each in self.handovers(record):
            if not each.may_open.is_set():
                status["problem"] = each.problem or "the room is moving from its old relay"

    async def address_of(self, record: Record) -> frames.Address:
        """Where guests reach the room's relay."""
        if record.relay:
            return address_in(record)
        return (await self.embedded_relay.ensure()).address

    def start_deleters(self) -> None:
        for old in pending_deletes.pending():
            with contextlib.suppress(TailroomError):
                # The room that now serves the file takes in the lines of its old relay.
                successor = room_record.load(old.file) if old.relay else None
                path = pending_deletes.path(old)
                if path not in self._deleters and control.folder_for(successor) == self._folder:
                    self._deleters[path] = OldCopyDeleter(
                        old, self.dial_for(old), self.rooms, self.changing, self.address_of
                    )
                    self.tasks.start(self._run_deleter(path))

    async def _run_deleter(self, path: str) -> None:
        try:
            await self._deleters[path].run()
        finally:
            del self._deleters[path]

    def _link_for(self, record: Record) -> Link:
        address = address_in(record)
        key = room_record.relay_identity(record.relay)
        if key not in self._links:
            self._links[key] = Link(address, self.dial_for(record))
        link = self._links[key]
        link.address.urls = list(dict.fromkeys([*address.urls, *link.address.urls]))
        link.address.mqtt = address.mqtt or link.address.mqtt
        return link

    def dial_for(self, record: Record) -> Dial:
        if record.options.smalltoak_url:
            from tailroom.bridge.smalltoak import adapter

            return functools.partial(adapter.dial, record)
        return race.dial if record.relay else self.embedded_relay.dial

    async def _close_idle_links(self) -> None:
        for key in [key for key, link in self._links.items() if not link.rooms]:
            await self._links.pop(key).close()

    async def run(self, served: list[Record], requests: Dispatcher["Daemon"]) -> None:
        event_loop.on_stop_signal(self.stopping.set)
        try:
            serving = asyncio.gather(*map(self.serve, served))
            # Before any room opens on its relay, since one that is moving must wait.
            self.start_deleters()
            for room in await serving:
                if room.record.foreground and room.runner.problem:
                    raise room.runner.problem
            self._has_started = True
            socket = paths.control_socket(self._folder)
            async with answering(socket, requests, self, paths.log()):
                checks = asyncio.create_task(self._check_slowly())
                await self.stopping.wait()
                checks.cancel()
            await self.finish_sending(*self.rooms.values(), with_files=True)
        finally:
            await self.tasks.stop()
            for file in list(self.rooms):
                await self.drop(file)
            await self.embedded_relay.stop()
            self.watches.close()

    async def finish_sending(
        self, *rooms: ServedRoom, patience: float = 2, with_files: bool = False
    ) -> None:
        """A line posted just before `down` should not have to wait for the next `up`."""
        give_up = time.monotonic() + patience
        for room in rooms:
            await room.runner.idle(unless_hung=True)
            while room.is_open and room.pending(with_files) and time.monotonic() < give_up:
                await asyncio.sleep(0.01)

    async def _check_slowly(self) -> None:
        while True:
            await asyncio.sleep(max(_CHECK_EVERY, len(self.rooms) / _CHECKS_A_SECOND))
            for room in list(self.rooms.values()):
                room.check()
