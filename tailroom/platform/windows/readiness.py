"""`add_reader` and `add_writer`, which Windows' own event loop lacks.

The other loop has them, but fails beyond 512 sockets. So one of those, in a thread, watches only
the few sockets that need it.
"""

import asyncio
import functools
import threading
from collections.abc import Callable

# By descriptor, and whether it is watched for writing.
_Key = tuple[int, bool]
_watched: dict[_Key, object] = {}


@functools.cache
def _helper() -> asyncio.AbstractEventLoop:
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def add(fd: int, is_writing: bool, callback: Callable[[], object]) -> None:
    loop, helper, key = asyncio.get_running_loop(), _helper(), (fd, is_writing)
    turn = _watched[key] = object()

    def arm() -> None:
        if _watched.get(key) is turn:
            watch = helper.add_writer if is_writing else helper.add_reader
            helper.call_soon_threadsafe(watch, fd, is_ready)

    def is_ready() -> None:
        _forget(key)
        loop.call_soon_threadsafe(run)

    def run() -> None:
        try:
            if _watched.get(key) is turn:
                callback()
        finally:
            arm()

    arm()


def remove(fd: int, is_writing: bool) -> None:
    """Returns once the socket can be closed."""
    if _watched.pop(key := (fd, is_writing), None):
        is_done = threading.Event()
        _helper().call_soon_threadsafe(_forget, key)
        _helper().call_soon_threadsafe(is_done.set)
        is_done.wait()


def _forget(key: _Key) -> None:
    fd, is_writing = key
    (_helper().remove_writer if is_writing else _helper().remove_reader)(fd)
