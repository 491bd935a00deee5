"""Opening this home's rooms in a browser."""

import asyncio
import functools
import os

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.state import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.bridge.web.local_backend import LocalBackend


def _state_path(room: ServedRoom) -> str:
    return paths.web_state(control.folder_for(room.record))


@functools.cache
def _backend(daemon: Daemon, path: str) -> "LocalBackend":
    # A process that serves no page never needs the server's modules.
    from tailroom.bridge.web.local_backend import LocalBackend

    return LocalBackend(daemon, path)


def _wake_pages(daemon: Daemon, path: str) -> None:
    if _backend.cache_info().currsize:
        _backend(daemon, path).wake()


async def web(daemon: Daemon, request: requests.Web) -> str:
    room = daemon.room(request.file)
    return await _backend(daemon, _state_path(room)).link(room, request.name)


async def refresh_pages(daemon: Daemon, room: ServedRoom) -> None:
    path = _state_path(room)
    wake = functools.partial(_wake_pages, daemon, path)
    room.listeners.append(wake)
    # The terminal chat moves a read position without telling this process.
    room.checks.append(wake)
    if os.path.exists(path):
        await _backend(daemon, path).resume()
    try:
        wake()
        await asyncio.Future()
    finally:
        wake()
