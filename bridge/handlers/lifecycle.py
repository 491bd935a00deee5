"""The process itself, and the rooms that it serves."""

import asyncio
import os
import time
from typing import Any

from tailroom.bridge.daemon import Daemon, operation
from tailroom.errors import TailroomError
from tailroom.state import pending_deletes, room_record


@operation
async def ping(daemon: Daemon) -> int:
    return os.getpid()


@operation
async def down(daemon: Daemon) -> None:
    daemon.stopping.set()


@operation
async def status(daemon: Daemon, file: str = "") -> dict[str, Any]:
    return {"pid": os.getpid(), "rooms": [room.status() for room in daemon.rooms.values()]}


@operation
async def progress(daemon: Daemon, file: str) -> dict[str, Any]:
    """Waits briefly for the room's history to be in the file, and says how far it has got."""
    room = daemon.room(file)
    give_up = time.monotonic() + 0.2
    while not room.is_synced and time.monotonic() < give_up:
        await asyncio.sleep(0.005)
    lines, total = room.progress
    return {"synced": room.is_synced, "lines": lines, "total": total, "problem": room.problem}


@operation
async def relay(daemon: Daemon, file: str, call: str, args: dict[str, Any]) -> Any:
    """Runs an operation of `tailroom.relay.ops` about a room."""
    return await daemon.room(file).call(call, **args)


@operation
async def leave(daemon: Daemon, file: str) -> bool:
    """Stops mirroring, and keeps the file. Returns whether the relay was told."""
    room = daemon.room(file)
    await daemon.finish_sending(room, patience=60)
    told = room.is_open
    try:
        if told and room.record.is_guest and not room.record.parent:
            for token in room.record.tokens:
                await room.call("leave", token=token)
    except TailroomError:
        told = False
    async with daemon.changing:
        was_hosted = pending_deletes.note(room.record)
        for each in [file, *(sub for sub, r in daemon.rooms.items() if r.record.parent == file)]:
            await discard(daemon, each)
    return await daemon.retire(file) if was_hosted else told


@operation
async def retire(daemon: Daemon, file: str) -> bool:
    return await daemon.retire(file)


async def discard(daemon: Daemon, file: str) -> None:
    await daemon.drop(file)
    room_record.delete(file)


@operation
async def end(daemon: Daemon, file: str) -> None:
    """A guest's way to end a room. The host's is the end marker."""
    room = daemon.room(file)
    await daemon.finish_sending(room)
    people = {each.name for each in room.members if each.human}
    tokens = [token for name, token in room.record.seats.items() if name in people]
    await room.call("end", ended=True, token=(tokens or room.record.tokens)[0])
