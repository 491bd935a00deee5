"""Runs beside each room, and carries its attachments by every route that it has."""

import asyncio
import contextlib
import os
import sqlite3
from collections.abc import Callable

from tailroom.bridge.attachments.local_files import LocalFiles
from tailroom.bridge.attachments.relay_route import RelayRoute
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.shared_folder import task as folder_task
from tailroom.platform import disk
from tailroom.state import attachment_store, home


async def carry_attachments(daemon: Daemon, room: ServedRoom) -> None:
    """The folder's route for lines runs from here too, since its beacons ask for files."""
    shared = folder_task.shared_folder(room)
    # The host passes files on between the relay and the folder.
    files = LocalFiles(room, takes_all=bool(shared and room.record.host_token))
    if room.link:
        room.tasks.start(RelayRoute(room, files, bool(shared), daemon.embedded_relay).run())
    room.tasks.start(folder_task.sync_through_folder(daemon, room, files))
    await _Keeper(daemon, room, files).run()


class _Keeper:
    """Keeps a room's files in step with its ledger, and with what commands leave for it."""

    def __init__(self, daemon: Daemon, room: ServedRoom, files: LocalFiles) -> None:
        self._watches, self._room, self._files = daemon.watches, room, files
        self._due = asyncio.Event()
        self._watched: set[str] = set()
        self._lacking: set[str] = set()
        self._is_asked = False
        self._stamps: object = None

    async def run(self) -> None:
        files = self._files
        self._room.listeners.insert(0, self._follow)
        self._room.checks.append(self._look)
        files.on_news.append(self._hear)
        try:
            while True:
                self._due.clear()
                self._follow()
                if lacking := [*self._lacking]:
                    self._lacking.clear()
                    self._lacking.update(await files.take_handed_in(lacking))
                if self._is_asked and files.is_current:
                    self._is_asked = False
                    with contextlib.suppress(OSError):
                        await files.hear_requests()
                await asyncio.sleep(0)
                await self._due.wait()
        finally:
            for folder in self._watched:
                self._watches.remove(folder, self._changed)

    def _follow(self) -> None:
        # The mirror meets the same fault itself, and is opened again.
        with contextlib.suppress(sqlite3.Error):
            self._files.follow_ledger()
            if self._room.runner.mirror and not self._files.is_current:
                self._due.set()

    def _hear(self, news: list[str]) -> None:
        self._lacking.update(each for each in news if each not in self._files.here)
        if not self._watched or self._lacking:
            self._watch()
            self._due.set()

    def _watch(self) -> None:
        with contextlib.suppress(OSError):
            own = home.make(self._files.store.folder)
            for folder in {own, *self._room.sidecars.spare_folders} - self._watched:
                self._watches.add(
                    folder, self._changed, may_hang=folder != own and self._room.mount.is_remote
                )
                self._watched.add(folder)
                self._is_asked = True

    def _look(self) -> None:
        """A room that has never had an attachment has no folder for them."""
        if os.path.isdir(self._files.store.folder):
            self._watch()
            self._room.mount.soon(self._stamp, self._compare)

    def _stamp(self) -> object:
        return set(map(disk.stamp, [*self._watched]))

    def _compare(self, stamps: Callable[[], object]) -> None:
        before, self._stamps = self._stamps, stamps()
        if before != self._stamps or self._lacking:
            self._changed(attachment_store.WANT)

    def _changed(self, path: str) -> None:
        if path.endswith(attachment_store.WANT):
            self._is_asked = True
            self._due.set()
