"""Sends a room's mentions wherever `notify` has said."""

import asyncio
import contextlib
from functools import partial

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.notify import collecting
from tailroom.bridge.notify.scheduler import SendScheduler
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.platform import threads
from tailroom.platform.tasks import Tasks
from tailroom.state import notify_files

# Seconds between two looks at a busy room.
_REST = 0.01
# By room: set when its destinations have changed.
_changed: dict[ServedRoom, asyncio.Event] = {}


async def notify(daemon: Daemon, request: requests.Notify) -> None:
    for room, changed in _changed.items():
        if request.file in (room.record.file, room.record.parent):
            changed.set()


async def notify_of_mentions(_: Daemon, room: ServedRoom) -> None:
    changed = _changed[room] = asyncio.Event()
    tasks = Tasks()
    schedulers: list[SendScheduler] = []

    def report(status: requests.RoomStatus) -> None:
        if problems := {each.label: why for each in schedulers if (why := each.problem)}:
            status["failed"] = status.get("failed", {}) | problems

    room.reporters.append(report)
    try:
        while True:
            changed.clear()
            schedulers = [
                SendScheduler(room, each) for each in notify_files.destinations(room.record)
            ]
            for scheduler in schedulers:
                tasks.start(scheduler.run())
            for name in {each.destination.name for each in schedulers}:
                own = [each for each in schedulers if each.destination.name == name]
                tasks.start(_collect(room, name, own))
            await changed.wait()
            await tasks.stop()
    finally:
        del _changed[room]
        await tasks.stop()


async def _collect(room: ServedRoom, name: str, schedulers: list[SendScheduler]) -> None:
    stepped, destinations = asyncio.Event(), [each.destination for each in schedulers]
    room.listeners.append(stepped.set)
    # A look that was under way before a restart may have taken some.
    is_first = True
    try:
        while True:
            stepped.clear()
            # `status` tells of a file that cannot be read, and a later look takes what was missed.
            with contextlib.suppress(TailroomError, OSError):
                collect = partial(collecting.collect, room.record, name, destinations)
                if room.runner.mirror is not None and (
                    await threads.in_thread(collect) or is_first
                ):
                    is_first = False
                    for scheduler in schedulers:
                        scheduler.due.set()
            await asyncio.sleep(_REST)
            await stepped.wait()
    finally:
        room.listeners.remove(stepped.set)
