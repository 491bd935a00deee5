"""Keeps people's read positions near the end of the chat, so that `inbox` has little to read."""

import asyncio
import contextlib
from functools import partial

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.join.attention import rooms
from tailroom.join.attention.position import Position
from tailroom.platform import disk, processes, spawning, threads
from tailroom.state import paths, positions
from tailroom.state.permissions import Permissions

# Seconds for which the room must have been quiet.
_LULL = 0.5
# Bytes. Less is left to `inbox`. More is read by a process of its own, which delays no room.
_LITTLE, _MUCH = 4 << 10, 256 << 10


async def keep_positions(_: Daemon, room: ServedRoom) -> None:
    changed, chat = asyncio.Event(), room.record.file
    room.listeners.append(changed.set)
    # A new mirror does not have the person's last message yet.
    while not (room.runner.mirror and room.is_synced):
        changed.clear()
        await changed.wait()
    while True:
        # `status` tells of a file that cannot be read.
        with contextlib.suppress(TailroomError, OSError):
            for name in await threads.in_thread(partial(_look, chat)):
                await _look_apart(chat, name)
        await changed.wait()
        # By the file itself, since a room goes on stepping for a while after a rewrite.
        stamp: object = ()
        while stamp != (stamp := await threads.in_thread(partial(disk.stamp, chat))):
            await asyncio.sleep(_LULL)
            changed.clear()


def _look(chat: str) -> list[str]:
    """Returns the names for which there is too much to read here."""
    permissions, known, left = Permissions(chat), positions.holders(chat), []
    usual = None if known else rooms.reader_of(permissions, None, is_asked_for=False)
    for name in [usual] if usual and not permissions.has_agent_seat(usual) else known:
        with ChatFile(chat) as file:
            backlog = (position := Position(chat, name)).backlog(file)
        if backlog > _MUCH:
            left.append(name)
        elif backlog > _LITTLE or not known:
            position.look()
    return left


async def _look_apart(chat: str, name: str) -> None:
    pid = spawning.spawn_module("tailroom.join.attention", chat, name, log=paths.log())
    try:
        while spawning.exit_status(pid) is None:
            await asyncio.sleep(_LULL)
    except asyncio.CancelledError:
        processes.kill(pid)
        raise
