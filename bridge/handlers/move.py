"""Moving a room to another path, when asked to and when its folder has moved."""

import asyncio
import contextlib
import logging
import os

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.chat_mount import ChatMount
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control import requests
from tailroom.errors import TailroomError, explain
from tailroom.files import identity
from tailroom.join.room import relocation
from tailroom.platform import disk, threads
from tailroom.state import places, room_record

log = logging.getLogger("tailroom")

# Seconds between looks at a chat that is being written to, and for one that is lost.
_NOTE_EVERY, _SEARCH_EVERY = 0.5, 2.0


async def move(daemon: Daemon, request: requests.Move) -> None:
    old, new = request.file, request.path
    async with daemon.changing:
        if old not in daemon.rooms and places.moved_to(old) == new:
            return
        here, there = daemon.room(old).mount, ChatMount(new)
        await here.unless_hung(here.answers())
        mount = there if there.is_remote else here
        await mount.promptly(lambda: relocation.check(old, new, request.merge))
        files = [room.record.file for room in daemon.family(old)]
        for file in files:
            await daemon.rooms.pop(file).stop()
        try:
            files += await mount.call(lambda: relocation.relocate(old, new))
        finally:
            for record in filter(None, map(room_record.load, dict.fromkeys(files))):
                await daemon.serve(record)


async def follow_folder(daemon: Daemon, room: ServedRoom) -> None:
    """Keeps the chat's place up to date, and moves the room when its folder has moved."""
    chat, changed = room.record.file, asyncio.Event()
    room.listeners.append(changed.set)
    may_follow = not room.record.foreground and not room.record.parent
    folder = _HeldFolder(chat)

    def look() -> str | None:
        if not (is_lost := bool(identity.problem(chat))):
            folder.note()
        return folder.find(is_lost) if may_follow else None

    try:
        while True:
            changed.clear()
            with contextlib.suppress(OSError):
                if new := await room.mount.call(look):
                    daemon.tasks.start(_follow(daemon, chat, new))
            await asyncio.sleep(_SEARCH_EVERY if room.runner.problem else _NOTE_EVERY)
            await changed.wait()
    finally:
        if room.mount.is_remote:
            threads.start(folder.close)
        else:
            with contextlib.suppress(OSError, TailroomError):
                if room_record.load(chat) and not identity.problem(chat):
                    folder.note()
            folder.close()


async def _follow(daemon: Daemon, old: str, new: str) -> None:
    try:
        await move(daemon, requests.Move(new, merge=True, file=old))
    except (TailroomError, OSError) as error:
        log.warning("%s: not following it to %s: %s", old, new, explain(error))


class _HeldFolder:
    """It is held open, so that the system can tell where it has gone."""

    def __init__(self, chat: str) -> None:
        self._chat = chat
        self._fd: int | None = None
        self._noted: object = None
        self._has_searched = False

    def note(self) -> None:
        found = os.stat(self._chat)
        if self._noted != (stamp := (found.st_ino, found.st_size, found.st_mtime_ns)):
            identity.note(self._chat)
            self.close()
            self._fd, self._noted = disk.hold_folder(os.path.dirname(self._chat)), stamp

    def find(self, is_lost: bool) -> str | None:
        if not self._has_searched:
            self._has_searched = True
            return identity.search(self._chat)
        if not is_lost:
            return None
        if self._fd is None:
            return identity.search(self._chat)
        folder = disk.path_of(self._fd)
        is_it = disk.identity(folder) == places.load(self._chat).get("folder")
        return os.path.join(folder, os.path.basename(self._chat)) if is_it else None

    def close(self) -> None:
        fd, self._fd = self._fd, None
        if fd is not None:
            os.close(fd)
