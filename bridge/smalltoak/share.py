"""Shares a room with smalltoak clients again whenever it opens: its relay may have lost it."""

import asyncio
import logging

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError
from tailroom.protocol import calls

log = logging.getLogger("tailroom")


async def share_with_smalltoak(_: Daemon, room: ServedRoom) -> None:
    shared = room.record.options.smalltoak
    if shared is None or room.record.parent:
        return
    opened, was_open = asyncio.Event(), False

    def note() -> None:
        nonlocal was_open
        if room.is_open and not was_open:
            opened.set()
        was_open = room.is_open

    room.listeners.append(note)
    while await opened.wait():
        opened.clear()
        try:
            await room.call(calls.Smalltoak(shared))
        except TailroomError as error:
            log.warning("%s: %s", room.record.label, error)
