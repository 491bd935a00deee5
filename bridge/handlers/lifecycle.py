"""The process itself, and the rooms that it serves."""

import asyncio
import os
import time

from tailroom.bridge.daemon import Daemon
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.protocol import calls
from tailroom.state import pending_deletes, room_record


async def ping(daemon: Daemon, _: requests.ProcessId) -> int:
    return os.getpid()


async def down(daemon: Daemon, _: requests.Down) -> None:
    daemon.stopping.set()


async def status(daemon: Daemon, _: requests.Status) -> requests.ProcessStatus:
    return {"pid": os.getpid(), "rooms": [room.status() for room in daemon.rooms.values()]}


async def progress(daemon: Daemon, request: requests.Progress) -> requests.Fetched:
    room = daemon.room(request.file)
    give_up = time.monotonic() + 0.2
    while not room.is_synced and time.monotonic() < give_up:
        await asyncio.sleep(0.005)
    return requests.Fetched(room.is_synced, *room.progress, room.problem)


async def relay(daemon: Daemon, request: requests.AskRelay) -> object:
    room = daemon.room(request.file)
    about = {"token": room.token, "room": room.record.uid}
    return await room.require_link().exchange(request.call, request.arguments | about)


async def leave(daemon: Daemon, request: requests.StopMirroring) -> bool:
    file, room = request.file, daemon.room(request.file)
    await daemon.finish_sending(room, patience=60, with_files=True)
    told = room.is_open
    try:
        if told and room.record.is_guest and not room.record.parent:
            for token in room.record.tokens:
                await room.call(calls.Leave(token=token))
    except TailroomError:
        told = False
    async with daemon.changing:
        was_hosted = pending_deletes.note(room.record)
        for each in [file, *(sub for sub, r in daemon.rooms.items() if r.record.parent == file)]:
            await discard(daemon, each)
    return await daemon.retire(file) if was_hosted else told


async def retire(daemon: Daemon, request: requests.Retire) -> bool:
    return await daemon.retire(request.file)


async def discard(daemon: Daemon, file: str) -> None:
    await daemon.drop(file)
    room_record.delete(file)


async def end(daemon: Daemon, request: requests.EndAsGuest) -> None:
    room = daemon.room(request.file)
    await daemon.finish_sending(room)
    people = {each.name for each in room.members if each.human}
    tokens = [token for name, token in room.record.seats.items() if name in people]
    await room.call(calls.End(True, token=(tokens or room.record.tokens)[0]))
