"""For commands that cannot reach this process: taking their messages, and writing its status."""

import asyncio
import contextlib
import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError, explain
from tailroom.files import chatfile, identity
from tailroom.join.room import outbox, posting
from tailroom.platform import real_paths, threads
from tailroom.state import home, paths
from tailroom.state.permissions import Permissions

log = logging.getLogger("tailroom")

_STATUS_EVERY = 0.1
# By chat. A room that is started over may still be posting.
_posting: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


async def write_status(_: Daemon, room: ServedRoom) -> None:
    path, changed, written = paths.room_status(room.record.file), asyncio.Event(), None
    room.listeners.append(changed.set)
    while True:
        changed.clear()
        if (status := {**room.status(), "round_trip_ms": None}) != written:
            with contextlib.suppress(OSError):
                home.save(path, status)
                written = status
        await changed.wait()
        await asyncio.sleep(_STATUS_EVERY)


async def take_messages(daemon: Daemon, room: ServedRoom) -> None:
    """Also tells the room's listeners when a sandboxed reader comes, goes or reads."""
    chat, due = room.record.file, asyncio.Event()
    watched: set[str] = set()
    posted: set[str] = set()
    waiting = partial(outbox.waiting, chat)

    def notice(*_: str) -> None:
        due.set()
        room.tell_listeners()

    def look() -> None:
        for folder in room.sidecars.spare_folders:
            daemon.watches.add(folder, notice, may_hang=room.mount.is_remote)
            room.mount.soon(waiting, notice_any)
            if folder not in watched:
                watched.add(folder)
                notice()

    def notice_any(files: Callable[[], list[str]]) -> None:
        if files():
            notice()

    room.checks.append(look)
    look()
    try:
        while await due.wait():
            due.clear()
            if (files := await room.mount.in_turn(waiting)) and room.runner.mirror:
                # What fails now is tried again at the next check.
                with contextlib.suppress(OSError, TailroomError):
                    await threads.in_thread(partial(_post, chat, files, posted))
    finally:
        for folder in watched:
            daemon.watches.remove(folder, notice)


def _post(chat: str, files: list[str], posted: set[str]) -> None:
    """`posted` holds the files that could not be removed afterwards."""
    with _posting[chat]:
        identity.check(chat)
        permissions = Permissions(chat)
        for path in [each for each in files if each not in posted]:
            try:
                data = posting.render(chat, *outbox.read(path, permissions))
            except (TailroomError, ValueError) as error:
                _refuse(path, error)
                continue
            chatfile.append(chat, data)
            posted.add(path)
            real_paths.remove(path)
            posted.remove(path)


def _refuse(path: str, error: Exception) -> None:
    """A command that is still waiting would take the file's removal for success."""
    with contextlib.suppress(OSError):
        if time.time() > os.lstat(path).st_mtime + 2 * outbox.PATIENCE:
            real_paths.remove(path)
            log.warning("a message from a sandbox was not posted: %r", explain(error)[:200])
