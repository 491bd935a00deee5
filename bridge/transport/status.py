"""Tells `status` about a room's other routes, and stores its relay's new URLs."""

import asyncio
import contextlib

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control.requests import RoomStatus
from tailroom.errors import TailroomError
from tailroom.state import room_record


async def report_routes(daemon: Daemon, room: ServedRoom) -> None:
    if not (link := room.link):
        return

    def report(status: RoomStatus) -> None:
        failed = link.failed if room.record.relay else daemon.embedded_relay.failed()
        status["failed"] = status.get("failed", {}) | failed
        status["transport"] = link.connection.transport if link.connection else None
        if link.failed and status["problem"] == link.why_down:
            status["problem"] = "the relay cannot be reached"
        # Even while a shared folder carries the room.
        if link.mismatch and not status["problem"]:
            status["problem"] = str(link.mismatch)

    def take_urls(record: room_record.Record) -> None:
        if record.relay:
            record.relay["urls"] = link.address.urls

    def moved() -> None:
        # If the disk is full, the relay sends its URLs again after the next start.
        with contextlib.suppress(OSError, TailroomError):
            room_record.update(room.record.file, take_urls)
        take_urls(room.record)

    room.reporters.append(report)
    link.on_moved.add(moved)
    try:
        await asyncio.Future()
    finally:
        link.on_moved.discard(moved)
