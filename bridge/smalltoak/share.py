"""Shares a room with smalltoak clients again whenever it opens: its relay may have lost it."""

import asyncio
import logging

from tailroom.bridge.daemon import Daemon, feature
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError

log = logging.getLogger("tailroom")


@feature
async def share_with_smalltoak(_: Daemon, room: ServedRoom) -> None:
    if "smalltoak" not in room.record.options or room.record.parent:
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
            await room.call("smalltoak", shared=room.record.options["smalltoak"])
        except TailroomError as error:
            log.warning("%s: %s", room.record.label, error)
