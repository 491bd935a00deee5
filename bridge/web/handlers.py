"""Opening this home's rooms in a browser."""

import asyncio
import functools
import os

from tailroom.bridge.daemon import Daemon, feature, operation
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control import client as control

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.bridge.web.local_backend import LocalDesk


def _state_path(room: ServedRoom) -> str:
    return os.path.join(control.folder_for(room.record), "web.json")


@functools.cache
def _desk(daemon: Daemon, path: str) -> "LocalDesk":
    # A process that serves no page never needs the server's modules.
    from tailroom.bridge.web.local_backend import LocalDesk

    return LocalDesk(daemon, path)


def _wake_pages(daemon: Daemon, path: str) -> None:
    if _desk.cache_info().currsize:
        _desk(daemon, path).wake()


@operation
async def web(daemon: Daemon, file: str, name: str) -> str:
    """A single-use link to the page."""
    room = daemon.room(file)
    return await _desk(daemon, _state_path(room)).link(room, name)


@feature
async def follow(daemon: Daemon, room: ServedRoom) -> None:
    path = _state_path(room)
    wake = functools.partial(_wake_pages, daemon, path)
    room.listeners.append(wake)
    if os.path.exists(path):
        await _desk(daemon, path).resume()
    try:
        wake()
        await asyncio.Future()
    finally:
        wake()
